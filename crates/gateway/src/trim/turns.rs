//! Decides which turns of a conversation may be dropped.

use std::ops::Range;

use cuecard_core::Role;
use cuecard_core::conversation::{Block, Message};

/// Returns the turns that may be dropped, oldest first. A turn is a run of user messages, or a run of assistant
/// messages with the results of their tool calls.
pub(super) fn droppable_turns(messages: &[Message]) -> Vec<Range<usize>> {
    let is_same_turn =
        |first: &Message, second: &Message| first.role == second.role || second.role == Role::Tool;
    let is_user = |message: &Message| message.role == Role::User;
    let first_reply = messages.iter().position(|message| message.role == Role::Assistant);
    // Agents put a reminder into the message that has their tool results. Decoding gives that text no protocol.
    let is_typed = |message: &Message| is_user(message) && message.extra.protocol.is_some();
    let kept = [
        messages.iter().position(is_user),
        messages.iter().rposition(is_user),
        messages.iter().rposition(is_typed),
        messages.len().checked_sub(1),
    ];
    let is_pinned = |message: &Message| {
        let is_context = |block: &Block| {
            block
                .extra
                .get("type")
                .is_some_and(|kind| kind == "compaction" || kind == "additional_tools")
        };
        message.role == Role::System || message.blocks.iter().any(is_context)
    };
    let mut turns = Vec::new();
    let mut start = 0;
    for turn in messages.chunk_by(is_same_turn) {
        let range = start..start + turn.len();
        start = range.end;
        // An agent may describe its environment in messages of their own before it gives the task.
        let follows_reply = first_reply.is_some_and(|first| range.start >= first);
        if follows_reply
            && !turn.iter().any(is_pinned)
            && !kept.iter().flatten().any(|index| range.contains(index))
        {
            turns.push(range);
        }
    }
    turns
}
