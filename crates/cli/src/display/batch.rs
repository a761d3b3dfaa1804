//! Displays the totals of a batch.

use std::io::{self, Write};

use cuecard::batch::{BatchSummary, Estimate, RowError};
use cuecard_core::format_count;

use super::{escape_controls, format_cost, quantity};

pub(crate) fn batch(out: &mut dyn Write, summary: &BatchSummary) -> io::Result<()> {
    for warning in &summary.warnings {
        writeln!(out, "warning[{}]: {}", warning.code, escape_controls(&warning.message))?;
    }
    for RowError { row, error } in &summary.errors {
        writeln!(out, "row {row}: error[{}]: {}", error.code, escape_controls(&error.message))?;
    }
    let is_dry_run = summary.estimate.is_some();
    let counts = [
        (summary.succeeded, "succeeded"),
        (summary.skipped, "finished earlier"),
        (summary.failed, if is_dry_run { "would fail" } else { "failed" }),
        (summary.unsent, if is_dry_run { "to send" } else { "not sent" }),
    ];
    let counts = counts
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, label)| format!(", {} {label}", format_count(*count)));
    writeln!(out, "{}{}.", quantity(summary.rows, "row"), String::from_iter(counts))?;
    if let Some(estimate) = summary.estimate {
        return write_estimate(out, estimate);
    }
    let cost = summary.cost.map(|cost| format!(", {}", format_cost(cost))).unwrap_or_default();
    writeln!(
        out,
        "{} in, {} out{cost}.",
        quantity(summary.usage.prompt_tokens, "token"),
        format_count(summary.usage.completion_tokens)
    )?;
    if let Some(reason) = &summary.stopped {
        writeln!(out, "Stopped early: {}.", escape_controls(reason.message.trim_end_matches('.')))?;
    }
    if summary.failed + summary.unsent > 0 {
        writeln!(out, "Run the same command again to send the rows that have no result.")?;
    }
    Ok(())
}

fn write_estimate(out: &mut dyn Write, estimate: Estimate) -> io::Result<()> {
    let Estimate { requests, prompt_tokens, max_completion_tokens, min_cost, max_cost } = estimate;
    writeln!(
        out,
        "{} with {} in, and at most {} out.",
        quantity(requests, "request"),
        quantity(prompt_tokens, "token"),
        format_count(max_completion_tokens)
    )?;
    match min_cost.zip(max_cost) {
        Some((min, max)) => writeln!(
            out,
            "{} for the input, and {} if every response fills its reserve.",
            format_cost(min),
            format_cost(max)
        ),
        None => writeln!(out, "The cost is unknown, because a model has no price."),
    }
}
