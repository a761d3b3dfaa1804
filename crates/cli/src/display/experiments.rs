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

/// Writes an A/B test's results for each arm (variant), and its verdict.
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
    let largest_mean =
        arms.iter().filter_map(|arm| arm.mean).fold(0.0, |largest, mean| mean.abs().max(largest));
    let digits = (3.0 - largest_mean.log10().floor()).clamp(0.0, 8.0) as usize;
    let interval = |Interval { estimate, low, high }, scale: f64, digits: usize, unit: &str| {
        let [estimate, low, high] =
            [estimate, low, high].map(|value| format!("{:+.digits$}{unit}", value * scale));
        format!("{estimate} ({low} to {high})")
    };
    let row = |arm: &ArmReport| {
        let mean_digits = if largest_mean > 0.0 { digits } else { 0 };
        let mean = arm.mean.map(|mean| format!("{mean:.mean_digits$}")).unwrap_or_default();
        let difference = arm
            .against_control
            .map(|comparison| interval(comparison.difference, 1.0, digits, ""))
            .unwrap_or_default();
        let lift = arm
            .against_control
            .and_then(|comparison| comparison.lift)
            .map(|lift| interval(lift, 100.0, 1, "%"))
            .unwrap_or_default();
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
    let validity = match design.horizon {
        None => "however often you look".to_owned(),
        Some(units) => {
            let comparisons = arms.iter().filter_map(|arm| arm.against_control);
            let z_scores: Vec<_> =
                comparisons.map(|comparison| format!("{:.4}", comparison.z)).collect();
            format!(
                "only at the planned {} an arm (z = {})",
                quantity(units as usize, "unit"),
                z_scores.join(", ")
            )
        }
    };
    // Rounding hides floating-point noise, so that an alpha of 0.05 is shown as 95.
    let confidence_percent = (1e6 - design.alpha * 1e6).round() / 1e4;
    let split =
        if report.split_as_designed == Some(true) { " The split is as designed." } else { "" };
    writeln!(
        out,
        "{DIM}The intervals hold at {confidence_percent}% over all arms, {validity}.{split}{DIM:#}"
    )
}
