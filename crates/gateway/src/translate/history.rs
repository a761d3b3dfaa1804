//! Rearranges a conversation's messages into the shape that another protocol's servers accept.

use cuecard_api::invalid_request;
use cuecard_core::conversation::{Block, BlockKind, Message, Protocol, Request};
use cuecard_core::{Diagnostic, Role};
use cuecard_wire::history::{self, PROVIDER_DATA};
use serde_json::{Map, Value};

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

/// Fails if the request uses the function calling that OpenAI replaced by tools, whose calls have no IDs.
pub(super) fn reject_legacy_functions(request: &Request) -> Result<(), Diagnostic> {
    let is_set = |value: Option<&Value>| value.is_some_and(|value| !value.is_null());
    let is_legacy = |message: &Message| {
        is_set(message.extra.get("function_call"))
            || (message.role == Role::Tool && message.tool_result().is_none())
    };
    if is_set(request.parameters.fields.get("functions")) || request.messages.iter().any(is_legacy)
    {
        return Err(invalid_request("`functions` and their calls cannot be translated")
            .hint("use `tools`, and give each result its `tool_call_id`"));
    }
    Ok(())
}

/// Turns Anthropic's text documents and search results into text. Fails if that leaves a user's message with nothing
/// that another provider could read.
pub(super) fn convert_documents(messages: &mut [Message]) -> Result<(), Diagnostic> {
    for message in messages {
        for block in message.content_mut().filter(|block| block.kind == BlockKind::Unknown) {
            if let Some(text) = block.extra.fields().and_then(document_text) {
                *block = Block::text(text);
            }
        }
        let is_unreadable = |block: &Block| block.kind == BlockKind::Unknown;
        if message.role == Role::User
            && !message.blocks.is_empty()
            && message.blocks.iter().all(is_unreadable)
        {
            return Err(invalid_request(
                "a user message has only content that cannot be translated",
            )
            .hint("send text, images and PDFs inline, and not by a file ID"));
        }
    }
    Ok(())
}

/// Returns the title, the source and the text of a block with the given `fields`, if it is a document of text.
fn document_text(fields: &Map<String, Value>) -> Option<String> {
    let source = fields.get("source")?;
    let content = match fields.get("type")?.as_str()? {
        "search_result" => fields.get("content")?,
        "document" if source["type"] == "text" => &source["data"],
        "document" => source.get("content")?,
        _ => return None,
    };
    let parts = content.as_array().into_iter().flatten().map(|part| &part["text"]);
    let labels = ["title", "source", "context"].into_iter().filter_map(|key| fields.get(key));
    Some(Vec::from_iter(labels.chain([content]).chain(parts).filter_map(Value::as_str)).join("\n"))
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
