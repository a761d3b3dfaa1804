//! Writes a run as Markdown for a pull request comment: the verdict, the summary table and the
//! first failures.

use std::io::{self, Write};

use cuecard_core::{format_count, truncate_text};

use super::REPORT_MARKER;
use crate::EvalRun;

/// These two limits keep a comment well within GitHub's maximum of 65,536 characters.
const MAX_FAILURES: usize = 25;
const MAX_CELL_BYTES: usize = 300;

/// Truncates and escapes `text` for a table cell. Anything but plain text goes into a code span,
/// where it cannot become a link, an HTML tag or a mention.
fn escape(text: &str) -> String {
    let line = truncate_text(text, MAX_CELL_BYTES).replace(char::is_control, " ");
    let is_plain = |c: char| c.is_alphanumeric() || " .,:;%()+-".contains(c);
    if line.chars().all(is_plain) && !line.to_lowercase().contains("www.") {
        return line.trim().to_owned();
    }
    // In some renderers, a backslash before a pipe would cancel the pipe's escape.
    let line = line.replace("\\|", "\\ |").replace('|', "\\|");
    let longest_backtick_run = line.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let delimiter = "`".repeat(longest_backtick_run + 1);
    format!("{delimiter} {line} {delimiter}")
}

fn write_row(out: &mut dyn Write, cells: impl IntoIterator<Item = String>) -> io::Result<()> {
    let cells: Vec<String> = cells.into_iter().collect();
    writeln!(out, "| {} |", cells.join(" | "))
}

pub(super) fn write(run: &EvalRun, out: &mut dyn Write) -> io::Result<()> {
    let summary = &run.summary;
    let columns = &summary.columns;
    let verdict =
        summary.verdict.map(|verdict| format!("; the gate says **{verdict}**")).unwrap_or_default();
    writeln!(out, "{REPORT_MARKER}")?;
    writeln!(
        out,
        "## {}: {} of {} passed{verdict}\n",
        escape(&summary.suite),
        format_count(summary.passed),
        format_count(summary.total)
    )?;

    let titles = columns.iter().map(|column| escape(&column.title()));
    write_row(out, [String::new()].into_iter().chain(titles))?;
    write_row(out, vec!["---".to_owned(); columns.len() + 1])?;
    for (name, cells) in summary.table_rows() {
        write_row(out, [escape(&name)].into_iter().chain(cells))?;
    }

    let candidates = || columns.iter().filter(|column| !column.baseline);
    let needs_titles = candidates().count() > 1;
    for column in candidates() {
        let prefix = if needs_titles { escape(&column.title()) + ": " } else { String::new() };
        for note in column.notes() {
            writeln!(out, "\n{prefix}{}", escape(&note))?;
        }
    }
    write_failures(run, out)
}

fn write_failures(run: &EvalRun, out: &mut dyn Write) -> io::Result<()> {
    let failures = run.failures();
    if failures.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n| Case | Prompt | Why | Reply |\n| --- | --- | --- | --- |")?;
    for (case, outcome) in failures.iter().take(MAX_FAILURES) {
        let badge = if run.is_regression(case, outcome.column) { " **new**" } else { "" };
        let cells = [
            escape(&case.id) + badge,
            escape(&run.summary.columns[outcome.column].title()),
            escape(&outcome.reasons().join("; ")),
            escape(&outcome.response_text()),
        ];
        write_row(out, cells)?;
    }
    if failures.len() > MAX_FAILURES {
        writeln!(out, "\nAnd {} more.", format_count(failures.len() - MAX_FAILURES))?;
    }
    Ok(())
}
