//! Reads the items of a history that come from Anthropic's SDK, or from OpenAI's Responses API.

use cuecard_core::conversation::{BlockKind, Message, Protocol};
use cuecard_core::{Content, Role};
use serde_json::{Value, json};

use super::{from_chat_message, to_chat_message};
use crate::decode_request;

/// Returns the protocol that `item` is written in. Plain text looks the same in all, and counts as Chat Completions.
pub fn protocol_of(item: &Value) -> Protocol {
    let blocks = || item["content"].as_array().into_iter().flatten();
    let has_block =
        |types: &[&str]| blocks().any(|block| types.iter().any(|kind| block["type"] == *kind));
    let is_responses_item =
        item["type"].as_str().is_some_and(|kind| kind == "reasoning" || kind.contains("_call"))
            && item.get("role").is_none();
    if item.get("stop_reason").is_some()
        || has_block(&["tool_use", "tool_result", "thinking", "redacted_thinking"])
        || blocks().any(|block| block["type"] == "image" && block["source"].is_object())
    {
        Protocol::Anthropic
    } else if is_responses_item
        || has_block(&["input_text", "output_text"])
        || (item["type"] == "message" && has_block(&["refusal"]))
    {
        Protocol::Responses
    } else {
        Protocol::Chat
    }
}

/// Converts consecutive `items` of Anthropic's or the Responses protocol to the messages of a history.
pub fn decode_items(protocol: Protocol, items: &[Value]) -> Result<Vec<Message>, String> {
    let body = if protocol == Protocol::Anthropic {
        // The SDK's `Message` also has the fields of a response, such as `usage`.
        let turn = |item: &Value| json!({"role": item["role"], "content": without_nulls(&item["content"])});
        json!({"model": "", "messages": Vec::from_iter(items.iter().map(turn))})
    } else {
        json!({"model": "", "input": Vec::from_iter(items.iter().map(without_nulls))})
    };
    let request = decode_request(protocol, &body).map_err(|error| error.to_string())?;
    let convert = |message: &Message| {
        let is_text_or_image =
            |kind: &BlockKind| matches!(kind, BlockKind::Text(_) | BlockKind::Image(_));
        // An assistant's other blocks are kept in `provider_data`, but anyone else's would be lost.
        if message.role != Role::Assistant
            && !message.content().all(|block| is_text_or_image(&block.kind))
        {
            return Err(
                "a history can hold only text, images, tool calls and their results".to_owned()
            );
        }
        let mut converted = to_chat_message(message);
        if converted.tool_calls.is_empty() {
            converted.content.get_or_insert(Content::Text(String::new()));
        }
        Ok(from_chat_message(converted))
    };
    // Anthropic may end a turn without any content.
    request.messages.iter().filter(|message| !message.blocks.is_empty()).map(convert).collect()
}

/// Removes the fields that an SDK object does not set. A tool call's `input` is data, and keeps its nulls.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(fields) => {
            let present = fields.iter().filter(|(_, field)| !field.is_null());
            present
                .map(|(key, field)| {
                    (key.clone(), if key == "input" { field.clone() } else { without_nulls(field) })
                })
                .collect()
        }
        other => other.clone(),
    }
}
