//! Anthropic's Messages. A stream opens each block of the reply, and then adds to it.

use cuecard_core::{Api, Stop};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::{Assembly, append, parse, tokens};
use crate::Failure;

/// One block of a reply.
pub(super) enum Slot {
    Text,
    /// With its `input`, which stands unless fragments follow.
    Call(String),
    /// Signed, and so kept whole.
    Thinking(Map<String, Value>),
}

/// A message, or the `delta` of one.
#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    content: Option<Vec<&'a RawValue>>,
    stop_reason: Option<String>,
    usage: Option<Value>,
    error: Option<Value>,
}

/// A block, or the `delta` of one.
#[derive(Deserialize)]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    text: Option<String>,
    id: Option<String>,
    name: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    partial_json: Option<String>,
    thinking: Option<String>,
    signature: Option<String>,
}

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(default)]
    index: usize,
    #[serde(borrow, alias = "message", alias = "content_block", alias = "delta")]
    payload: Option<&'a RawValue>,
    usage: Option<Value>,
    error: Option<Value>,
}

pub(super) fn read_body(reply: &mut Assembly, json: &str) -> Result<(), Failure> {
    let Body { content, stop_reason, usage, error } = parse(json)?;
    reply.check(error.as_ref())?;
    for (index, block) in content.into_iter().flatten().enumerate() {
        open(reply, index, block.get())?;
    }
    read_usage(reply, usage);
    reply.stop_for(stop_reason.as_deref(), |reason| match reason {
        "end_turn" | "stop_sequence" => Some(Stop::End),
        // The checks of the reply find what is wrong with it, and can ask for a repair.
        "schema_enforcement_failed" => Some(Stop::End),
        "tool_use" => Some(Stop::ToolCalls),
        "max_tokens" | "model_context_window_exceeded" => Some(Stop::Length),
        "refusal" => Some(Stop::Refusal),
        _ => None,
    });
    Ok(())
}

pub(super) fn read_event(reply: &mut Assembly, json: &str) -> Result<(), Failure> {
    let Event { kind, index, payload, usage, error } = parse(json)?;
    reply.check(error.as_ref())?;
    match (kind, payload.map(RawValue::get)) {
        ("message_start" | "message_delta", Some(body)) => read_body(reply, body)?,
        ("content_block_start", Some(block)) => open(reply, index, block)?,
        ("content_block_delta", Some(delta)) => extend(reply, index, &parse(delta)?),
        ("message_stop", _) => reply.is_closed = true,
        _ => {}
    }
    read_usage(reply, usage);
    Ok(())
}

fn open(reply: &mut Assembly, index: usize, json: &str) -> Result<(), Failure> {
    let block: Block<'_> = parse(json)?;
    let slot = match block.kind {
        "text" => {
            reply.say(block.text.as_deref().unwrap_or_default());
            Slot::Text
        }
        "tool_use" => {
            reply.call(index, [block.id.as_deref(), block.name.as_deref()], "");
            Slot::Call(block.input.map_or("", RawValue::get).to_owned())
        }
        "thinking" | "redacted_thinking" => Slot::Thinking(parse(json)?),
        _ => return Ok(()),
    };
    reply.blocks.insert(index, slot);
    Ok(())
}

fn extend(reply: &mut Assembly, index: usize, delta: &Block<'_>) {
    reply.say(delta.text.as_deref().unwrap_or_default());
    match reply.blocks.get_mut(&index) {
        Some(Slot::Call(_)) => {
            reply.call(index, [None, None], delta.partial_json.as_deref().unwrap_or_default());
        }
        Some(Slot::Thinking(block)) => {
            for (key, more) in [("thinking", &delta.thinking), ("signature", &delta.signature)] {
                if let Some(more) = more {
                    reply.size += more.len();
                    append(block.entry(key).or_insert(Value::Null), more);
                }
            }
        }
        Some(Slot::Text) | None => {}
    }
}

/// Each figure is a running total, and an event leaves out those that it does not change.
fn read_usage(reply: &mut Assembly, usage: Option<Value>) {
    let (Some(said), own) = (usage, &mut reply.usage) else { return };
    let mut fresh = own.prompt_tokens - own.cached_tokens - own.cache_write_tokens;
    for (total, figure) in [
        (&mut fresh, &said["input_tokens"]),
        (&mut own.cached_tokens, &said["cache_read_input_tokens"]),
        (&mut own.cache_write_tokens, &said["cache_creation_input_tokens"]),
        (&mut own.cache_write_1h_tokens, &said["cache_creation"]["ephemeral_1h_input_tokens"]),
        (&mut own.completion_tokens, &said["output_tokens"]),
        (&mut own.reasoning_tokens, &said["output_tokens_details"]["thinking_tokens"]),
    ] {
        *total = tokens(figure).max(*total);
    }
    own.prompt_tokens = fresh + own.cached_tokens + own.cache_write_tokens;
}

/// Keeps the thinking blocks for the next request, with a word in the place of each other block.
pub(super) fn keep_blocks(reply: &mut Assembly) {
    let mut layout = Vec::new();
    for (index, slot) in std::mem::take(&mut reply.blocks) {
        layout.push(match slot {
            Slot::Text => "text".into(),
            Slot::Thinking(block) => Value::Object(block),
            Slot::Call(input) => {
                let call = reply.call(index, [None, None], "");
                if call.function.arguments.is_empty() {
                    call.function.arguments = input;
                }
                "tool_use".into()
            }
        });
    }
    if layout.iter().any(Value::is_object) {
        reply.replay.extend(Api::Anthropic.replay_key().map(|key| (key.into(), layout.into())));
    }
}
