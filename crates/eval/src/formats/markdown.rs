//! Markdown for a pull request: the verdict, the figures side by side, and the first failures.

use std::io::{self, Write};

use cuecard_core::{format_count, truncate_text};

use crate::EvalRun;

/// With these, a comment stays well within GitHub's 65,536 characters.
const FAILURES: usize = 25;
const CELL_BYTES: usize = 300;

/// `text` as it is if it is plain, and else as a code span, in which nothing is a link, a tag or a mention.
fn inert(text: &str) -> String {
    let line = truncate_text(text, CELL_BYTES).replace(char::is_control, " ");
    let is_plain = |c: char| c.is_alphanumeric() || " .,:;%()+-".contains(c);
    if line.chars().all(is_plain) && !line.to_lowercase().contains("www.") {
        return line.trim().to_owned();
    }
    // A backslash before a bar would undo the bar's own escape in some renderers.
    let line = line.replace("\\|", "\\ |").replace('|', "\\|");
    let fence = "`".repeat(line.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    format!("{fence} {line} {fence}")
}

fn row(out: &mut dyn Write, cells: impl IntoIterator<Item = String>) -> io::Result<()> {
    writeln!(out, "| {} |", Vec::from_iter(cells).join(" | "))
}

pub(super) fn write(run: &EvalRun, out: &mut dyn Write) -> io::Result<()> {
    let (all, columns) = (&run.summary, &run.summary.columns);
    let verdict =
        all.verdict.map(|verdict| format!("; the gate says **{verdict}**")).unwrap_or_default();
    writeln!(out, "{}", super::MARK)?;
    writeln!(
        out,
        "## {}: {} of {} passed{verdict}\n",
        inert(&all.suite),
        format_count(all.passed),
        format_count(all.total)
    )?;
    row(
        out,
        [String::new()].into_iter().chain(columns.iter().map(|column| inert(&column.title()))),
    )?;
    row(out, vec!["---".to_owned(); columns.len() + 1])?;
    for (name, cells) in all.figures() {
        row(out, [inert(&name)].into_iter().chain(cells))?;
    }
    let tried = || columns.iter().filter(|column| !column.baseline);
    for column in tried() {
        let title = if tried().count() > 1 { inert(&column.title()) + ": " } else { String::new() };
        column.notes().iter().try_for_each(|note| writeln!(out, "\n{title}{}", inert(note)))?;
    }
    let failures = run.failures();
    if failures.is_empty() {
        return Ok(());
    }
    writeln!(out, "\n| Case | Prompt | Why | Reply |\n| --- | --- | --- | --- |")?;
    for (case, outcome) in failures.iter().take(FAILURES) {
        let regressed = if run.is_regression(case, outcome.column) { " **new**" } else { "" };
        let [id, title, why, said] = [
            &case.id,
            &columns[outcome.column].title(),
            &outcome.reasons().join("; "),
            &outcome.said(),
        ]
        .map(|text| inert(text));
        row(out, [id + regressed, title, why, said])?;
    }
    failures
        .len()
        .checked_sub(FAILURES)
        .filter(|&more| more > 0)
        .map_or(Ok(()), |more| writeln!(out, "\nAnd {} more.", format_count(more)))
}
