//! The format of a message's `provider_data`.
//!
//! - `anthropic` lists the message's blocks in order. A thinking block is given in full, and any other block
//!   by its type, `"text"` or `"tool_use"`.
//! - `gemini` lists signatures. Each is `{"signature": …}` for the text, and also has `"call": INDEX` for a
//!   tool call or `"thought": TEXT` for a thought.
//! - Any other key is a field of a Chat Completions message, such as DeepSeek's `reasoning_content`.

use cuecard_core::Role;
use cuecard_core::conversation::{Block, BlockKind, Blocks, Message, Protocol};
use serde_json::{Map, Value, json};

use crate::encoder::Encoder;
use crate::{anthropic, chat};

/// The name of the field.
pub const PROVIDER_DATA: &str = "provider_data";

const ANTHROPIC_KEY: &str = "anthropic";
const GEMINI_KEY: &str = "gemini";

/// Adds to `message` the parts of its provider `data` that `protocol` accepts. Returns the keys of the other
/// parts, since providers reject each other's data.
pub fn replay(message: &mut Message, data: Map<String, Value>, protocol: Protocol) -> Vec<String> {
    let mut unsent = Vec::new();
    for (key, value) in data {
        let entries = if message.role == Role::Assistant { value.as_array() } else { None };
        match (key.as_str(), protocol, entries) {
            (ANTHROPIC_KEY, Protocol::Anthropic, Some(entries)) => {
                replay_anthropic(message, entries);
            }
            (GEMINI_KEY, Protocol::Gemini, Some(entries)) => replay_gemini(message, entries),
            (ANTHROPIC_KEY | GEMINI_KEY, ..) => unsent.push(key),
            (_, Protocol::Chat, _) => {
                message.extra.protocol = Some(protocol);
                message.extra.insert(key, value);
            }
            _ => unsent.push(key),
        }
    }
    unsent
}

/// Interleaves the text and tool calls of `message` with its thinking blocks, in their original order.
fn replay_anthropic(message: &mut Message, entries: &[Value]) {
    let (calls, mut texts): (Blocks, Blocks) =
        message.blocks.drain(..).partition(|block| block.as_tool_use().is_some());
    let mut calls = calls.into_iter();
    for entry in entries {
        match entry.as_str() {
            Some("text") => message.blocks.append(&mut texts),
            Some("tool_use") => message.blocks.extend(calls.next()),
            // Other types of block are ignored, since they would bypass the guard.
            _ if is_thinking_type(&entry["type"]) => {
                message.blocks.extend(anthropic::decode_block(entry).ok());
            }
            _ => {}
        }
    }
    message.blocks.extend(texts.into_iter().chain(calls));
}

fn is_thinking_type(block_type: &Value) -> bool {
    block_type == "thinking" || block_type == "redacted_thinking"
}

/// Puts each signature back on the part that it arrived with.
fn replay_gemini(message: &mut Message, entries: &[Value]) {
    let mut thoughts = Vec::new();
    for entry in entries {
        let Some(signature) = entry["signature"].as_str() else { continue };
        let mut blocks = message.blocks.iter_mut();
        let signed_block = if let Some(thought) = entry["thought"].as_str() {
            thoughts.push(Block::new(
                BlockKind::Reasoning(thought.to_owned()),
                Protocol::Gemini.into(),
            ));
            thoughts.last_mut()
        } else if let Some(index) = entry["call"].as_u64() {
            blocks.filter(|block| block.as_tool_use().is_some()).nth(index as usize)
        } else {
            blocks.rfind(|block| block.as_text().is_some_and(|text| !text.is_empty()))
        };
        if let Some(block) = signed_block {
            block.sign(Protocol::Gemini, signature);
        }
    }
    message.blocks.insert_many(0, thoughts);
}

/// Returns the `provider_data` that represents the reasoning, signatures and unknown fields of `message`.
pub(super) fn collect(message: &Message) -> Map<String, Value> {
    let mut data = Map::new();
    if !message.has_provider_data() {
        return data;
    }
    if message.extra.is_from(Protocol::Chat) {
        data = message.extra.fields().cloned().unwrap_or_default();
    }
    for block in &message.blocks {
        if let BlockKind::Reasoning(text) = &block.kind
            && block.extra.is_from(Protocol::Chat)
        {
            data.insert(chat::reasoning_key(block).into(), text.as_str().into());
        }
    }
    let layout: Vec<Value> = message.blocks.iter().filter_map(anthropic_entry).collect();
    if layout.iter().any(Value::is_object) {
        data.insert(ANTHROPIC_KEY.into(), layout.into());
    }
    let signatures = gemini_entries(message);
    if !signatures.is_empty() {
        data.insert(GEMINI_KEY.into(), signatures.into());
    }
    data
}

fn anthropic_entry(block: &Block) -> Option<Value> {
    let is_thinking = match block.kind {
        BlockKind::Text(_) => return Some("text".into()),
        BlockKind::ToolUse(_) => return Some("tool_use".into()),
        BlockKind::Reasoning(_) => true,
        _ => block.extra.get("type").is_some_and(is_thinking_type),
    };
    if !is_thinking {
        return None;
    }
    anthropic::encode_block(&mut Encoder::new(Protocol::Anthropic), block)
        .map(|encoded| json!(encoded))
}

fn gemini_entries(message: &Message) -> Vec<Value> {
    let mut entries = Vec::new();
    let mut call_index = 0;
    for block in &message.blocks {
        if let Some(signature) = block.signature_for(Protocol::Gemini) {
            entries.push(match &block.kind {
                BlockKind::ToolUse(_) => json!({"call": call_index, "signature": signature}),
                BlockKind::Reasoning(thought) => {
                    json!({"thought": thought, "signature": signature})
                }
                _ => json!({"signature": signature}),
            });
        }
        call_index += usize::from(block.as_tool_use().is_some());
    }
    entries
}
