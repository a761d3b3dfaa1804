//! Runs of suites, and what the optimiser found.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use cuecard::eval::{EvalRun, Notice, RunSummary};
use cuecard::front::{format_count, truncate_text};
use cuecard::optimize::{Candidate, Optimized};

use super::table::{table, wide_table};
use super::{ACCENT, BOLD, DIM, inert, quantity, time};

/// The rest are in any other form of the report.
const FAILURES: usize = 10;
const LINE_BYTES: usize = 160;

fn line(text: &str) -> String {
    inert(&truncate_text(text, LINE_BYTES)).replace('\n', "\\n")
}

fn figures(out: &mut dyn Write, run: &RunSummary) -> io::Result<()> {
    let titles = Vec::from_iter(run.columns.iter().map(|column| column.title()));
    let headings = Vec::from_iter([&run.suite].into_iter().chain(&titles).map(String::as_str));
    wide_table(
        out,
        &headings,
        run.figures().into_iter().map(|(name, cells)| (Style::new(), [vec![name], cells].concat())),
    )
}

pub(crate) fn eval(out: &mut dyn Write, run: &EvalRun) -> io::Result<()> {
    figures(out, &run.summary)?;
    let (failures, tried) = (
        run.failures(),
        Vec::from_iter(run.summary.columns.iter().filter(|column| !column.baseline)),
    );
    let under = |column: &cuecard::eval::Column| {
        if tried.len() > 1 { format!(" ({})", inert(&column.title())) } else { String::new() }
    };
    for (case, outcome) in failures.iter().take(FAILURES) {
        let (red, new) = (
            AnsiColor::Red.on_default().bold(),
            if run.is_regression(case, outcome.column) {
                ", and the baseline does better"
            } else {
                ""
            },
        );
        writeln!(
            out,
            "\n{red}{}{red:#} {BOLD}{}{BOLD:#}{}{new}",
            outcome.status,
            line(&case.id),
            under(&run.summary.columns[outcome.column])
        )?;
        outcome
            .reasons()
            .iter()
            .try_for_each(|reason| writeln!(out, "  {}", inert(reason).replace('\n', "\\n")))?;
        let facts = [("given", case.inputs.json().into_owned()), ("reply", outcome.said())];
        facts
            .iter()
            .filter(|(_, text)| !text.is_empty())
            .try_for_each(|(name, text)| writeln!(out, "  {DIM}{name}: {}{DIM:#}", line(text)))?;
    }
    if failures.len() > FAILURES {
        writeln!(
            out,
            "\n{DIM}And {} more; --output FILE.csv has them all.{DIM:#}",
            format_count(failures.len() - FAILURES)
        )?;
    }
    let notes = Vec::from_iter(tried.iter().flat_map(|column| {
        column
            .notes()
            .into_iter()
            .map(|note| format!("{BOLD}{}{BOLD:#}{}\n", inert(&note), under(column)))
    }));
    if notes.is_empty() { Ok(()) } else { write!(out, "\n{}", notes.concat()) }
}

pub(crate) fn stored(out: &mut dyn Write, run: &RunSummary) -> io::Result<()> {
    let (sent, cached) = (quantity(run.calls, "request"), format_count(run.cached_calls));
    let id = if run.stored { format!(" This is the run {}.", run.id) } else { String::new() };
    writeln!(out, "{DIM}{sent} sent, {cached} from the cache.{id}{DIM:#}")
}

pub(crate) fn notices(out: &mut dyn Write, notices: &[Notice]) -> io::Result<()> {
    notices.iter().try_for_each(|Notice { code, message, hint }| {
        super::remark(out, (cuecard::Severity::Warning, code), message, None, hint.as_deref())
    })
}

pub(crate) fn evals(out: &mut dyn Write, runs: &[RunSummary]) -> io::Result<()> {
    let row = |run: &RunSummary| {
        let prompts = Vec::from_iter(
            run.columns
                .iter()
                .filter(|column| !column.baseline)
                .map(|column| column.prompt.as_str()),
        );
        let (passed, verdict) = (
            format!("{} of {}", format_count(run.passed), format_count(run.total)),
            run.verdict.map(|verdict| verdict.to_string()),
        );
        (
            Style::new(),
            [
                run.id.clone(),
                time(run.at),
                run.suite.clone(),
                prompts.join(", "),
                passed,
                verdict.unwrap_or_default(),
            ],
        )
    };
    table(out, ["id", "when", "suite", "prompt", ">passed", "gate"], runs.iter().map(row))
}

pub(crate) fn optimized(out: &mut dyn Write, found: &Optimized) -> io::Result<()> {
    super::registry::unified(out, &found.diff)?;
    let row = |(index, one): (usize, &Candidate)| {
        let [parent, score] = [
            one.parent.map(|parent| parent.to_string()),
            one.score.map(|score| format!("{:.0}%", score * 100.0)),
        ]
        .map(Option::unwrap_or_default);
        let (style, remark) = if found.chosen == Some(index) {
            (ACCENT, "chosen".to_owned())
        } else {
            (Style::new(), line(one.rejected.as_deref().unwrap_or_default()))
        };
        (
            style,
            [index.to_string(), one.round.to_string(), parent, one.change.clone(), score, remark],
        )
    };
    if found.tested {
        table(
            out,
            [">candidate", ">round", ">from", "with", ">validation", ""],
            found.candidates.iter().enumerate().map(row),
        )?;
        writeln!(out)?;
    }
    found.eval.iter().try_for_each(|run| figures(out, run).and_then(|()| writeln!(out)))?;
    writeln!(out, "{BOLD}{}{BOLD:#}", inert(&found.summary))?;
    let written = found.output.as_ref().map_or_else(
        || "Nothing was written".to_owned(),
        |path| format!("Wrote {}", path.display()),
    );
    writeln!(out, "{}, after {}.", inert(&written), quantity(found.calls, "call"))
}
