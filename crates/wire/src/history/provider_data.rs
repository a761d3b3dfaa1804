//! The format of a message's `provider_data`.
//!
//! - `anthropic` lists the message's blocks in order. A thinking block is given in full, and any other block
//!   by its type, `"text"` or `"tool_use"`.
//! - `responses` does the same for OpenAI's Responses API, with each encrypted reasoning item in full. It ends with
//!   `{"phase": …}` if the message has a phase.
//! - `gemini` lists signatures. Each is `{"signature": …}` for the text, and also has `"call": INDEX` for a
//!   tool call or `"thought": TEXT` for a thought.
//! - Any other key is a field of a Chat Completions message, such as DeepSeek's `reasoning_content`.

use cuecard_core::Role;
use cuecard_core::conversation::{Block, BlockKind, Blocks, Message, Protocol};
use serde_json::{Map, Value, json};

use crate::encoder::Encoder;
use crate::{anthropic, chat, responses};

/// The name of the field.
pub const PROVIDER_DATA: &str = "provider_data";

const ANTHROPIC_KEY: &str = "anthropic";
const GEMINI_KEY: &str = "gemini";
const RESPONSES_KEY: &str = "responses";
const PHASE: &str = "phase";

/// Adds to `message` the parts of its provider `data` that `protocol` accepts. Returns the keys of the other
/// parts, since providers reject each other's data.
pub fn replay(message: &mut Message, data: Map<String, Value>, protocol: Protocol) -> Vec<String> {
    let mut unsent = Vec::new();
    for (key, value) in data {
        let entries = if message.role == Role::Assistant { value.as_array() } else { None };
        match (key.as_str(), protocol, entries) {
            (ANTHROPIC_KEY, Protocol::Anthropic, Some(entries)) => {
                interleave(message, entries, |entry| {
                    is_thinking_type(&entry["type"]).then(|| anthropic::decode_block(entry).ok())?
                });
            }
            (RESPONSES_KEY, Protocol::Responses, Some(entries)) => {
                replay_responses(message, entries);
            }
            (GEMINI_KEY, Protocol::Gemini, Some(entries)) => replay_gemini(message, entries),
            (ANTHROPIC_KEY | GEMINI_KEY | RESPONSES_KEY, ..) => unsent.push(key),
            (_, Protocol::Chat, _) => {
                message.extra.protocol = Some(protocol);
                message.extra.insert(key, value);
            }
            _ => unsent.push(key),
        }
    }
    unsent
}

/// Interleaves the text and tool calls of `message` with its reasoning, in their original order.
/// `decode_reasoning` must ignore other types of block, since they would bypass the guard.
fn interleave(
    message: &mut Message,
    entries: &[Value],
    decode_reasoning: fn(&Value) -> Option<Block>,
) {
    let (calls, mut texts): (Blocks, Blocks) =
        message.blocks.drain(..).partition(|block| block.as_tool_use().is_some());
    let mut calls = calls.into_iter();
    for entry in entries {
        match entry.as_str() {
            Some("text") => message.blocks.append(&mut texts),
            Some("tool_use") => message.blocks.extend(calls.next()),
            _ => message.blocks.extend(decode_reasoning(entry)),
        }
    }
    message.blocks.extend(texts.into_iter().chain(calls));
}

fn replay_responses(message: &mut Message, entries: &[Value]) {
    interleave(message, entries, |entry| {
        (entry["type"] == "reasoning").then(|| responses::decode_item(entry).ok())?
    });
    if let Some(phase) = entries.last().and_then(|entry| entry.get(PHASE))
        && message.texts().next().is_some()
    {
        message.extra = Protocol::Responses.into();
        message.extra.insert(PHASE, phase.clone());
    }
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
    let anthropic_layout = layout(message, anthropic_entry);
    let mut responses_layout = layout(message, responses_entry);
    if message.extra.is_from(Protocol::Responses) {
        responses_layout.extend(message.extra.get(PHASE).map(|phase| json!({PHASE: phase})));
    }
    for (key, layout) in [(ANTHROPIC_KEY, anthropic_layout), (RESPONSES_KEY, responses_layout)] {
        if layout.iter().any(Value::is_object) {
            data.insert(key.into(), layout.into());
        }
    }
    let signatures = gemini_entries(message);
    if !signatures.is_empty() {
        data.insert(GEMINI_KEY.into(), signatures.into());
    }
    data
}

/// Lists the blocks of `message`: text and tool calls by their type, and reasoning as `encode_reasoning` gives it.
fn layout(message: &Message, encode_reasoning: fn(&Block) -> Option<Value>) -> Vec<Value> {
    let entry = |block: &Block| match block.kind {
        BlockKind::Text(_) => Some("text".into()),
        BlockKind::ToolUse(_) => Some("tool_use".into()),
        _ => encode_reasoning(block),
    };
    message.blocks.iter().filter_map(entry).collect()
}

/// Encodes encrypted reasoning. Without that, an item only refers to a stored response, and cuecard stores none.
fn responses_entry(block: &Block) -> Option<Value> {
    block.signature_for(Protocol::Responses)?;
    Some(json!(responses::reasoning_item(block)))
}

fn anthropic_entry(block: &Block) -> Option<Value> {
    let is_thinking = matches!(block.kind, BlockKind::Reasoning(_))
        || block.extra.get("type").is_some_and(is_thinking_type);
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
