//! Decodes a `generateContent` request.

use std::collections::VecDeque;

use cuecard_core::conversation::{
    Block, BlockKind, Document, Message, Protocol, Request, ToolDefinition, ToolResult, ToolUse,
};
use cuecard_core::{ImageUrl, Role};
use serde_json::Value;

use crate::content::{data_url, object_text, take_function};
use crate::fields::{DecodeError, Fields, for_each_item};
use crate::turns;

const PROTOCOL: Protocol = Protocol::Gemini;

pub(super) fn request(body: &Value) -> Result<Request, DecodeError> {
    let mut fields = Fields::new(PROTOCOL, "the request", body)?;
    let mut messages = Vec::new();
    if let Some(instruction) =
        fields.take("systemInstruction", |value| value.is_object().then_some(value))
    {
        let mut instruction = Fields::new(PROTOCOL, "`systemInstruction`", instruction)?;
        instruction.notation.is_top_level = true;
        add_turn(Role::System, instruction, &mut messages)?;
    }
    let contents =
        fields.list("contents").ok_or_else(|| DecodeError::new("`contents` must be a list"))?;
    for_each_item("contents", contents, |content| {
        let mut turn = Fields::new(PROTOCOL, "a turn", content)?;
        let role = turn.take("role", |role| match role.as_str()? {
            "user" => Some(Role::User),
            "model" => Some(Role::Assistant),
            _ => None,
        });
        turn.notation.omits_type = role.is_none();
        add_turn(role.unwrap_or(Role::User), turn, &mut messages)
    })?;
    assign_call_ids(&mut messages);
    let tools = fields.take("tools", function_declarations).unwrap_or_default();
    Ok(Request { model: String::new(), messages, tools, parameters: fields.into_parameters() })
}

fn add_turn(
    role: Role,
    mut fields: Fields<'_>,
    messages: &mut Vec<Message>,
) -> Result<(), DecodeError> {
    let parts = fields.list("parts").ok_or_else(|| DecodeError::new("`parts` must be a list"))?;
    let blocks = parts.iter().map(part).collect::<Result<_, _>>()?;
    turns::split(role, blocks, fields.into_extra(), messages);
    Ok(())
}

fn part(value: &Value) -> Result<Block, DecodeError> {
    Ok(Fields::new(PROTOCOL, "a part", value)?.into_block(|fields| {
        let kind = match fields.string("text") {
            Some(text) if fields.flag("thought") => BlockKind::Reasoning(text),
            Some(text) => BlockKind::Text(text),
            None => fields
                .nested("inlineData", inline_data)
                .or_else(|| fields.nested("functionCall", function_call))
                .or_else(|| fields.nested("functionResponse", function_response))?,
        };
        Some(Block::from(kind).signed(PROTOCOL, fields.str("thoughtSignature")))
    }))
}

fn inline_data(fields: &mut Fields<'_>) -> Option<BlockKind> {
    let media_type = fields.str("mimeType")?;
    let url = data_url(media_type, fields.str("data")?)?;
    Some(if media_type.starts_with("image/") {
        BlockKind::Image(ImageUrl::new(url))
    } else {
        BlockKind::Document(Document { url, name: None })
    })
}

fn take_id(fields: &mut Fields<'_>) -> String {
    let id = fields.string("id");
    fields.notation.omits_id = id.is_none();
    id.unwrap_or_default()
}

fn function_call(fields: &mut Fields<'_>) -> Option<BlockKind> {
    let arguments = fields.take("args", object_text);
    fields.notation.omits_content = arguments.is_none();
    Some(BlockKind::ToolUse(ToolUse {
        id: take_id(fields),
        name: fields.string("name")?,
        arguments: arguments.unwrap_or_else(|| "{}".to_owned()),
        is_custom: false,
    }))
}

/// Decodes a tool result. Its `name` stays an unknown field, since other protocols identify the call by ID alone.
fn function_response(fields: &mut Fields<'_>) -> Option<BlockKind> {
    let response = fields.take("response", |response| response.is_object().then_some(response))?;
    let has_one_field = response.as_object().is_some_and(|object| object.len() == 1);
    let text = match response["output"].as_str() {
        Some(output) if has_one_field => output.to_owned(),
        _ => {
            fields.notation.is_structured = true;
            response.to_string()
        }
    };
    let content = vec![Block::text(text)];
    Some(BlockKind::ToolResult(ToolResult { call_id: take_id(fields), content, is_error: false }))
}

/// Gives an ID to each tool call and result that has none. Gemini pairs those by position.
fn assign_call_ids(messages: &mut [Message]) {
    let mut unanswered = VecDeque::new();
    let blocks = messages.iter_mut().flat_map(|message| &mut message.blocks);
    for (number, block) in blocks.filter(|block| block.extra.notation.omits_id).enumerate() {
        match &mut block.kind {
            BlockKind::ToolUse(call) => {
                call.id = format!("call_{number}");
                unanswered.push_back(call.id.clone());
            }
            BlockKind::ToolResult(result) => {
                result.call_id = unanswered.pop_front().unwrap_or_default();
            }
            _ => {}
        }
    }
}

/// Decodes `tools` if it is a single list of functions. Any other value stays among the parameters.
fn function_declarations(tools: &Value) -> Option<Vec<ToolDefinition>> {
    let [group] = tools.as_array()?.as_slice() else { return None };
    let mut group = Fields::new(PROTOCOL, "a tool", group).ok()?;
    let functions = group.items("functionDeclarations", |declaration| {
        let fields = Fields::new(PROTOCOL, "a function", declaration).ok()?;
        Some(
            fields
                .into_tool(|fields| take_function(fields, "parametersJsonSchema").map(Into::into)),
        )
    });
    (!functions.is_empty() && group.into_extra().fields().is_none()).then_some(functions)
}
