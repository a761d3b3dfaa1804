//! CSV: a row for each try.

use std::borrow::Cow;
use std::io::{self, Write};

use crate::EvalRun;

pub(super) const COLUMNS: [&str; 9] =
    ["case", "prompt", "model", "status", "output", "reasons", "inputs", "latency_ms", "cost"];

/// The words of a date or a time, each as far as it may be spelt out.
const CALENDAR: &str =
    "january february march april may june july august september october november december am pm";

/// Whether a spreadsheet would take `cell` for a number, an amount, a date or a truth value.
fn is_converted(cell: &str) -> bool {
    let is_of_calendar = |word: &str| {
        let word = word.to_ascii_lowercase();
        ["", "e", "t"].contains(&&*word)
            || CALENDAR
                .split(' ')
                .any(|whole| whole.starts_with(&word) && word.len() >= whole.len().min(3))
    };
    let is_figure = |c: char| c.is_ascii_digit() || " .,/:-+%()$€£¥￥年月日".contains(c);
    let is_safe_number =
        cell.len() < 12 && cell.parse::<u64>().is_ok_and(|number| number.to_string() == cell);
    ["true", "false"].iter().any(|truth| cell.trim().eq_ignore_ascii_case(truth))
        || cell.contains(|c: char| c.is_ascii_digit())
            && !is_safe_number
            && cell.split(is_figure).all(is_of_calendar)
}

/// A spreadsheet runs a cell that starts as a formula does, and rounds or converts one that looks like a
/// number or a date. After an apostrophe it does neither.
fn as_text(cell: &str) -> Cow<'_, str> {
    let is_formula = cell.starts_with(['\t', '\r'])
        || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula || is_converted(cell) { format!("'{cell}").into() } else { cell.into() }
}

pub(super) fn write(run: &EvalRun, out: &mut dyn Write) -> io::Result<()> {
    // Without the mark, Excel takes Chinese text for the local code page.
    out.write_all("\u{feff}".as_bytes())?;
    // Quoted, so that a spreadsheet which splits at semicolons finds no new cell inside one.
    let mut sheet =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(out);
    sheet.write_record(COLUMNS)?;
    for (case, outcome) in
        run.cases.iter().flat_map(|case| case.outcomes.iter().map(move |outcome| (case, outcome)))
    {
        let (column, status, said, reasons) = (
            &run.summary.columns[outcome.column],
            outcome.status.to_string(),
            outcome.said(),
            outcome.reasons().join("\n"),
        );
        let inputs = case.inputs.json();
        let texts = [&*case.id, &column.prompt, &column.model, &status, &said, &reasons, &inputs]
            .map(as_text);
        let figures = [
            format!("{:.1}", outcome.latency_ms),
            outcome.cost.map(|cost| format!("{cost:.8}")).unwrap_or_default(),
        ];
        sheet.write_record(
            texts.iter().map(|cell| cell.as_bytes()).chain(figures.iter().map(String::as_bytes)),
        )?;
    }
    sheet.flush()
}
