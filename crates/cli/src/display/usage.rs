//! Displays a usage report.

use std::io::{self, Write};

use anstyle::Style;
use cuecard::calls::UsageRow;
use cuecard_core::format_count;

use super::format_cost;
use super::table::dynamic_table;

/// Returns the heading and the cell of each column of `row`. A heading that starts with `>` is aligned to the right.
fn columns(row: &UsageRow) -> Vec<(&'static str, String)> {
    let or_dash = |value: &Option<Option<String>>| {
        value.clone().map(|value| value.unwrap_or_else(|| "-".to_owned()))
    };
    let groups = [
        ("hour", row.hour.clone()),
        ("day", row.day.clone()),
        ("prompt", row.prompt.clone()),
        ("version", or_dash(&row.version)),
        ("model", or_dash(&row.model)),
        ("key", or_dash(&row.key)),
    ];
    let count = |number: u64| format_count(number as usize);
    let latency = |milliseconds: Option<f64>| {
        milliseconds.map(|time| count(time.round() as u64)).unwrap_or_default()
    };
    let totals = [
        (">calls", count(row.calls)),
        (">errors", count(row.errors)),
        (">in", count(row.prompt_tokens)),
        (">cached", count(row.cached_tokens)),
        (">out", count(row.completion_tokens)),
        (">cost", row.cost.map_or_else(|| "unknown".to_owned(), format_cost)),
        (">unpriced", count(row.unpriced_calls)),
        (">p50 ms", latency(row.latency_p50_ms)),
        (">p95 ms", latency(row.latency_p95_ms)),
        (">trimmed", format!("{:.0}%", 100.0 * row.trimmed_share)),
        (">findings", count(row.guard_findings)),
    ];
    groups.into_iter().filter_map(|(heading, cell)| Some((heading, cell?))).chain(totals).collect()
}

/// Writes a table with a line for each of `rows`.
pub(crate) fn usage_report(out: &mut dyn Write, rows: &[UsageRow]) -> io::Result<()> {
    let Some(first) = rows.first() else { return writeln!(out, "No calls match") };
    let headings = Vec::from_iter(columns(first).into_iter().map(|(heading, _)| heading));
    let cells =
        |row| (Style::new(), Vec::from_iter(columns(row).into_iter().map(|(_, cell)| cell)));
    dynamic_table(out, &headings, rows.iter().map(cells))
}
