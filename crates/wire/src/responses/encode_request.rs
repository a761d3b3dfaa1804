//! Encodes a Responses request.

use std::collections::BTreeSet;

use cuecard_core::Role;
use cuecard_core::conversation::{
    Block, BlockKind, Message, Protocol, Request, ToolDefinition, ToolUse,
};
use serde_json::json;

use crate::encoder::Encoder;
use crate::json::{Json, Object};

pub(super) fn request<'a>(encoder: &mut Encoder, request: &'a Request) -> Object<'a> {
    let mut body = Object::new().with_if(!request.model.is_empty(), "model", &request.model);
    let mut messages = request.messages.as_slice();
    if let [first, rest @ ..] = messages
        && first.role == Role::System
        && let Some(text) = top_level_text(encoder, first)
    {
        body = body.with("instructions", text);
        messages = rest;
    }
    body = match messages {
        [only] if let Some(text) = top_level_text(encoder, only) => body.with("input", text),
        _ => body.with_list("input", items(encoder, messages)),
    };
    body.with_list("tools", request.tools.iter().filter_map(|each| tool(encoder, each)).collect())
}

/// Returns the text of a message that was decoded from a string at the top level of the request.
fn top_level_text<'a>(encoder: &Encoder, message: &'a Message) -> Option<&'a str> {
    match &message.blocks[..] {
        [only] if encoder.notation(&message.extra).is_top_level => only.as_text(),
        _ => None,
    }
}

fn items<'a>(encoder: &mut Encoder, messages: &'a [Message]) -> Vec<Json<'a>> {
    let calls = messages.iter().flat_map(Message::tool_calls);
    let custom_calls: BTreeSet<&str> =
        calls.filter(|call| call.is_custom).map(|call| call.id.as_str()).collect();
    let mut items = Vec::new();
    for message in messages {
        if message.name.is_some() && message.role != Role::Tool {
            encoder.lose("a message's `name`");
        }
        if message.blocks.iter().all(is_item) {
            if encoder.is_native(&message.extra) {
                items.push(message_item(encoder, message, &[]));
            } else {
                encoder.lose_fields(&message.extra);
            }
        }
        for run in message.blocks.chunk_by(|first, second| !is_item(first) && !is_item(second)) {
            match run {
                [block] if is_item(block) => items.extend(item(encoder, block, &custom_calls)),
                parts => items.push(message_item(encoder, message, parts)),
            }
        }
    }
    items
}

/// Returns whether `block` is an item of its own, rather than a part of a message's content.
fn is_item(block: &Block) -> bool {
    match block.kind {
        BlockKind::Text(_) | BlockKind::Image(_) | BlockKind::Document(_) => false,
        BlockKind::Unknown => {
            block.extra.notation.is_top_level || !block.extra.is_from(Protocol::Responses)
        }
        BlockKind::ToolUse(_) | BlockKind::ToolResult(_) | BlockKind::Reasoning(_) => true,
    }
}

fn message_item<'a>(encoder: &mut Encoder, message: &'a Message, parts: &'a [Block]) -> Json<'a> {
    let notation = encoder.notation(&message.extra);
    let role = match message.role {
        Role::System if notation.has_alternate_name => "developer",
        // A result without a call ID cannot be an output item.
        Role::Tool => "user",
        role => role.as_str(),
    };
    let content = encoder.content(&message.extra, &Vec::from_iter(parts), |encoder, block| {
        part(encoder, message.role, block)
    });
    let object = Object::new()
        .with_if(!notation.omits_type, "type", "message")
        .with("role", role)
        .with_some("content", content);
    encoder.finish(object, &message.extra)
}

/// Returns the type of a text part in a message from `role`, or the other type if `is_alternate`.
pub(super) fn text_type(role: Role, is_alternate: bool) -> &'static str {
    if (role == Role::Assistant) == is_alternate { "input_text" } else { "output_text" }
}

fn part<'a>(encoder: &mut Encoder, role: Role, block: &'a Block) -> Option<Json<'a>> {
    let object = match &block.kind {
        BlockKind::Text(text) => {
            Object::of_type(text_type(role, encoder.notation(&block.extra).has_alternate_name))
                .with("text", text)
        }
        BlockKind::Image(image) => {
            // The SDKs require `detail` in this protocol.
            let default_detail = (!encoder.is_native(&block.extra)).then_some("auto");
            Object::of_type("input_image")
                .with("image_url", &image.url)
                .with_some("detail", image.detail.as_deref().or(default_detail))
        }
        BlockKind::Document(document) => Object::of_type("input_file")
            .with_some("filename", document.name.as_ref())
            .with("file_data", &document.url),
        _ => return encoder.other_block(block),
    };
    Some(encoder.finish(object, &block.extra))
}

fn item<'a>(
    encoder: &mut Encoder,
    block: &'a Block,
    custom_calls: &BTreeSet<&str>,
) -> Option<Json<'a>> {
    let is_native = encoder.is_native(&block.extra);
    let object = match &block.kind {
        BlockKind::ToolUse(call) => tool_call(call, &call.arguments),
        BlockKind::ToolResult(result) => {
            let is_custom = if is_native {
                block.extra.notation.has_alternate_name
            } else {
                custom_calls.contains(result.call_id.as_str())
            };
            if result.is_error {
                encoder.lose_field("is_error");
            }
            let content = Vec::from_iter(&result.content);
            let output = encoder
                .content(&block.extra, &content, |encoder, inner| part(encoder, Role::Tool, inner));
            Object::of_type(if is_custom {
                "custom_tool_call_output"
            } else {
                "function_call_output"
            })
            .with("call_id", &result.call_id)
            .with_some("output", output)
        }
        BlockKind::Reasoning(_) if is_native => return Some(reasoning_item(block)),
        _ => return encoder.other_block(block),
    };
    Some(encoder.finish(object, &block.extra))
}

/// Encodes a reasoning block that was decoded from this protocol.
pub(crate) fn reasoning_item(block: &Block) -> Json<'_> {
    let item = Object::of_type("reasoning")
        .with_some("encrypted_content", block.signature_for(Protocol::Responses));
    Encoder::new(Protocol::Responses).finish(item, &block.extra)
}

/// Encodes `call` as an item with the given `arguments`.
pub(super) fn tool_call<'a>(call: &'a ToolUse, arguments: &'a str) -> Object<'a> {
    let (item_type, key) =
        if call.is_custom { ("custom_tool_call", "input") } else { ("function_call", "arguments") };
    Object::of_type(item_type)
        .with("call_id", &call.id)
        .with("name", &call.name)
        .with(key, arguments)
}

fn tool<'a>(encoder: &mut Encoder, tool: &'a ToolDefinition) -> Option<Json<'a>> {
    let Some(function) = &tool.function else { return encoder.other_tool(tool) };
    // A function is strict by default in this protocol, but not in the others.
    let default_strict = (!encoder.is_native(&tool.extra)).then_some(false);
    let no_parameters =
        default_strict.map(|_| Json::from(json!({"type": "object", "properties": {}})));
    let object = Object::of_type("function")
        .with("name", function.name())
        .with_some("description", function.description())
        .with_some("parameters", function.parameters().map(Json::from).or(no_parameters))
        .with_some("strict", function.strict().or(default_strict));
    Some(encoder.finish(object, &tool.extra))
}
