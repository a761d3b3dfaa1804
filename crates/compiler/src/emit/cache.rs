//! Marks that tell a provider where a prefix worth caching ends. Only Anthropic needs them.

use cuecard_core::Role;

use super::Request;
use crate::load::Cache;

/// The most that a request may have.
const MAX_BREAKPOINTS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct CacheBreakpoint {
    /// The index of the message that it is in; none after the tools.
    pub(super) message: Option<usize>,
    pub(super) position: Position,
    pub(super) ttl: Cache,
}

/// A place inside a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub(super) part: usize,
    pub(super) byte: usize,
}

impl Position {
    pub(super) const END: Self = Self { part: usize::MAX, byte: 0 };
}

/// The marks of `request` in the order of the prefix, within the provider's rules, where so many
/// are `included` already.
pub(super) fn allowed(request: &Request, included: usize) -> Vec<CacheBreakpoint> {
    let mut breakpoints = request.breakpoints.clone();
    breakpoints.retain(|breakpoint| breakpoint.message.is_some() || !request.tools.is_empty());
    // The prefix is the tools, then all system text, then the turns.
    let is_turn = |index: usize| request.messages[index].role != Role::System;
    breakpoints.sort_by_key(|breakpoint| {
        (breakpoint.message.map(is_turn), breakpoint.message, breakpoint.position)
    });
    // A mark for an hour may not follow one for minutes, and pays for all before it anyway.
    if let Some(last) = breakpoints.iter().rposition(|breakpoint| breakpoint.ttl == Cache::Hour) {
        breakpoints[..last].iter_mut().for_each(|breakpoint| breakpoint.ttl = Cache::Hour);
    }
    breakpoints.dedup_by_key(|breakpoint| (breakpoint.message, breakpoint.position));
    // The first is shared by the most calls, and the last ones save the most.
    let excess = (breakpoints.len() + included).saturating_sub(MAX_BREAKPOINTS);
    if excess > 0 {
        breakpoints.drain(1..=excess);
    }
    breakpoints
}
