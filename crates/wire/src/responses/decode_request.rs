//! Decodes a Responses request.

use cuecard_core::conversation::{
    Block, BlockKind, Blocks, Document, Extra, Message, Protocol, Request, ToolDefinition,
    ToolResult, ToolUse,
};
use cuecard_core::{ImageUrl, Role};
use serde_json::Value;

use super::encode_request::text_type;
use crate::content::take_function;
use crate::fields::{DecodeError, Fields, for_each_item};

const PROTOCOL: Protocol = Protocol::Responses;

pub(super) fn request(body: &Value) -> Result<Request, DecodeError> {
    let mut fields = Fields::new(PROTOCOL, "the request", body)?;
    let model = fields.string("model").unwrap_or_default();
    let mut messages = Vec::new();
    for (key, role) in [("instructions", Role::System), ("input", Role::User)] {
        if let Some(text) = fields.str(key) {
            let mut extra = Extra::from(PROTOCOL);
            extra.notation.is_top_level = true;
            messages.push(Message { extra, ..Message::text(role, text) });
        }
    }
    let items = fields.take("input", |input| input.as_array().filter(|items| !items.is_empty()));
    for_each_item("input", items.map_or(&[], Vec::as_slice), |item| add_item(item, &mut messages))?;
    let tools = fields.items("tools", tool);
    Ok(Request { model, messages, tools, parameters: fields.into_parameters() })
}

fn add_item(value: &Value, messages: &mut Vec<Message>) -> Result<(), DecodeError> {
    let fields = Fields::new(PROTOCOL, "an item", value)?;
    let is_message =
        fields.get("type").map_or(fields.get("role").is_some(), |kind| kind == "message");
    if is_message {
        messages.push(message(fields)?);
        return Ok(());
    }
    let block = item(fields);
    let role =
        if matches!(block.kind, BlockKind::ToolResult(_)) { Role::Tool } else { Role::Assistant };
    match messages.last_mut() {
        // Parallel tool calls are separate items here, but one message in the other protocols.
        Some(last) if role == Role::Assistant && last.role == role => last.blocks.push(block),
        _ => messages.push(Message::new(role, [block])),
    }
    Ok(())
}

fn message(mut fields: Fields<'_>) -> Result<Message, DecodeError> {
    fields.notation.omits_type = fields.str("type").is_none();
    let role_name = fields.str("role");
    let role = match role_name {
        Some("system" | "developer") => Role::System,
        Some("user") => Role::User,
        Some("assistant") => Role::Assistant,
        _ => {
            return Err(DecodeError::new(
                "`role` must be `user`, `assistant`, `system` or `developer`",
            ));
        }
    };
    fields.notation.has_alternate_name = role_name == Some("developer");
    let blocks: Blocks = fields.content("content", |value| part(role, value))?;
    Ok(Message { role, name: None, blocks, extra: fields.into_extra() })
}

fn part(role: Role, value: &Value) -> Result<Block, DecodeError> {
    Ok(Fields::new(PROTOCOL, "a content part", value)?.into_block(|fields| {
        let kind = match fields.str("type")? {
            name @ ("input_text" | "output_text") => {
                fields.notation.has_alternate_name = name != text_type(role, false);
                BlockKind::Text(fields.string("text")?)
            }
            "input_image" => BlockKind::Image(ImageUrl {
                detail: fields.string("detail"),
                ..ImageUrl::new(fields.str("image_url")?)
            }),
            "input_file" => BlockKind::Document(Document {
                url: fields.string("file_data")?,
                name: fields.string("filename"),
            }),
            _ => return None,
        };
        Some(kind.into())
    }))
}

/// Decodes an item that is not a message.
pub(crate) fn decode_item(value: &Value) -> Result<Block, DecodeError> {
    Fields::new(PROTOCOL, "an item", value).map(item)
}

fn item(fields: Fields<'_>) -> Block {
    let mut block = fields.into_block(|fields| {
        let item_type = fields.str("type")?;
        let is_custom = item_type.starts_with("custom_");
        Some(match item_type {
            "function_call" | "custom_tool_call" => BlockKind::ToolUse(ToolUse {
                id: fields.string("call_id")?,
                name: fields.string("name")?,
                arguments: fields.string(if is_custom { "input" } else { "arguments" })?,
                is_custom,
            })
            .into(),
            "function_call_output" | "custom_tool_call_output" => {
                fields.notation.has_alternate_name = is_custom;
                BlockKind::ToolResult(ToolResult {
                    call_id: fields.string("call_id")?,
                    content: fields.content("output", |value| part(Role::Tool, value)).ok()?,
                    is_error: false,
                })
                .into()
            }
            // The summary stays an unknown field, because it has to be sent back in its original parts.
            "reasoning" => Block::from(BlockKind::Reasoning(String::new()))
                .signed(PROTOCOL, fields.str("encrypted_content")),
            _ => return None,
        })
    });
    block.extra.notation.is_top_level = true;
    block
}

fn tool(value: &Value) -> Option<ToolDefinition> {
    Some(Fields::new(PROTOCOL, "a tool", value).ok()?.into_tool(
        |fields| match fields.str("type")? {
            "function" => take_function(fields, "parameters").map(Into::into),
            _ => None,
        },
    ))
}
