//! Rearranges a conversation's messages into the shape that another protocol's servers accept.

use cuecard_api::invalid_request;
use cuecard_core::conversation::{Block, BlockKind, Message, Protocol};
use cuecard_core::{Diagnostic, Role};
use cuecard_wire::history::{self, PROVIDER_DATA};
use serde_json::Value;

use super::carrier;

/// Fails if part of the history is held by the client's usual provider, since another provider would not see it.
pub(super) fn check_is_complete(messages: &[Message]) -> Result<(), Diagnostic> {
    for block in messages.iter().flat_map(|message| &message.blocks) {
        if block.kind != BlockKind::Unknown {
            continue;
        }
        let text = |key| block.extra.get(key).and_then(Value::as_str).unwrap_or_default();
        let (problem, hint) = match text("type") {
            "compaction" => {
                ("is a summary that only its provider can read", "start a new conversation")
            }
            // Losing a reference to reasoning loses no history.
            "item_reference" | "" if !text("id").is_empty() && !text("id").starts_with("rs_") => (
                "refers to a stored item, and cuecard stores none",
                "send the whole history, which clients do when `store` is false",
            ),
            _ => continue,
        };
        return Err(invalid_request(format!("an item of the conversation {problem}")).hint(hint));
    }
    Ok(())
}

/// Joins the consecutive assistant messages into which Responses splits one turn.
pub(super) fn merge_assistant_messages(messages: &mut Vec<Message>) {
    messages.dedup_by(|next, previous| {
        let is_same_turn = next.role == Role::Assistant && previous.role == Role::Assistant;
        if is_same_turn {
            previous.blocks.append(&mut next.blocks);
        }
        is_same_turn
    });
}

/// Unpacks the provider data that clients carried, and removes the messages that had nothing else.
pub(super) fn unpack_provider_data(messages: &mut Vec<Message>) {
    messages.retain_mut(|message| {
        carrier::unpack(message);
        message.role != Role::Assistant || !message.blocks.is_empty()
    });
}

/// Puts each message's provider data back in the places where `protocol` expects it.
pub(super) fn replay_provider_data(messages: &mut [Message], protocol: Protocol) {
    for message in messages.iter_mut().filter(|message| message.extra.get(PROVIDER_DATA).is_some())
    {
        let mut fields = message.extra.take_fields();
        let data = fields.shift_remove(PROVIDER_DATA);
        if message.extra.is_from(protocol) {
            message.extra.set_fields(fields);
        } else {
            message.extra = protocol.into();
            // A message that counts as native is not merged or cleaned up by the encoder.
            message.extra.protocol.take_if(|_| protocol != Protocol::Chat);
        }
        if let Some(Value::Object(mut data)) = data {
            data.shift_remove(cuecard_guard::RESTORED_KEY);
            history::replay(message, data, protocol);
        }
    }
}

/// Adapts `messages` to Chat Completions servers. Many take only one system message and only a string as text
/// content, and none takes an image in a tool result.
pub(super) fn adapt_to_chat(messages: &mut Vec<Message>) {
    let mut adapted: Vec<Message> = Vec::with_capacity(messages.len());
    let mut attachments = Vec::new();
    for mut message in messages.drain(..) {
        if message.role != Role::Tool && !attachments.is_empty() {
            adapted.push(Message::new(Role::User, std::mem::take(&mut attachments)));
        }
        if let Some(BlockKind::ToolResult(result)) =
            message.blocks.first_mut().map(|block| &mut block.kind)
        {
            let is_attachment = |block: &mut Block| {
                matches!(block.kind, BlockKind::Image(_) | BlockKind::Document(_))
            };
            let mut moved = result.content.extract_if(.., is_attachment).peekable();
            if moved.peek().is_some() {
                attachments.push(Block::text(format!(
                    "Attached to the result of the tool call {}:",
                    result.call_id
                )));
            }
            attachments.extend(moved);
            result.content.dedup_by(join_texts);
        }
        match &mut adapted[..] {
            [first] if first.role == Role::System && message.role == Role::System => {
                first.blocks.append(&mut message.blocks);
            }
            _ => adapted.push(message),
        }
    }
    if !attachments.is_empty() {
        adapted.push(Message::new(Role::User, attachments));
    }
    for message in &mut adapted {
        message.blocks.dedup_by(join_texts);
    }
    *messages = adapted;
}

/// Appends `next` to `previous` if both are text, and returns whether it did.
fn join_texts(next: &mut Block, previous: &mut Block) -> bool {
    let (BlockKind::Text(more), BlockKind::Text(text)) = (&next.kind, &mut previous.kind) else {
        return false;
    };
    text.extend(["\n\n", more]);
    true
}

/// Makes each message's provider data a field of a Chat Completions message, for the compiler to replay.
pub(super) fn keep_provider_data(messages: &mut [Message]) {
    for message in messages {
        if let Some(data) = message.extra.get(PROVIDER_DATA).cloned() {
            message.extra = Protocol::Chat.into();
            message.extra.insert(PROVIDER_DATA, data);
        }
    }
}
