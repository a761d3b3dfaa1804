//! Writes a run as CSV, with one row for each attempt.

use std::borrow::Cow;
use std::io::{self, Write};

use crate::EvalRun;

pub(super) const COLUMNS: [&str; 9] =
    ["case", "prompt", "model", "status", "output", "reasons", "inputs", "latency_ms", "cost"];

/// The words that can appear in a date or a time, unabbreviated.
const DATE_WORDS: &str =
    "january february march april may june july august september october november december am pm";

/// Whether a spreadsheet would convert `cell` to a number, a currency amount, a date or a boolean.
fn would_be_converted(cell: &str) -> bool {
    let is_date_word = |word: &str| {
        let word = word.to_ascii_lowercase();
        // `e` marks an exponent, and `t` separates the date from the time in ISO 8601.
        ["", "e", "t"].contains(&&*word)
            || DATE_WORDS.split(' ').any(|full_word| {
                full_word.starts_with(&word) && word.len() >= full_word.len().min(3)
            })
    };
    let is_numeric_char = |c: char| c.is_ascii_digit() || " .,/:-+%()$€£¥￥年月日".contains(c);
    let is_safe_number =
        cell.len() < 12 && cell.parse::<u64>().is_ok_and(|number| number.to_string() == cell);
    let is_boolean = ["true", "false"].iter().any(|word| cell.trim().eq_ignore_ascii_case(word));
    let has_digit = cell.contains(|c: char| c.is_ascii_digit());
    is_boolean || (has_digit && !is_safe_number && cell.split(is_numeric_char).all(is_date_word))
}

/// Returns whether a spreadsheet would run `cell` as a formula.
pub fn is_formula(cell: &str) -> bool {
    cell.starts_with(['\t', '\r'])
        || cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
}

/// Prefixes `cell` with an apostrophe if a spreadsheet would otherwise run it as a formula, or
/// round or convert it as a number or a date.
fn escape_cell(cell: &str) -> Cow<'_, str> {
    if is_formula(cell) || would_be_converted(cell) {
        format!("'{cell}").into()
    } else {
        cell.into()
    }
}

/// Without this at its start, Excel decodes Chinese text with the local code page.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Returns a writer that quotes all text, so that a spreadsheet that splits at semicolons does not split a cell.
pub fn csv_writer<W: Write>(out: W) -> csv::Writer<W> {
    csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(out)
}

pub(super) fn write(run: &EvalRun, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(BYTE_ORDER_MARK.as_bytes())?;
    let mut writer = csv_writer(out);
    writer.write_record(COLUMNS)?;
    for case in &run.cases {
        for outcome in &case.outcomes {
            let column = &run.summary.columns[outcome.column];
            let status = outcome.status.to_string();
            let output = outcome.response_text();
            let reasons = outcome.reasons().join("\n");
            let inputs = case.inputs.json();
            for text in
                [&*case.id, &column.prompt, &column.model, &status, &output, &reasons, &inputs]
            {
                writer.write_field(escape_cell(text).as_bytes())?;
            }
            let latency = format!("{:.1}", outcome.latency_ms);
            let cost = outcome.cost.map(|cost| format!("{cost:.8}")).unwrap_or_default();
            // This writes the last two fields and ends the row.
            writer.write_record([latency, cost])?;
        }
    }
    writer.flush()
}
