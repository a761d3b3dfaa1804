//! Reads and replaces the text of tool results.

use cuecard_core::Role;
use cuecard_core::conversation::{Block, BlockKind, Message};
use serde_json::Value;

/// Returns whether `block` is the output of one of the Responses API's own tools, such as `shell` or `apply_patch`.
fn is_built_in_output(block: &Block) -> bool {
    let kind = block.extra.get("type").and_then(Value::as_str);
    block.kind == BlockKind::Unknown && kind.is_some_and(|kind| kind.ends_with("_call_output"))
}

/// Makes each output of a built-in tool a message of its own, like any other tool result. The request still encodes
/// to the same items.
pub(super) fn separate_built_in_outputs(messages: &mut Vec<Message>) {
    for mut message in std::mem::take(messages) {
        let first_output = message.blocks.iter().position(is_built_in_output);
        let rest: Vec<Block> =
            message.blocks.drain(first_output.unwrap_or(message.blocks.len())..).collect();
        if first_output != Some(0) {
            messages.push(message);
        }
        for block in rest {
            let role = if is_built_in_output(&block) { Role::Tool } else { Role::Assistant };
            messages.push(Message::new(role, [block]));
        }
    }
}

/// Returns the texts in the `output` of a built-in tool.
fn output_texts(output: &mut Value) -> Vec<&mut String> {
    match output {
        Value::String(text) => vec![text],
        Value::Array(entries) => entries.iter_mut().flat_map(output_texts).collect(),
        Value::Object(fields) => {
            let streams =
                fields.iter_mut().filter(|(key, _)| matches!(key.as_str(), "stdout" | "stderr"));
            streams.flat_map(|(_, text)| output_texts(text)).collect()
        }
        _ => Vec::new(),
    }
}

/// Returns the text of the tool `result`, with a note if it has anything else that [`with_text`] would remove.
pub(super) fn text(result: &Message) -> String {
    let mut output = result
        .blocks
        .first()
        .and_then(|block| block.extra.get("output"))
        .cloned()
        .unwrap_or_default();
    let built_in_texts = output_texts(&mut output).into_iter().map(|text| text.as_str());
    let has_attachments =
        result.content().any(|block| block.as_text().is_none() && !is_built_in_output(block));
    let note = has_attachments.then_some("[attachments left out]");
    Vec::from_iter(result.texts().chain(built_in_texts).chain(note)).join("\n")
}

/// Returns a copy of the tool `result` that has only `text` as its content.
pub(super) fn with_text(result: &Message, mut text: String) -> Message {
    let mut result = result.clone();
    for block in &mut result.blocks {
        match &mut block.kind {
            BlockKind::ToolResult(result) => {
                let cache = result.content.iter().rev().find_map(|block| block.cache);
                result.content = vec![Block { cache, ..Block::text(std::mem::take(&mut text)) }];
            }
            BlockKind::Text(old) => *old = std::mem::take(&mut text),
            _ => {
                let mut fields = block.extra.take_fields();
                for old in fields.get_mut("output").into_iter().flat_map(output_texts) {
                    *old = std::mem::take(&mut text);
                }
                block.extra.set_fields(fields);
            }
        }
    }
    result
}
