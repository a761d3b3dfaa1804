//! Encodes a Chat Completions request.

use cuecard_core::Role;
use cuecard_core::conversation::{Block, BlockKind, Message, Protocol, Request, ToolUse};
use smallvec::SmallVec;

use crate::content::{cache_control, replacement_id};
use crate::encoder::Encoder;
use crate::json::{Json, Object};

/// OpenAI rejects longer tool call IDs, which vLLM generates.
const MAX_ID_LENGTH: usize = 40;

/// Replaces each tool call ID that is too long for OpenAI.
pub fn shorten_call_ids(messages: &mut [Message]) {
    for id in messages.iter_mut().flat_map(Message::call_ids_mut) {
        if id.len() > MAX_ID_LENGTH {
            *id = replacement_id(id);
        }
    }
}

pub(super) fn request<'a>(encoder: &mut Encoder, request: &'a Request) -> Object<'a> {
    let messages: Vec<_> = request.messages.iter().map(|each| message(encoder, each)).collect();
    let tools = request.tools.iter().filter_map(|tool| match &tool.function {
        Some(function) => {
            encoder.lose_fields(&tool.extra);
            Some(function.definition().into())
        }
        None => encoder.other_tool(tool),
    });
    Object::new()
        .with_if(!request.model.is_empty(), "model", &request.model)
        .with("messages", messages)
        .with_list("tools", tools.collect())
}

/// Encodes one message in the format of Chat Completions.
pub fn single_message(given: &Message) -> Json<'_> {
    message(&mut Encoder::new(Protocol::Chat), given)
}

fn message<'a>(encoder: &mut Encoder, message: &'a Message) -> Json<'a> {
    let notation = encoder.notation(&message.extra);
    let role = match message.role {
        Role::System if notation.has_alternate_name => "developer",
        Role::Tool if notation.has_alternate_name => "function",
        role => role.as_str(),
    };
    let is_native = encoder.is_native(&message.extra);
    let mut parts = SmallVec::<[&Block; 2]>::new();
    let mut calls = Vec::new();
    for block in message.content() {
        // A tool result that comes from another protocol may have images, but OpenAI accepts only text there.
        let is_part = match block.kind {
            BlockKind::Text(_) => true,
            BlockKind::Image(_) | BlockKind::Document(_) => is_native || message.role != Role::Tool,
            BlockKind::Unknown => encoder.is_native(&block.extra),
            _ => false,
        };
        if is_part {
            parts.push(block);
        } else if let Some(call) = block.as_tool_use() {
            calls.push(tool_call(encoder, Object::new(), block, call));
        } else {
            encoder.other_block(block);
        }
    }
    let has_no_content = parts.is_empty() && !notation.is_structured && !notation.omits_content;
    let content = if has_no_content && (is_native || !calls.is_empty()) {
        Some(Json::from(None::<&str>))
    } else {
        encoder.content(&message.extra, &parts, part)
    };
    let result = message.tool_result();
    if result.is_some() {
        encoder.lose_fields(&message.blocks[0].extra);
    }
    if result.is_some_and(|result| result.is_error) {
        encoder.lose_field("is_error");
    }
    let object = Object::new()
        .with("role", role)
        .with_some("content", content)
        .with_some("name", message.name.as_ref())
        .with_list("tool_calls", calls)
        .with_some("tool_call_id", result.map(|result| &result.call_id));
    encoder.finish(object, &message.extra)
}

fn part<'a>(encoder: &mut Encoder, block: &'a Block) -> Option<Json<'a>> {
    let object = match &block.kind {
        BlockKind::Text(text) => Object::of_type("text").with("text", text),
        BlockKind::Image(image) => {
            let image =
                Object::new().with("url", &image.url).with_some("detail", image.detail.as_ref());
            Object::of_type("image_url").with("image_url", image)
        }
        BlockKind::Document(document) => {
            let file = Object::new()
                .with_some("filename", document.name.as_ref())
                .with("file_data", &document.url);
            Object::of_type("file").with("file", file)
        }
        _ => return encoder.other_block(block),
    };
    // Most servers cache automatically, and would reject a breakpoint that their client did not set.
    let cache = if encoder.is_native(&block.extra) { block.cache } else { None };
    Some(encoder.finish(object.with_some("cache_control", cache.map(cache_control)), &block.extra))
}

/// Adds the fields of a tool call to `object`.
pub(super) fn tool_call<'a>(
    encoder: &mut Encoder,
    object: Object<'a>,
    block: &'a Block,
    call: &'a ToolUse,
) -> Json<'a> {
    let (kind, arguments_key) =
        if call.is_custom { ("custom", "input") } else { ("function", "arguments") };
    let object = object
        .with("id", &call.id)
        .with(kind, Object::new().with("name", &call.name).with(arguments_key, &call.arguments))
        .with_if(!encoder.notation(&block.extra).omits_type, "type", kind);
    encoder.finish(object, &block.extra)
}

/// Returns the name of the message field for a reasoning block. Servers use one of two.
pub(crate) fn reasoning_key(block: &Block) -> &'static str {
    if block.extra.notation.has_alternate_name { "reasoning" } else { "reasoning_content" }
}
