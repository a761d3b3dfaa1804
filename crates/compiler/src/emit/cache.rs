//! Cache breakpoints, which tell a provider where a cacheable prefix ends. Only Anthropic needs them.

use cuecard_core::Role;
use cuecard_core::conversation::{Block, BlockKind, CacheTtl, Message, Request};

use crate::load::Cache;

/// The maximum number of breakpoints in a request.
const MAX_BREAKPOINTS: usize = 4;

/// The end of a prefix that the provider is asked to cache.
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
    pub(super) block: usize,
    pub(super) byte: usize,
}

impl Position {
    pub(super) const END: Self = Self { block: usize::MAX, byte: 0 };
}

/// Sets as many of `breakpoints` on the tools and blocks of `request` as the provider allows.
pub(super) fn apply(request: &mut Request, breakpoints: Vec<CacheBreakpoint>) {
    // Splitting a text moves the blocks after it, so start from the end.
    for breakpoint in allowed(request, breakpoints).into_iter().rev() {
        let ttl = if breakpoint.ttl == Cache::Hour { CacheTtl::OneHour } else { CacheTtl::Default };
        let cache = match breakpoint.message {
            Some(index) => block_before(&mut request.messages[index], breakpoint.position)
                .map(|block| &mut block.cache),
            None => request.tools.last_mut().map(|tool| &mut tool.cache),
        };
        if let Some(cache) = cache {
            cache.get_or_insert(ttl);
        }
    }
}

/// Returns the last block before `position` that can have a breakpoint, after splitting any text at `position`.
fn block_before(message: &mut Message, position: Position) -> Option<&mut Block> {
    if let Some(Block { kind: BlockKind::Text(text), cache, .. }) =
        message.blocks.get_mut(position.block)
        && position.byte < text.len()
    {
        let rest = Block { cache: cache.take(), ..Block::text(text.split_off(position.byte)) };
        // Blank text is not sent, so a later breakpoint that was set on it stays with the text before it.
        if rest.is_blank_text() {
            *cache = rest.cache;
        }
        message.blocks.insert(position.block + 1, rest);
    }
    let end = message.blocks.len().min(position.block.saturating_add(1));
    message.blocks[..end]
        .iter_mut()
        .rfind(|block| !block.is_provider_specific() && !block.is_blank_text())
}

/// Returns `breakpoints` in prefix order, adjusted to the provider's rules.
fn allowed(request: &Request, mut breakpoints: Vec<CacheBreakpoint>) -> Vec<CacheBreakpoint> {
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
    // A top-level `cache_control` sets a breakpoint on the last block, and counts toward the limit.
    let already_used = usize::from(request.parameters.fields.contains_key("cache_control"));
    // Keep the first breakpoint, which the most calls share, and the last ones, which save the most.
    let excess = (breakpoints.len() + already_used).saturating_sub(MAX_BREAKPOINTS);
    if excess > 0 {
        breakpoints.drain(1..=excess);
    }
    breakpoints
}
