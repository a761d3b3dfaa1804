//! Decodes a Messages response. A stream starts each content block and then sends deltas for it.

use std::collections::BTreeMap;

use cuecard_core::conversation::{Block, BlockKind, Protocol};
use cuecard_core::{Stop, Usage};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::decode_request;
use crate::codec::ResponseDecoder;
use crate::event::{Delta, Event, Events, has_text, parse, token_count, tool_use};
use crate::fields::DecodeError;

const PROTOCOL: Protocol = Protocol::Anthropic;

/// A message, or the `delta` of one.
#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    content: Option<Vec<&'a RawValue>>,
    stop_reason: Option<String>,
    usage: Option<Value>,
    error: Option<Value>,
}

/// A content block, or the `delta` of one.
#[derive(Deserialize)]
struct Content<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    id: Option<String>,
    name: Option<String>,
    signature: Option<String>,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    #[serde(borrow)]
    thinking: Option<&'a RawValue>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    #[serde(borrow)]
    partial_json: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct StreamEvent<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(default)]
    index: usize,
    #[serde(borrow, alias = "message", alias = "content_block", alias = "delta")]
    payload: Option<&'a RawValue>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Default)]
pub(super) struct Decoder {
    usage: Usage,
    /// The `input` that each open tool call started with. It is used only if no argument fragments follow.
    initial_inputs: BTreeMap<usize, String>,
}

impl ResponseDecoder for Decoder {
    fn decode_body(&mut self, body: &str, events: &mut Vec<Event>) -> Result<(), DecodeError> {
        self.read_message(&mut Events::new(PROTOCOL, body, events), body)
    }

    fn decode_frame(&mut self, data: &str, events: &mut Vec<Event>) -> Result<(), DecodeError> {
        let mut events = Events::new(PROTOCOL, data, events);
        let StreamEvent { kind, index, payload, usage, error } = parse(data)?;
        events.push_error(error);
        match (kind, payload.map(RawValue::get)) {
            ("message_start", Some(message)) => self.read_message(&mut events, message)?,
            ("content_block_start", Some(block)) => self.start_block(&mut events, index, block)?,
            ("content_block_delta", Some(delta)) => {
                self.read_delta(&mut events, index, parse(delta)?)?;
            }
            ("message_delta", Some(delta)) => {
                self.end_calls(&mut events);
                self.read_message(&mut events, delta)?;
            }
            ("message_stop", _) => events.push(Event::End),
            _ => {}
        }
        self.read_usage(&mut events, usage);
        Ok(())
    }
}

impl Decoder {
    fn read_message(&mut self, events: &mut Events<'_>, json: &str) -> Result<(), DecodeError> {
        let Body { content, stop_reason, usage, error } = parse(json)?;
        events.push_error(error);
        for (index, block) in content.into_iter().flatten().enumerate() {
            read_block(events, index, block.get(), parse(block.get())?)?;
        }
        self.read_usage(events, usage);
        events.push_stop(stop_reason, |reason| match reason {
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

    fn start_block(
        &mut self,
        events: &mut Events<'_>,
        index: usize,
        json: &str,
    ) -> Result<(), DecodeError> {
        let mut content: Content<'_> = parse(json)?;
        if content.kind == "tool_use" {
            let input = content.input.take().map_or("", RawValue::get);
            self.initial_inputs.insert(index, input.to_owned());
        }
        read_block(events, index, json, content)
    }

    fn read_delta(
        &mut self,
        events: &mut Events<'_>,
        index: usize,
        delta: Content<'_>,
    ) -> Result<(), DecodeError> {
        if delta.thinking.is_some() || delta.signature.is_some() {
            return read_thinking(events, index, delta);
        }
        // A server-side tool call also has argument fragments, but it is not a call for the client to make.
        if has_text(delta.partial_json)
            && let Some(initial_input) = self.initial_inputs.get_mut(&index)
        {
            initial_input.clear();
            let fragment = events.delta(index, delta.partial_json, tool_use(None, None))?;
            events.push(Event::Delta(fragment));
        }
        events.push_text(index, delta.text, BlockKind::Text).map(drop)
    }

    fn end_calls(&mut self, events: &mut Events<'_>) {
        for (index, input) in std::mem::take(&mut self.initial_inputs) {
            if !input.is_empty() {
                let fragment = Block::new(tool_use(None, None)(input), PROTOCOL.into());
                events.push(Event::Delta(Delta::new(index, fragment)));
            }
        }
    }

    /// Updates the token usage. Each count is a running total, and an event omits those that have not changed.
    fn read_usage(&mut self, events: &mut Events<'_>, usage: Option<Value>) {
        let Some(reported) = usage else { return };
        let totals = &mut self.usage;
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
        events.push(Event::Usage(*totals));
    }
}

/// Reads a whole block or the start of one. `content` is the parsed form of `json`.
fn read_block(
    events: &mut Events<'_>,
    index: usize,
    json: &str,
    content: Content<'_>,
) -> Result<(), DecodeError> {
    let delta = match content.kind {
        "text" => events.delta(index, content.text, BlockKind::Text)?,
        "tool_use" => events.delta(index, content.input, tool_use(content.id, content.name))?,
        "thinking" => return read_thinking(events, index, content),
        _ => Delta::new(index, decode_request::block(&parse(json)?)?),
    };
    events.push(Event::Delta(delta));
    Ok(())
}

fn read_thinking(
    events: &mut Events<'_>,
    index: usize,
    content: Content<'_>,
) -> Result<(), DecodeError> {
    let mut delta = events.delta(index, content.thinking, BlockKind::Reasoning)?;
    delta.fragment = delta.fragment.signed(PROTOCOL, content.signature);
    events.push(Event::Delta(delta));
    Ok(())
}
