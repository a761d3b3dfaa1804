//! Decodes a Chat Completions request.

use cuecard_core::conversation::{
    Block, BlockKind, Blocks, Document, Extra, Message, Protocol, Request, ToolDefinition,
    ToolResult, ToolUse,
};
use cuecard_core::{ImageUrl, Role, Tool};
use serde_json::Value;

use crate::content::take_cache_control;
use crate::fields::{DecodeError, Fields, for_each_item};

const PROTOCOL: Protocol = Protocol::Chat;

pub(super) fn request(body: &Value) -> Result<Request, DecodeError> {
    let mut fields = Fields::new(PROTOCOL, "the request", body)?;
    let model = fields.string("model").unwrap_or_default();
    let items =
        fields.list("messages").ok_or_else(|| DecodeError::new("`messages` must be a list"))?;
    let mut messages = Vec::with_capacity(items.len());
    for_each_item("messages", items, |item| message(item).map(|decoded| messages.push(decoded)))?;
    let tools = fields.items("tools", tool);
    Ok(Request { model, messages, tools, parameters: fields.into_parameters() })
}

/// Decodes one message in the format of Chat Completions.
pub fn message(value: &Value) -> Result<Message, DecodeError> {
    let mut fields = Fields::new(PROTOCOL, "a message", value)?;
    let role_name = fields.str("role");
    let role = match role_name {
        Some("system" | "developer") => Role::System,
        Some("user") => Role::User,
        Some("assistant") => Role::Assistant,
        Some("tool" | "function") => Role::Tool,
        Some(other) => return Err(DecodeError(format!("`{other}` is not a role"))),
        None => return Err(DecodeError::new("a message must have a `role`")),
    };
    fields.notation.has_alternate_name = role_name != Some(role.as_str());
    let mut blocks: Blocks = fields.content("content", part)?;
    if fields.take("content", Value::as_null).is_some() {
        fields.notation.omits_content = false;
    }
    let name = fields.string("name");
    if role == Role::Tool {
        if let Some(call_id) = fields.string("tool_call_id") {
            let result = ToolResult { call_id, content: blocks.into_vec(), is_error: false };
            blocks = [Block::new(BlockKind::ToolResult(result), PROTOCOL.into())].into();
        }
    } else {
        blocks.extend(fields.items("tool_calls", tool_call));
    }
    Ok(Message { role, name, blocks, extra: fields.into_extra() })
}

fn part(value: &Value) -> Result<Block, DecodeError> {
    Ok(Fields::new(PROTOCOL, "a content part", value)?.into_block(|fields| {
        let kind = match fields.str("type")? {
            "text" => BlockKind::Text(fields.string("text")?),
            "image_url" => BlockKind::Image(fields.nested("image_url", |image| {
                Some(ImageUrl {
                    detail: image.string("detail"),
                    ..ImageUrl::new(image.str("url")?)
                })
            })?),
            "file" => BlockKind::Document(fields.nested("file", |file| {
                Some(Document { url: file.string("file_data")?, name: file.string("filename") })
            })?),
            _ => return None,
        };
        Some(Block { cache: take_cache_control(fields), ..kind.into() })
    }))
}

fn tool_call(value: &Value) -> Option<Block> {
    let mut fields = Fields::new(PROTOCOL, "a tool call", value).ok()?;
    let id = fields.string("id")?;
    let kind = fields
        .take("type", |kind| kind.as_str().filter(|kind| ["function", "custom"].contains(kind)));
    fields.notation.omits_type = kind.is_none();
    let is_custom = kind == Some("custom");
    let (call_key, arguments_key) =
        if is_custom { ("custom", "input") } else { ("function", "arguments") };
    let call = fields.nested(call_key, |call| {
        Some(ToolUse {
            id,
            name: call.string("name")?,
            arguments: call.string(arguments_key)?,
            is_custom,
        })
    })?;
    Some(Block::new(BlockKind::ToolUse(call), fields.into_extra()))
}

/// Decodes a tool. [`Tool`] has the format of this protocol, so it keeps the whole definition of a function.
fn tool(value: &Value) -> Option<ToolDefinition> {
    let (function, extra) = match Tool::try_from(value.clone()) {
        Ok(function) => (Some(function), PROTOCOL.into()),
        Err(_) => (None, Extra::new(PROTOCOL, value.as_object()?.clone())),
    };
    Some(ToolDefinition { function, cache: None, extra })
}
