//! Displays the citations, token usage and cost of a run.

use std::collections::BTreeSet;
use std::io::{self, Write};

use cuecard::Reply;
use cuecard::reply::{Usage, UsageSummary};
use cuecard_core::{format_count, format_list};

use super::{DIM, escape_controls, format_cost, quantity};

/// Writes the citations, the total usage and the call ID of a run.
pub(crate) fn run_summary(out: &mut dyn Write, replies: &[Reply]) -> io::Result<()> {
    let citations = replies.iter().flat_map(|reply| &reply.citations);
    let cited: Vec<_> =
        citations.map(|citation| format!("{}#{}", citation.source, citation.locator)).collect();
    if !cited.is_empty() {
        writeln!(out, "{DIM}Cites {}.{DIM:#}", escape_controls(&format_list(&cited)))?;
    }
    usage(out, &replies.iter().flat_map(|reply| reply.usage_summary.calls.clone()).collect())?;
    if let Some(first) = replies.first()
        && let Some(id) = &first.id
    {
        writeln!(out, "{DIM}Recorded as {id}{DIM:#}")?;
    }
    Ok(())
}

/// Writes the models, tokens and cost of a run on one line.
pub(crate) fn usage(
    out: &mut dyn Write,
    UsageSummary { usage, cost, calls }: &UsageSummary,
) -> io::Result<()> {
    let Usage {
        prompt_tokens, completion_tokens, cached_tokens, reasoning_tokens, estimated, ..
    } = *usage;
    let breakdown = |tokens, what| {
        if tokens > 0 { format!(" ({} {what})", format_count(tokens)) } else { String::new() }
    };
    let models: BTreeSet<_> = calls.iter().map(|call| &call.model).collect();
    let models: Vec<_> = models.into_iter().collect();
    let parts = [
        (calls.len() > 1).then(|| quantity(calls.len(), "call")),
        Some(format!(
            "{} in{}",
            quantity(prompt_tokens, "token"),
            breakdown(cached_tokens, "cached")
        )),
        Some(format!(
            "{} out{}",
            format_count(completion_tokens),
            breakdown(reasoning_tokens, "reasoning")
        )),
        cost.map(format_cost),
        estimated.then(|| "by cuecard's own count".to_owned()),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    writeln!(out, "{DIM}{}: {}{DIM:#}", escape_controls(&format_list(&models)), parts.join(", "))
}

/// Quotes, under `title`, a response that was billed but is not the result of the run.
pub(crate) fn unused_response(out: &mut dyn Write, title: &str, reply: &Reply) -> io::Result<()> {
    let calls = reply.message.tool_calls.iter().map(|call| &call.function);
    let calls: String = calls.map(|call| format!("\n{}({})", call.name, call.arguments)).collect();
    match [&*reply.text, &calls].concat().trim() {
        "" => Ok(()),
        content => writeln!(
            out,
            "{DIM}{title}:{DIM:#}\n  | {}",
            escape_controls(content).replace('\n', "\n  | ")
        ),
    }
}
