//! Encodes a `generateContent` request.

use cuecard_core::Role;
use cuecard_core::conversation::{
    Block, BlockKind, Message, Protocol, Request, ToolDefinition, ToolResult,
};

use super::parameters::predates_gemini_3;
use crate::content::{arguments_object, split_data_url};
use crate::encoder::Encoder;
use crate::json::{Json, Object};
use crate::turns::{self, Turn};

const PROTOCOL: Protocol = Protocol::Gemini;

/// The placeholder signature that Google documents for tool calls that Gemini did not make.
const PLACEHOLDER_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) fn request<'a>(encoder: &mut Encoder, request: &'a Request) -> Object<'a> {
    let messages = &request.messages;
    let needs_signatures = !predates_gemini_3(&request.model);
    let (system, turns) = turns::group(encoder, messages, |encoder, index| {
        let message = &messages[index];
        let is_native = message.blocks.iter().all(|block| encoder.is_native(&block.extra));
        if message.role == Role::Tool && !is_native {
            Vec::from_iter(result_in_call_order(encoder, messages, index))
        } else {
            parts(encoder, message, needs_signatures && !encoder.is_native(&message.extra))
        }
    });
    let system = system.map(|system| content(encoder, system));
    let contents: Vec<_> = turns.into_iter().map(|turn| content(encoder, turn)).collect();
    let declarations: Vec<_> =
        request.tools.iter().filter_map(|tool| declaration(encoder, tool)).collect();
    let has_tools = !declarations.is_empty();
    let tools = vec![Object::new().with("functionDeclarations", declarations).into()];
    Object::new()
        .with_some("systemInstruction", system)
        .with("contents", contents)
        .with_if(has_tools, "tools", tools)
}

fn content<'a>(encoder: &mut Encoder, turn: Turn<'a, Json<'a>>) -> Json<'a> {
    let role = match turn.role {
        _ if encoder.notation(turn.extra).omits_type => None,
        Role::System => None,
        Role::Assistant => Some("model"),
        Role::User | Role::Tool => Some("user"),
    };
    encoder.finish(Object::new().with_some("role", role).with("parts", turn.blocks), turn.extra)
}

/// Encodes the blocks of `message`. If `needs_signature` is set, its first tool call must have a signature.
pub(super) fn parts<'a>(
    encoder: &mut Encoder,
    message: &'a Message,
    mut needs_signature: bool,
) -> Vec<Json<'a>> {
    let mut parts = Vec::new();
    for block in &message.blocks {
        let mut signature = block.signature_for(PROTOCOL);
        if needs_signature && block.as_tool_use().is_some() {
            signature = signature.or(Some(PLACEHOLDER_SIGNATURE));
            needs_signature = false;
        }
        parts.extend(part(encoder, block, signature));
    }
    parts
}

pub(super) fn part<'a>(
    encoder: &mut Encoder,
    block: &'a Block,
    signature: Option<&'a str>,
) -> Option<Json<'a>> {
    let is_native = encoder.is_native(&block.extra);
    let notation = encoder.notation(&block.extra);
    let object = match &block.kind {
        BlockKind::Text(text) if text.is_empty() && !is_native => return None,
        BlockKind::Text(text) => Object::new().with("text", text),
        BlockKind::Reasoning(text) if is_native => {
            Object::new().with("text", text).with("thought", true)
        }
        BlockKind::Image(image) => media(&image.url, image_type(&image.url)),
        BlockKind::Document(document) => media(&document.url, "application/pdf"),
        BlockKind::ToolUse(call) => {
            let call = Object::new()
                .with_if(!notation.omits_id, "id", &call.id)
                .with("name", &call.name)
                .with_if(!notation.omits_content, "args", arguments_object(&call.arguments));
            Object::new().with("functionCall", call)
        }
        BlockKind::ToolResult(result) => function_response(encoder, block, result, None),
        _ => return encoder.other_block(block),
    };
    Some(encoder.finish(object.with_some("thoughtSignature", signature), &block.extra))
}

/// If `index` is the Nth result after a set of tool calls, encodes the result of the Nth call. Gemini pairs
/// calls and results by position, but other protocols allow the results in any order.
fn result_in_call_order<'a>(
    encoder: &mut Encoder,
    messages: &'a [Message],
    index: usize,
) -> Option<Json<'a>> {
    let caller = messages[..=index].iter().rposition(|message| message.role != Role::Tool)?;
    let call = messages[caller].tool_calls().nth(index - caller - 1)?;
    let (message, result) =
        std::iter::once(&messages[index]).chain(&messages[caller..]).find_map(|message| {
            Some((message, message.tool_result().filter(|result| result.call_id == call.id)?))
        })?;
    let block = &message.blocks[0];
    let object = function_response(encoder, block, result, Some(&call.name));
    Some(encoder.finish(object, &block.extra))
}

fn function_response<'a>(
    encoder: &mut Encoder,
    block: &Block,
    result: &'a ToolResult,
    name: Option<&'a str>,
) -> Object<'a> {
    let mut texts = Vec::new();
    for inner in &result.content {
        match inner.as_text() {
            Some(text) => texts.push(text),
            None => drop(encoder.other_block(inner)),
        }
    }
    let text = texts.join("\n");
    let notation = encoder.notation(&block.extra);
    let response: Json<'a> = if notation.is_structured {
        arguments_object(&text).into()
    } else {
        Object::new().with(if result.is_error { "error" } else { "output" }, text).into()
    };
    let fields = Object::new()
        .with_if(!notation.omits_id, "id", &result.call_id)
        .with_some("name", name)
        .with("response", response);
    Object::new().with("functionResponse", fields)
}

/// Encodes an image or a document. `remote_type` is its media type if `url` does not state one.
fn media<'a>(url: &'a str, remote_type: &'a str) -> Object<'a> {
    match split_data_url(url) {
        Some((media_type, data)) => Object::new()
            .with("inlineData", Object::new().with("mimeType", media_type).with("data", data)),
        None => Object::new()
            .with("fileData", Object::new().with("mimeType", remote_type).with("fileUri", url)),
    }
}

/// Guesses the media type of a remote image from its extension.
fn image_type(url: &str) -> &'static str {
    let path = url.split(['?', '#']).next().unwrap_or_default();
    match path.rsplit_once('.') {
        Some((_, extension)) if extension.eq_ignore_ascii_case("png") => "image/png",
        Some((_, extension)) if extension.eq_ignore_ascii_case("webp") => "image/webp",
        _ => "image/jpeg",
    }
}

fn declaration<'a>(encoder: &mut Encoder, tool: &'a ToolDefinition) -> Option<Json<'a>> {
    let Some(function) = &tool.function else { return encoder.other_tool(tool) };
    let strict = if encoder.is_native(&tool.extra) { function.strict() } else { None };
    let object = Object::new()
        .with("name", function.name())
        .with_some("description", function.description())
        .with_some("parametersJsonSchema", function.parameters())
        .with_some("strict", strict);
    Some(encoder.finish(object, &tool.extra))
}
