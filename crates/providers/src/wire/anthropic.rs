//! Decodes Anthropic's Messages API. A stream starts each content block and then sends deltas for it.

use cuecard_core::{Api, Stop};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::{CompletionBuilder, append, parse, token_count};
use crate::Failure;

/// The state of one content block in a response.
pub(super) enum BlockState {
    Text,
    /// A tool call with its initial `input`, which is used unless argument fragments follow.
    Call(String),
    /// A thinking block. It is signed, so it must be kept intact.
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

pub(super) fn read_body(builder: &mut CompletionBuilder, json: &str) -> Result<(), Failure> {
    let Body { content, stop_reason, usage, error } = parse(json)?;
    builder.check_error(error.as_ref())?;
    for (index, block) in content.into_iter().flatten().enumerate() {
        start_block(builder, index, block.get())?;
    }
    read_usage(builder, usage);
    builder.set_stop(stop_reason.as_deref(), |reason| match reason {
        "end_turn" | "stop_sequence" => Some(Stop::End),
        // Response validation finds the schema violation, and can ask the model to repair it.
        "schema_enforcement_failed" => Some(Stop::End),
        "tool_use" => Some(Stop::ToolCalls),
        "max_tokens" | "model_context_window_exceeded" => Some(Stop::Length),
        "refusal" => Some(Stop::Refusal),
        _ => None,
    });
    Ok(())
}

pub(super) fn read_event(builder: &mut CompletionBuilder, json: &str) -> Result<(), Failure> {
    let Event { kind, index, payload, usage, error } = parse(json)?;
    builder.check_error(error.as_ref())?;
    match (kind, payload.map(RawValue::get)) {
        ("message_start" | "message_delta", Some(body)) => read_body(builder, body)?,
        ("content_block_start", Some(block)) => start_block(builder, index, block)?,
        ("content_block_delta", Some(delta)) => apply_delta(builder, index, &parse(delta)?),
        ("message_stop", _) => builder.is_closed = true,
        _ => {}
    }
    read_usage(builder, usage);
    Ok(())
}

fn start_block(builder: &mut CompletionBuilder, index: usize, json: &str) -> Result<(), Failure> {
    let block: Block<'_> = parse(json)?;
    let state = match block.kind {
        "text" => {
            builder.push_text(block.text.as_deref().unwrap_or_default());
            BlockState::Text
        }
        "tool_use" => {
            builder.update_call(index, block.id.as_deref(), block.name.as_deref(), "");
            BlockState::Call(block.input.map_or("", RawValue::get).to_owned())
        }
        "thinking" | "redacted_thinking" => BlockState::Thinking(parse(json)?),
        _ => return Ok(()),
    };
    builder.blocks.insert(index, state);
    Ok(())
}

fn apply_delta(builder: &mut CompletionBuilder, index: usize, delta: &Block<'_>) {
    builder.push_text(delta.text.as_deref().unwrap_or_default());
    match builder.blocks.get_mut(&index) {
        Some(BlockState::Call(_)) => {
            builder.update_call(
                index,
                None,
                None,
                delta.partial_json.as_deref().unwrap_or_default(),
            );
        }
        Some(BlockState::Thinking(block)) => {
            for (key, fragment) in [("thinking", &delta.thinking), ("signature", &delta.signature)]
            {
                if let Some(fragment) = fragment {
                    builder.output_size += fragment.len();
                    append(block.entry(key).or_insert(Value::Null), fragment);
                }
            }
        }
        Some(BlockState::Text) | None => {}
    }
}

/// Updates the token usage. Each count is a running total, and an event omits those that have not changed.
fn read_usage(builder: &mut CompletionBuilder, usage: Option<Value>) {
    let Some(reported) = usage else { return };
    let totals = &mut builder.usage;
    let mut uncached = totals.prompt_tokens - totals.cached_tokens - totals.cache_write_tokens;
    for (total, count) in [
        (&mut uncached, &reported["input_tokens"]),
        (&mut totals.cached_tokens, &reported["cache_read_input_tokens"]),
        (&mut totals.cache_write_tokens, &reported["cache_creation_input_tokens"]),
        (
            &mut totals.cache_write_1h_tokens,
            &reported["cache_creation"]["ephemeral_1h_input_tokens"],
        ),
        (&mut totals.completion_tokens, &reported["output_tokens"]),
        (&mut totals.reasoning_tokens, &reported["output_tokens_details"]["thinking_tokens"]),
    ] {
        *total = token_count(count).max(*total);
    }
    totals.prompt_tokens = uncached + totals.cached_tokens + totals.cache_write_tokens;
}

/// Saves the thinking blocks for the next request. Every other block is replaced by its type name, which
/// preserves the order of the blocks.
pub(super) fn finish_blocks(builder: &mut CompletionBuilder) {
    let mut layout = Vec::new();
    for (index, state) in std::mem::take(&mut builder.blocks) {
        layout.push(match state {
            BlockState::Text => "text".into(),
            BlockState::Thinking(block) => Value::Object(block),
            BlockState::Call(input) => {
                let call = builder.update_call(index, None, None, "");
                if call.function.arguments.is_empty() {
                    call.function.arguments = input;
                }
                "tool_use".into()
            }
        });
    }
    if layout.iter().any(Value::is_object)
        && let Some(key) = Api::Anthropic.provider_data_key()
    {
        builder.provider_data.insert(key.into(), layout.into());
    }
}
