//! Decodes a Messages request.

use cuecard_core::conversation::{
    Block, BlockKind, Blocks, Document, Extra, Message, Protocol, Request, ToolDefinition,
    ToolResult, ToolUse,
};
use cuecard_core::{ImageUrl, Role};
use serde_json::Value;

use crate::content::{data_url, object_text, remote_url, take_cache_control, take_function};
use crate::fields::{DecodeError, Fields, for_each_item};
use crate::turns;

const PROTOCOL: Protocol = Protocol::Anthropic;

pub(super) fn request(body: &Value) -> Result<Request, DecodeError> {
    let mut fields = Fields::new(PROTOCOL, "the request", body)?;
    let model = fields.string("model").unwrap_or_default();
    let mut messages = Vec::new();
    let system: Blocks = fields.content("system", block)?;
    if !fields.notation.omits_content {
        let mut extra = Extra::from(PROTOCOL);
        extra.notation = fields.notation;
        extra.notation.is_top_level = true;
        messages.push(Message { extra, ..Message::new(Role::System, system) });
    }
    let items =
        fields.list("messages").ok_or_else(|| DecodeError::new("`messages` must be a list"))?;
    for_each_item("messages", items, |item| turn(item, &mut messages))?;
    let tools = fields.items("tools", tool);
    Ok(Request { model, messages, tools, parameters: fields.into_parameters() })
}

fn turn(value: &Value, messages: &mut Vec<Message>) -> Result<(), DecodeError> {
    let mut fields = Fields::new(PROTOCOL, "a message", value)?;
    let role = match fields.str("role") {
        Some("user") => Role::User,
        Some("assistant") => Role::Assistant,
        Some("system") => Role::System,
        _ => return Err(DecodeError::new("`role` must be `user`, `assistant` or `system`")),
    };
    let blocks = fields.content("content", block)?;
    turns::split(role, blocks, fields.into_extra(), messages);
    Ok(())
}

/// Decodes a content block.
pub(crate) fn block(value: &Value) -> Result<Block, DecodeError> {
    Ok(Fields::new(PROTOCOL, "a content block", value)?.into_block(|fields| {
        let mut signature = None;
        let kind = match fields.str("type")? {
            "text" => BlockKind::Text(fields.string("text")?),
            "image" => BlockKind::Image(ImageUrl::new(fields.nested("source", source_url)?)),
            "document" => {
                let url = fields.nested("source", source_url)?;
                BlockKind::Document(Document { url, name: fields.string("title") })
            }
            "tool_use" => BlockKind::ToolUse(ToolUse {
                id: fields.string("id")?,
                name: fields.string("name")?,
                arguments: fields.take("input", object_text)?,
                is_custom: false,
            }),
            "tool_result" => BlockKind::ToolResult(ToolResult {
                call_id: fields.string("tool_use_id")?,
                content: fields.content("content", block).ok()?,
                is_error: fields.flag("is_error"),
            }),
            "thinking" => {
                signature = fields.str("signature");
                BlockKind::Reasoning(fields.string("thinking")?)
            }
            _ => return None,
        };
        Some(Block { cache: take_cache_control(fields), ..kind.into() }.signed(PROTOCOL, signature))
    }))
}

fn source_url(source: &mut Fields<'_>) -> Option<String> {
    match source.str("type")? {
        "base64" => data_url(source.str("media_type")?, source.str("data")?),
        "url" => remote_url(source.str("url")?),
        _ => None,
    }
}

fn tool(value: &Value) -> Option<ToolDefinition> {
    Some(Fields::new(PROTOCOL, "a tool", value).ok()?.into_tool(|fields| {
        // Anthropic's built-in tools also have names, but no schema.
        let function =
            take_function(fields, "input_schema").filter(|tool| tool.parameters().is_some())?;
        Some(ToolDefinition { cache: take_cache_control(fields), ..function.into() })
    }))
}
