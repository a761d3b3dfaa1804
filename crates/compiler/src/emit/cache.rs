//! Marks that tell a provider where a prefix worth caching ends. Only Anthropic needs them.

use cuecard_core::Role;

use super::Request;
use crate::load::Cache;

/// The most that a request may have.
const MOST_MARKS: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct CacheMark {
    /// The index of the message that it is in; none after the tools.
    pub(super) message: Option<usize>,
    pub(super) spot: Spot,
    pub(super) life: Cache,
}

/// A place inside a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Spot {
    pub(super) part: usize,
    pub(super) byte: usize,
}

impl Spot {
    pub(super) const END: Self = Self { part: usize::MAX, byte: 0 };
}

/// The marks of `request` in the order of the prefix, within the provider's rules, where so many
/// are `taken` already.
pub(super) fn allowed(request: &Request, taken: usize) -> Vec<CacheMark> {
    let mut marks = request.marks.clone();
    marks.retain(|mark| mark.message.is_some() || !request.tools.is_empty());
    // The prefix is the tools, then all system text, then the turns.
    let is_turn = |index: usize| request.messages[index].role != Role::System;
    marks.sort_by_key(|mark| (mark.message.map(is_turn), mark.message, mark.spot));
    // A mark for an hour may not follow one for minutes, and pays for all before it anyway.
    if let Some(last) = marks.iter().rposition(|mark| mark.life == Cache::Hour) {
        marks[..last].iter_mut().for_each(|mark| mark.life = Cache::Hour);
    }
    marks.dedup_by_key(|mark| (mark.message, mark.spot));
    // The first is shared by the most calls, and the last ones save the most.
    let excess = (marks.len() + taken).saturating_sub(MOST_MARKS);
    if excess > 0 {
        marks.drain(1..=excess);
    }
    marks
}
