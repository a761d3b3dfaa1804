//! Encodes a Messages request.

use std::borrow::Cow;

use cuecard_core::conversation::{Block, BlockKind, Protocol, Request, ToolDefinition, ToolResult};
use serde_json::Value;

use crate::content::{
    arguments_object, cache_control, joined_text, replacement_id, split_data_url,
};
use crate::encoder::Encoder;
use crate::json::{Json, Object};
use crate::schema::for_anthropic;
use crate::turns::{self, Turn};

/// The maximum number of strict tools in one request.
const MAX_STRICT_TOOLS: usize = 20;

pub(super) fn request<'a>(encoder: &mut Encoder, request: &'a Request) -> Object<'a> {
    let (system, turns) = turns::group(encoder, &request.messages, |encoder, index| {
        request.messages[index].blocks.iter().filter(|block| is_accepted(encoder, block)).collect()
    });
    let system = system.and_then(|system| encoder.content(system.extra, &system.blocks, block));
    let messages: Vec<_> = turns.iter().map(|each| turn(encoder, each)).collect();
    let mut strict_left = MAX_STRICT_TOOLS;
    let tools = request.tools.iter().filter_map(|each| tool(encoder, each, &mut strict_left));
    Object::new()
        .with_if(!request.model.is_empty(), "model", &request.model)
        .with_some("system", system)
        .with("messages", messages)
        .with_list("tools", tools.collect())
}

/// Returns whether the API accepts `block`. It rejects blank text and other providers' blocks.
fn is_accepted(encoder: &mut Encoder, block: &Block) -> bool {
    if encoder.is_native(&block.extra) {
        return true;
    }
    if block.is_provider_specific() {
        encoder.other_block(block);
        return false;
    }
    !block.is_blank_text()
}

fn turn<'a>(encoder: &mut Encoder, turn: &Turn<'a, &'a Block>) -> Json<'a> {
    let content = encoder.content(turn.extra, &turn.blocks, block);
    let message = Object::new().with("role", turn.role.as_str()).with_some("content", content);
    encoder.finish(message, turn.extra)
}

/// Encodes a content block.
pub(crate) fn block<'a>(encoder: &mut Encoder, block: &'a Block) -> Option<Json<'a>> {
    let is_native = encoder.is_native(&block.extra);
    let call_id = |id: &'a str| if is_native { id.into() } else { valid_id(id) };
    let object = match &block.kind {
        BlockKind::Text(text) => Object::of_type("text").with("text", text),
        BlockKind::Image(image) => Object::of_type("image").with("source", source(&image.url)),
        BlockKind::Document(document) => Object::of_type("document")
            .with("source", source(&document.url))
            .with_some("title", document.name.as_ref()),
        BlockKind::ToolUse(call) => Object::of_type("tool_use")
            .with("id", call_id(&call.id))
            .with("name", &call.name)
            .with("input", arguments_object(&call.arguments)),
        BlockKind::ToolResult(result) => Object::of_type("tool_result")
            .with("tool_use_id", call_id(&result.call_id))
            .with_some("content", result_content(encoder, block, result))
            .with_if(result.is_error, "is_error", true),
        BlockKind::Reasoning(text) if is_native => Object::of_type("thinking")
            .with("thinking", text)
            .with_some("signature", block.signature_for(Protocol::Anthropic)),
        _ => return encoder.other_block(block),
    };
    Some(
        encoder.finish(
            object.with_some("cache_control", block.cache.map(cache_control)),
            &block.extra,
        ),
    )
}

fn result_content<'a>(
    encoder: &mut Encoder,
    parent: &Block,
    result: &'a ToolResult,
) -> Option<Json<'a>> {
    if !encoder.is_native(&parent.extra)
        && result.content.len() > 1
        && let Some(text) = joined_text(&result.content)
    {
        return Some(text.into());
    }
    encoder.content(&parent.extra, &Vec::from_iter(&result.content), block)
}

fn source(url: &str) -> Object<'_> {
    match split_data_url(url) {
        Some((media_type, data)) => {
            Object::of_type("base64").with("media_type", media_type).with("data", data)
        }
        None => Object::of_type("url").with("url", url),
    }
}

/// Replaces a tool call ID from another provider if it has characters that Anthropic rejects.
fn valid_id(id: &str) -> Cow<'_, str> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if !id.is_empty() && id.chars().all(is_allowed) { id.into() } else { replacement_id(id).into() }
}

/// Encodes a tool. A strict tool from another protocol stays strict if its schema can be adapted.
fn tool<'a>(
    encoder: &mut Encoder,
    tool: &'a ToolDefinition,
    strict_left: &mut usize,
) -> Option<Json<'a>> {
    let Some(function) = &tool.function else { return encoder.other_tool(tool) };
    let object = Object::new()
        .with("name", function.name())
        .with_some("description", function.description());
    let object = if encoder.is_native(&tool.extra) {
        object.with_some("strict", function.strict()).with("input_schema", function.parameters())
    } else {
        let mut schema = function.parameters().cloned().unwrap_or(Value::Null);
        schema["type"] = "object".into();
        let may_be_strict = function.strict() == Some(true) && *strict_left > 0;
        let strict_schema = if may_be_strict { for_anthropic(&schema) } else { None };
        let is_strict = strict_schema.is_some();
        *strict_left -= usize::from(is_strict);
        object
            .with_if(is_strict, "strict", true)
            .with("input_schema", strict_schema.unwrap_or(schema))
    };
    Some(
        encoder
            .finish(object.with_some("cache_control", tool.cache.map(cache_control)), &tool.extra),
    )
}
