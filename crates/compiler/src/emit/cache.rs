//! Cache breakpoints, which tell a provider where a cacheable prefix ends. Only Anthropic needs
//! them.

use cuecard_core::Role;

use super::Request;
use crate::load::Cache;

/// The maximum number of breakpoints in a request.
const MAX_BREAKPOINTS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct CacheBreakpoint {
    /// The index of the message that contains the breakpoint, or `None` if it follows the tools.
    pub(super) message: Option<usize>,
    pub(super) position: Position,
    pub(super) ttl: Cache,
}

/// A position inside a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub(super) part: usize,
    pub(super) byte: usize,
}

impl Position {
    pub(super) const END: Self = Self { part: usize::MAX, byte: 0 };
}

/// Returns the breakpoints of `request` in prefix order, adjusted to the provider's rules.
/// `already_used` counts breakpoints that are set elsewhere.
pub(super) fn allowed(request: &Request, already_used: usize) -> Vec<CacheBreakpoint> {
    let mut breakpoints = request.breakpoints.clone();
    breakpoints.retain(|breakpoint| breakpoint.message.is_some() || !request.tools.is_empty());
    // The prefix is the tools, then all system text, then the turns.
    let is_turn = |index: usize| request.messages[index].role != Role::System;
    breakpoints.sort_by_key(|breakpoint| {
        (breakpoint.message.map(is_turn), breakpoint.message, breakpoint.position)
    });
    // A one-hour breakpoint may not follow a five-minute one, and its price covers the whole prefix
    // anyway.
    if let Some(last) = breakpoints.iter().rposition(|breakpoint| breakpoint.ttl == Cache::Hour) {
        for breakpoint in &mut breakpoints[..last] {
            breakpoint.ttl = Cache::Hour;
        }
    }
    breakpoints.dedup_by_key(|breakpoint| (breakpoint.message, breakpoint.position));
    // Keep the first breakpoint, which the most calls share, and the last ones, which save the
    // most.
    let excess = (breakpoints.len() + already_used).saturating_sub(MAX_BREAKPOINTS);
    if excess > 0 {
        breakpoints.drain(1..=excess);
    }
    breakpoints
}
