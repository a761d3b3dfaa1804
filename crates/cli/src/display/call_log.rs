//! Displays recorded calls and feedback.

use std::io::{self, Write};

use anstyle::Style;
use cuecard::calls::{CallRecord, CallSummary, FeedbackReceipt, FeedbackRecord};
use cuecard_core::format_count;

use super::table::table;
use super::{BOLD, DIM, escape_controls, format_cost, time};

fn prompt(call: &CallSummary) -> String {
    call.version
        .as_ref()
        .map_or_else(|| call.name.clone(), |version| format!("{}@{version}", call.name))
}

fn arm(call: &CallSummary) -> Option<String> {
    Some(format!("{}/{}", call.attribution.experiment.as_ref()?, call.attribution.arm.as_ref()?))
}

pub(crate) fn calls(out: &mut dyn Write, calls: &[CallSummary]) -> io::Result<()> {
    let row = |call: &CallSummary| {
        let [unit, arm, cost, error] = [
            call.attribution.unit.clone(),
            arm(call),
            call.cost.map(format_cost),
            call.error.clone(),
        ]
        .map(Option::unwrap_or_default);
        let [tokens, latency] = [
            call.usage.prompt_tokens + call.usage.completion_tokens,
            call.latency_ms.round() as usize,
        ]
        .map(format_count);
        (
            Style::new(),
            [call.id.clone(), time(call.at), prompt(call), unit, arm, tokens, cost, latency, error],
        )
    };
    table(
        out,
        ["id", "when", "prompt", "unit", "arm", ">tokens", ">cost", ">ms", "error"],
        calls.iter().map(row),
    )
}

pub(crate) fn call(
    out: &mut dyn Write,
    CallRecord { summary: call, text, feedback, .. }: &CallRecord,
) -> io::Result<()> {
    writeln!(
        out,
        "{BOLD}{}{BOLD:#} {DIM}({}){DIM:#}",
        escape_controls(&prompt(call)),
        call.checksum
    )?;
    let facts = [
        ("when", Some(time(call.at))),
        ("unit", call.attribution.unit.clone()),
        ("arm", arm(call)),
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
    super::facts(out, facts.into_iter().chain(feedback.iter().map(fact)))?;
    if let Some(text) = text {
        writeln!(out, "\n{}", escape_controls(&format!("{text:#}")))?;
    }
    Ok(())
}

pub(crate) fn unit(
    out: &mut dyn Write,
    all: &[CallSummary],
    feedback: &[FeedbackRecord],
) -> io::Result<()> {
    calls(out, all)?;
    super::facts(out, feedback.iter().map(fact))
}

fn fact(record: &FeedbackRecord) -> (&'static str, Option<String>) {
    ("feedback", Some(format!("{} {}, {}", record.metric, record.value, time(record.at))))
}

pub(crate) fn receipt(out: &mut dyn Write, receipt: &FeedbackReceipt) -> io::Result<()> {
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
