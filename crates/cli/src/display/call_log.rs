//! Displays recorded calls and feedback.

use std::io::{self, Write};

use anstyle::Style;
use cuecard::calls::{CallRecord, CallSummary, FeedbackReceipt, FeedbackRecord};
use cuecard_core::format_count;

use super::table::table;
use super::{BOLD, DIM, escape_controls, format_cost, time};

fn prompt_reference(call: &CallSummary) -> String {
    if call.draft {
        return format!("{} (draft)", call.name);
    }
    call.version
        .as_ref()
        .map_or_else(|| call.name.clone(), |version| format!("{}@{version}", call.name))
}

/// Returns `experiment/arm`, if the call was assigned to a variant of an A/B test.
fn experiment_and_arm(call: &CallSummary) -> Option<String> {
    Some(format!("{}/{}", call.attribution.experiment.as_ref()?, call.attribution.arm.as_ref()?))
}

/// Writes a table of recorded calls.
pub(crate) fn calls(out: &mut dyn Write, calls: &[CallSummary]) -> io::Result<()> {
    let row = |call: &CallSummary| {
        let unit = call.attribution.unit.clone().unwrap_or_default();
        let arm = experiment_and_arm(call).unwrap_or_default();
        let cost = call.cost.map(format_cost).unwrap_or_default();
        let error = call.error.clone().unwrap_or_default();
        let tokens = format_count(call.usage.prompt_tokens + call.usage.completion_tokens);
        let latency = format_count(call.latency_ms.round() as usize);
        (
            Style::new(),
            [
                call.id.clone(),
                time(call.at),
                prompt_reference(call),
                unit,
                arm,
                tokens,
                cost,
                latency,
                error,
            ],
        )
    };
    table(
        out,
        ["id", "when", "prompt", "unit", "arm", ">tokens", ">cost", ">ms", "error"],
        calls.iter().map(row),
    )
}

/// Writes the details of one call, with its feedback and any recorded text.
pub(crate) fn call(
    out: &mut dyn Write,
    CallRecord { summary: call, text, feedback, .. }: &CallRecord,
) -> io::Result<()> {
    let checksum = if call.checksum.is_empty() {
        String::new()
    } else {
        format!(" {DIM}({}){DIM:#}", call.checksum)
    };
    writeln!(out, "{BOLD}{}{BOLD:#}{checksum}", escape_controls(&prompt_reference(call)))?;
    let values = [
        ("when", Some(time(call.at))),
        ("unit", call.attribution.unit.clone()),
        ("key", call.key.clone()),
        ("arm", experiment_and_arm(call)),
        ("model", call.model.clone()),
        ("error", call.error.clone()),
        ("reason", call.reason.clone()),
        (
            "tokens",
            Some(format!(
                "{} in, {} out",
                format_count(call.usage.prompt_tokens),
                format_count(call.usage.completion_tokens)
            )),
        ),
        ("cost", call.cost.map(format_cost)),
        ("latency", Some(format!("{:.0} ms", call.latency_ms))),
    ];
    super::labelled_values(out, values.into_iter().chain(feedback.iter().map(feedback_line)))?;
    if let Some(text) = text {
        writeln!(out, "\n{}", escape_controls(&format!("{text:#}")))?;
    }
    Ok(())
}

/// Writes the calls of one user or account, followed by its feedback.
pub(crate) fn calls_with_feedback(
    out: &mut dyn Write,
    summaries: &[CallSummary],
    feedback: &[FeedbackRecord],
) -> io::Result<()> {
    calls(out, summaries)?;
    super::labelled_values(out, feedback.iter().map(feedback_line))
}

fn feedback_line(record: &FeedbackRecord) -> (&'static str, Option<String>) {
    ("feedback", Some(format!("{} {}, {}", record.metric, record.value, time(record.at))))
}

pub(crate) fn feedback_receipt(out: &mut dyn Write, receipt: &FeedbackReceipt) -> io::Result<()> {
    match &receipt.experiments[..] {
        _ if receipt.repeated => writeln!(out, "That key was there already; nothing changed"),
        [] => writeln!(out, "Recorded as `{}`", receipt.metric),
        ids => writeln!(
            out,
            "Recorded as `{}`, and counted in `{}`",
            receipt.metric,
            ids.join("` and `")
        ),
    }
}
