//! Converts between a conversation's messages and [`ChatMessage`], the format in which callers keep a history.
//!
//! That format is OpenAI's, with one addition. Whatever a provider expects back and OpenAI's format has no
//! place for, such as signed reasoning, is kept under `provider_data`.

mod other_formats;
mod provider_data;

use cuecard_core::conversation::{
    Block, BlockKind, Blocks, Extra, Message, Protocol, ToolResult, ToolUse,
};
use cuecard_core::{ChatMessage, Content, FunctionCall, Part, Role, ToolCall};
use serde_json::Map;

pub use self::other_formats::{decode_items, protocol_of};
pub use self::provider_data::{PROVIDER_DATA, replay};

/// Converts a caller's message, as decoding its JSON would. Its `provider_data` stays an unknown field until
/// [`replay`] interprets it for a specific protocol.
pub fn from_chat_message(given: ChatMessage) -> Message {
    let mut extra = Extra::from(Protocol::Chat);
    let mut blocks: Blocks = match given.content {
        None => Blocks::new(),
        Some(Content::Text(text)) => [chat_block(BlockKind::Text(text))].into(),
        Some(Content::Parts(parts)) => {
            extra.notation.is_structured = true;
            let kinds = parts.into_iter().map(|part| match part {
                Part::Text { text } => BlockKind::Text(text),
                Part::ImageUrl { image_url } => BlockKind::Image(image_url),
            });
            kinds.map(chat_block).collect()
        }
    };
    match given.tool_call_id {
        Some(call_id) if given.role == Role::Tool => {
            let result = ToolResult { call_id, content: blocks.into_vec(), is_error: false };
            blocks = [chat_block(BlockKind::ToolResult(result))].into();
        }
        Some(call_id) => extra.insert("tool_call_id", call_id.into()),
        None => {}
    }
    blocks.extend(given.tool_calls.into_iter().map(from_tool_call));
    if let Some(data) = given.provider_data {
        extra.insert(PROVIDER_DATA, data.into());
    }
    Message { role: given.role, name: given.name, blocks, extra }
}

fn chat_block(kind: BlockKind) -> Block {
    Block::new(kind, Protocol::Chat.into())
}

fn from_tool_call(ToolCall { id, function, mut rest }: ToolCall) -> Block {
    let has_type = rest.get("type").is_some_and(|kind| kind == "function");
    if has_type {
        rest.shift_remove("type");
    }
    let mut extra = Extra::new(Protocol::Chat, rest);
    extra.notation.omits_type = !has_type;
    let call = ToolUse { id, name: function.name, arguments: function.arguments, is_custom: false };
    Block::new(BlockKind::ToolUse(call), extra)
}

/// Converts a message to the caller's format. Its reasoning, signatures and unknown fields become `provider_data`.
pub fn to_chat_message(message: &Message) -> ChatMessage {
    let is_list = message.extra.is_from(Protocol::Chat) && message.extra.notation.is_structured;
    let mut parts = Vec::new();
    for block in message.content() {
        match (&block.kind, parts.last_mut()) {
            // Text is split into blocks at cache breakpoints and signatures, which this format does not show.
            (BlockKind::Text(more), Some(Part::Text { text })) if !is_list => *text += more,
            (BlockKind::Text(text), _) => parts.push(Part::Text { text: text.clone() }),
            (BlockKind::Image(image), _) => parts.push(Part::ImageUrl { image_url: image.clone() }),
            _ => {}
        }
    }
    let content = match &mut parts[..] {
        [] if !is_list => None,
        [Part::Text { text }] if !is_list => Some(Content::Text(std::mem::take(text))),
        _ => Some(Content::Parts(parts)),
    };
    let data = provider_data::collect(message);
    ChatMessage {
        role: message.role,
        content,
        name: message.name.clone(),
        tool_calls: message.blocks.iter().filter_map(to_tool_call).collect(),
        tool_call_id: message.tool_result().map(|result| result.call_id.clone()),
        provider_data: (!data.is_empty()).then_some(data),
    }
}

fn to_tool_call(block: &Block) -> Option<ToolCall> {
    let call = block.as_tool_use()?;
    let mut rest = Map::new();
    if !block.extra.notation.omits_type {
        rest.insert("type".into(), "function".into());
    }
    if block.extra.is_from(Protocol::Chat) {
        rest.extend(block.extra.fields().cloned().unwrap_or_default());
    }
    let function = FunctionCall { name: call.name.clone(), arguments: call.arguments.clone() };
    Some(ToolCall { id: call.id.clone(), function, rest })
}
