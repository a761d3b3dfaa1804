//! Displays evaluation runs and optimizer results.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use cuecard::eval::{EvalRun, Notice, RunSummary};
use cuecard::optimize::{Candidate, Optimized};
use cuecard_core::{format_count, truncate_text};

use super::table::{dynamic_table, table};
use super::{ACCENT, BOLD, DIM, escape_controls, quantity, time};

/// The maximum number of failures to print. The other report formats include all of them.
const MAX_FAILURES: usize = 10;
const LINE_BYTES: usize = 160;

/// Shortens and escapes `text` so that it takes one line.
fn single_line(text: &str) -> String {
    escape_controls(&truncate_text(text, LINE_BYTES)).replace('\n', "\\n")
}

/// Writes a run's metrics, with a column for each prompt and model.
fn metrics_table(out: &mut dyn Write, run: &RunSummary) -> io::Result<()> {
    let titles: Vec<_> = run.columns.iter().map(|column| column.title()).collect();
    let headings: Vec<_> = [&run.suite].into_iter().chain(&titles).map(String::as_str).collect();
    dynamic_table(
        out,
        &headings,
        run.table_rows()
            .into_iter()
            .map(|(name, cells)| (Style::new(), [vec![name], cells].concat())),
    )
}

/// Writes a run's metrics, its first failures and the notes on each evaluated prompt.
pub(crate) fn eval(out: &mut dyn Write, run: &EvalRun) -> io::Result<()> {
    metrics_table(out, &run.summary)?;
    let failures = run.failures();
    let candidates: Vec<_> = run.summary.columns.iter().filter(|column| !column.baseline).collect();
    let column_suffix = |column: &cuecard::eval::Column| {
        if candidates.len() > 1 {
            format!(" ({})", escape_controls(&column.title()))
        } else {
            String::new()
        }
    };
    for (case, outcome) in failures.iter().take(MAX_FAILURES) {
        let red = AnsiColor::Red.on_default().bold();
        let regression = if run.is_regression(case, outcome.column) {
            ", and the baseline does better"
        } else {
            ""
        };
        writeln!(
            out,
            "\n{red}{}{red:#} {BOLD}{}{BOLD:#}{}{regression}",
            outcome.status,
            single_line(&case.id),
            column_suffix(&run.summary.columns[outcome.column])
        )?;
        for reason in outcome.reasons() {
            writeln!(out, "  {}", escape_controls(&reason).replace('\n', "\\n"))?;
        }
        for (name, text) in
            [("given", case.inputs.json().into_owned()), ("reply", outcome.response_text())]
        {
            if !text.is_empty() {
                writeln!(out, "  {DIM}{name}: {}{DIM:#}", single_line(&text))?;
            }
        }
    }
    if failures.len() > MAX_FAILURES {
        writeln!(
            out,
            "\n{DIM}And {} more; --output FILE.csv has them all.{DIM:#}",
            format_count(failures.len() - MAX_FAILURES)
        )?;
    }
    let notes: Vec<_> = candidates
        .iter()
        .flat_map(|column| {
            column.notes().into_iter().map(|note| {
                format!("{BOLD}{}{BOLD:#}{}\n", escape_controls(&note), column_suffix(column))
            })
        })
        .collect();
    if notes.is_empty() { Ok(()) } else { write!(out, "\n{}", notes.concat()) }
}

/// Writes how many requests a run sent and, if the run was stored, its ID.
pub(crate) fn eval_footer(out: &mut dyn Write, run: &RunSummary) -> io::Result<()> {
    let sent = quantity(run.calls, "request");
    let cached = format_count(run.cached_calls);
    let id = if run.stored { format!(" This is the run {}.", run.id) } else { String::new() };
    writeln!(out, "{DIM}{sent} sent, {cached} from the cache.{id}{DIM:#}")
}

/// Writes the warnings that are stored with a run.
pub(crate) fn notices(out: &mut dyn Write, notices: &[Notice]) -> io::Result<()> {
    for Notice { code, message, hint, .. } in notices {
        super::write_diagnostic(
            out,
            cuecard::Severity::Warning,
            code,
            message,
            None,
            hint.as_deref(),
        )?;
    }
    Ok(())
}

/// Writes a table of stored runs.
pub(crate) fn evals(out: &mut dyn Write, runs: &[RunSummary]) -> io::Result<()> {
    let row = |run: &RunSummary| {
        let prompts: Vec<_> = run
            .columns
            .iter()
            .filter(|column| !column.baseline)
            .map(|column| column.prompt.as_str())
            .collect();
        let passed = format!("{} of {}", format_count(run.passed), format_count(run.total));
        let verdict = run.verdict.map(|verdict| verdict.to_string());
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

/// Writes the optimizer's result: the prompt's diff, the candidates that it tried and the final metrics.
pub(crate) fn optimized(out: &mut dyn Write, result: &Optimized) -> io::Result<()> {
    super::registry::unified_diff(out, &result.diff)?;
    let row = |(index, candidate): (usize, &Candidate)| {
        let parent = candidate.parent.map(|parent| parent.to_string()).unwrap_or_default();
        let score =
            candidate.score.map(|score| format!("{:.0}%", score * 100.0)).unwrap_or_default();
        let (style, remark) = if result.chosen == Some(index) {
            (ACCENT, "chosen".to_owned())
        } else {
            (Style::new(), single_line(candidate.rejected.as_deref().unwrap_or_default()))
        };
        (
            style,
            [
                index.to_string(),
                candidate.round.to_string(),
                parent,
                candidate.change.clone(),
                score,
                remark,
            ],
        )
    };
    if result.tested {
        table(
            out,
            [">candidate", ">round", ">from", "with", ">validation", ""],
            result.candidates.iter().enumerate().map(row),
        )?;
        writeln!(out)?;
    }
    if let Some(run) = &result.eval {
        metrics_table(out, run)?;
        writeln!(out)?;
    }
    writeln!(out, "{BOLD}{}{BOLD:#}", escape_controls(&result.summary))?;
    let written = result.output.as_ref().map_or_else(
        || "Nothing was written".to_owned(),
        |path| format!("Wrote {}", path.display()),
    );
    writeln!(out, "{}, after {}.", escape_controls(&written), quantity(result.calls, "call"))
}
