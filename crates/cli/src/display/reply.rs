//! The account of a run: what its replies cite, and what they cost.

use std::collections::BTreeSet;
use std::io::{self, Write};

use cuecard::Reply;
use cuecard::front::{format_count, format_list};
use cuecard::reply::{Usage, UsageSummary};

use super::{DIM, format_cost, inert, quantity};

pub(crate) fn account(out: &mut dyn Write, replies: &[Reply]) -> io::Result<()> {
    let citations = replies.iter().flat_map(|reply| &reply.citations);
    let cited: Vec<_> = citations.map(|one| format!("{}#{}", one.source, one.locator)).collect();
    if !cited.is_empty() {
        writeln!(out, "{DIM}Cites {}.{DIM:#}", inert(&format_list(&cited)))?;
    }
    bill(out, &replies.iter().flat_map(|reply| reply.bill.calls.clone()).collect())?;
    replies
        .iter()
        .take(1)
        .flat_map(|reply| &reply.id)
        .try_for_each(|id| writeln!(out, "{DIM}Recorded as {id}{DIM:#}"))
}

pub(crate) fn bill(
    out: &mut dyn Write,
    UsageSummary { usage, cost, calls }: &UsageSummary,
) -> io::Result<()> {
    let Usage {
        prompt_tokens, completion_tokens, cached_tokens, reasoning_tokens, estimated, ..
    } = *usage;
    let share = |tokens, what| {
        if tokens > 0 { format!(" ({} {what})", format_count(tokens)) } else { String::new() }
    };
    let models = Vec::from_iter(calls.iter().map(|call| &call.model).collect::<BTreeSet<_>>());
    let figures = [
        (calls.len() > 1).then(|| quantity(calls.len(), "call")),
        Some(format!("{} in{}", quantity(prompt_tokens, "token"), share(cached_tokens, "cached"))),
        Some(format!(
            "{} out{}",
            format_count(completion_tokens),
            share(reasoning_tokens, "reasoning")
        )),
        cost.map(format_cost),
        estimated.then(|| "by cuecard's own count".to_owned()),
    ];
    let figures: Vec<_> = figures.into_iter().flatten().collect();
    writeln!(out, "{DIM}{}: {}{DIM:#}", inert(&format_list(&models)), figures.join(", "))
}

/// A `reply` that was paid for and is not the result, set off under `title`.
pub(crate) fn unused(out: &mut dyn Write, title: &str, reply: &Reply) -> io::Result<()> {
    let calls = reply.message.tool_calls.iter().map(|call| &call.function);
    let calls: String = calls.map(|call| format!("\n{}({})", call.name, call.arguments)).collect();
    match [&*reply.text, &calls].concat().trim() {
        "" => Ok(()),
        said => writeln!(out, "{DIM}{title}:{DIM:#}\n  | {}", inert(said).replace('\n', "\n  | ")),
    }
}
