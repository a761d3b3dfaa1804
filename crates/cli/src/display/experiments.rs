//! Displays the results of A/B tests.

use std::io::{self, Write};

use anstyle::Style;
use cuecard::experiment::{Allocation, ArmReport, Direction, Interval, ObservationCounts, Report};
use cuecard_core::format_count;

use super::table::table;
use super::{ACCENT, BOLD, DIM, quantity, time};

pub(crate) fn observation_counts(out: &mut dyn Write, counts: ObservationCounts) -> io::Result<()> {
    write!(out, "{} recorded", format_count(counts.recorded))?;
    for (count, what) in [
        (counts.combined, "of them combined with a unit's other feedback"),
        (counts.repeated, "there already"),
        (counts.skipped, "with no value for the metric"),
    ] {
        if count > 0 {
            write!(out, ", {} {what}", format_count(count))?;
        }
    }
    writeln!(out)
}

fn state(report: &Report) -> &'static str {
    if report.stopped_at.is_some() { "stopped" } else { "live" }
}

fn policy(report: &Report) -> &'static str {
    match report.design.policy {
        Allocation::Split => "split",
        Allocation::Thompson => "Thompson sampling",
        Allocation::Ucb1 => "UCB1",
    }
}

pub(crate) fn experiments(out: &mut dyn Write, reports: &[Report]) -> io::Result<()> {
    let row = |report: &Report| {
        let units = format_count(report.arms.iter().map(|arm| arm.units as usize).sum());
        let winner = report.winner.clone().unwrap_or_default();
        (
            Style::new(),
            [
                report.id.clone(),
                report.prompt.clone(),
                state(report).to_owned(),
                policy(report).to_owned(),
                time(report.started_at),
                units,
                winner,
            ],
        )
    };
    table(
        out,
        ["experiment", "prompt", "state", "policy", "started", ">units", "winner"],
        reports.iter().map(row),
    )
}

pub(crate) fn report(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let Report { id, prompt, metric, design, arms, .. } = report;
    let better = if design.direction == Direction::Higher { "higher" } else { "lower" };
    writeln!(
        out,
        "{BOLD}{id}{BOLD:#} on {prompt}, {}: {}; the metric is `{metric}`, and {better} is better\n",
        state(report),
        policy(report)
    )?;
    // Use enough decimal places to show the largest mean with four significant digits.
    let greatest =
        arms.iter().filter_map(|arm| arm.mean).fold(0.0, |most, mean| mean.abs().max(most));
    let digits = (3.0 - greatest.log10().floor()).clamp(0.0, 8.0) as usize;
    let interval = |Interval { estimate, low, high }, (scale, digits, unit): (f64, usize, &str)| {
        let [estimate, low, high] =
            [estimate, low, high].map(|value| format!("{:+.digits$}{unit}", value * scale));
        format!("{estimate} ({low} to {high})")
    };
    let row = |arm: &ArmReport| {
        let figures = [
            arm.mean.map(|mean| format!("{mean:.*}", if greatest > 0.0 { digits } else { 0 })),
            arm.against_control
                .map(|comparison| interval(comparison.difference, (1.0, digits, ""))),
            arm.against_control
                .and_then(|comparison| Some(interval(comparison.lift?, (100.0, 1, "%")))),
        ];
        let [mean, difference, lift] = figures.map(Option::unwrap_or_default);
        let assigned = format_count(arm.assigned as usize);
        let units = format_count(arm.units as usize);
        let style = if report.winner.as_ref() == Some(&arm.name) { ACCENT } else { Style::new() };
        (style, [arm.name.clone(), arm.prompt.clone(), assigned, units, mean, difference, lift])
    };
    table(
        out,
        ["arm", "prompt", ">assigned", ">with feedback", ">mean", "difference", "lift"],
        arms.iter().map(row),
    )?;
    writeln!(out, "\n{BOLD}{}{BOLD:#}", report.summary)?;
    if arms.iter().all(|arm| arm.against_control.is_none()) {
        return Ok(());
    }
    let validity = design.horizon.map_or_else(
        || "however often you look".to_owned(),
        |units| {
            let scores =
                arms.iter().filter_map(|arm| Some(format!("{:.4}", arm.against_control?.z)));
            format!(
                "only at the planned {} an arm (z = {})",
                quantity(units as usize, "unit"),
                scores.collect::<Vec<_>>().join(", ")
            )
        },
    );
    let split =
        if report.split_as_designed == Some(true) { " The split is as designed." } else { "" };
    writeln!(
        out,
        "{DIM}The intervals hold at {}% over all arms, {validity}.{split}{DIM:#}",
        (1e6 - design.alpha * 1e6).round() / 1e4
    )
}
