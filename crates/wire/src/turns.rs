//! Groups messages into turns for Anthropic and Gemini. Both need the system text separate from the
//! turns, alternating roles, and tool results inside a user turn.

use cuecard_core::Role;
use cuecard_core::conversation::{Block, BlockKind, Blocks, Extra, Message};

use crate::encoder::Encoder;

/// One message of the encoded request.
pub(crate) struct Turn<'a, B> {
    /// The role, which is never [`Role::Tool`].
    pub(crate) role: Role,
    /// The unknown fields of the first message in the turn.
    pub(crate) extra: &'a Extra,
    pub(crate) blocks: Vec<B>,
}

/// Returns the system text and the turns of `messages`. `blocks_of` gives the blocks of the message at an index.
///
/// A message that was decoded from this protocol starts a turn, as it did before. Any other message is
/// merged into the previous turn if it has the same role.
pub(crate) fn group<'a, B>(
    encoder: &mut Encoder,
    messages: &'a [Message],
    mut blocks_of: impl FnMut(&mut Encoder, usize) -> Vec<B>,
) -> (Option<Turn<'a, B>>, Vec<Turn<'a, B>>) {
    let mut system: Option<Turn<'a, B>> = None;
    let mut turns: Vec<Turn<'a, B>> = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        let role = if message.role == Role::Tool { Role::User } else { message.role };
        let is_native = encoder.is_native(&message.extra);
        let is_system_text =
            role == Role::System && (!is_native || message.extra.notation.is_top_level);
        let turn = Turn { role, extra: &message.extra, blocks: blocks_of(encoder, index) };
        if message.name.is_some() && message.role != Role::Tool {
            encoder.lose("a message's `name`");
        }
        let previous = match turns.last_mut() {
            _ if is_system_text => system.as_mut(),
            Some(last) if last.role == role && !is_native => Some(last),
            _ => None,
        };
        if let Some(previous) = previous {
            previous.blocks.extend(turn.blocks);
            encoder.lose_fields(turn.extra);
        } else if turn.blocks.is_empty() && !is_native {
            encoder.lose_fields(turn.extra);
        } else if is_system_text {
            system = Some(turn);
        } else {
            turns.push(turn);
        }
    }
    (system, turns)
}

/// Appends a decoded turn to `messages`, with each tool result in a user turn as a message of its own.
/// Only the first message gets `extra`, so that [`group`] merges the others into it again.
pub(crate) fn split(role: Role, blocks: Vec<Block>, extra: Extra, messages: &mut Vec<Message>) {
    let first = messages.len();
    for block in blocks {
        let is_result = role == Role::User && matches!(block.kind, BlockKind::ToolResult(_));
        match messages[first..].last_mut() {
            Some(last) if !is_result && last.role != Role::Tool => last.blocks.push(block),
            _ => messages.push(Message::new(if is_result { Role::Tool } else { role }, [block])),
        }
    }
    if messages.len() == first {
        messages.push(Message::new(role, Blocks::new()));
    }
    messages[first].extra = extra;
}
