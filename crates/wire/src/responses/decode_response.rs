//! Decodes a Responses response. A stream adds each output item, sends deltas for it, and then repeats it whole.

use std::collections::BTreeSet;

use cuecard_core::conversation::{BlockKind, Protocol};
use cuecard_core::{Stop, Usage};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::decode_request;
use crate::codec::ResponseDecoder;
use crate::event::{Delta, Event, Events, parse, token_count, tool_use};
use crate::fields::DecodeError;

const PROTOCOL: Protocol = Protocol::Responses;

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    output: Option<Vec<&'a RawValue>>,
    status: Option<String>,
    incomplete_details: Option<Value>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Item<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    call_id: Option<String>,
    name: Option<String>,
    /// Whether a message is commentary or the final answer. The model expects it back.
    phase: Option<Value>,
    #[serde(borrow, alias = "input")]
    arguments: Option<&'a RawValue>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    summary: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Part<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    #[serde(borrow)]
    refusal: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct StreamEvent<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(default)]
    output_index: usize,
    #[serde(borrow, alias = "response", alias = "item", alias = "delta")]
    payload: Option<&'a RawValue>,
}

#[derive(Default)]
pub(super) struct Decoder {
    /// The output items whose text has been decoded, so that a repetition of the item adds nothing.
    items_with_text: BTreeSet<usize>,
    /// The output items that are complete.
    finished_items: BTreeSet<usize>,
}

impl ResponseDecoder for Decoder {
    fn decode_body(&mut self, body: &str, events: &mut Vec<Event>) -> Result<(), DecodeError> {
        self.read_response(&mut Events::new(PROTOCOL, body, events), body)
    }

    fn decode_frame(&mut self, data: &str, events: &mut Vec<Event>) -> Result<(), DecodeError> {
        let mut events = Events::new(PROTOCOL, data, events);
        let StreamEvent { kind, output_index: index, payload } = parse(data)?;
        let json = payload.map_or("", RawValue::get);
        match kind.strip_prefix("response.").unwrap_or(kind) {
            "error" => events.push_error(Some(parse(data)?)),
            "output_item.added" => {
                let item: Item<'_> = parse(json)?;
                if is_call(item.kind) {
                    read_call(&mut events, index, Item { arguments: None, ..item })?;
                }
            }
            "output_item.done" => self.finish_item(&mut events, index, json)?,
            "completed" | "incomplete" | "failed" => {
                self.read_response(&mut events, json)?;
                events.push(Event::End);
            }
            other => self.read_delta(&mut events, other, index, payload)?,
        }
        Ok(())
    }
}

impl Decoder {
    fn read_response(&mut self, events: &mut Events<'_>, json: &str) -> Result<(), DecodeError> {
        let Body { output, status, incomplete_details, usage, error } = parse(json)?;
        events.push_error(error);
        for (index, item) in output.into_iter().flatten().enumerate() {
            self.finish_item(events, index, item.get())?;
        }
        if let Some(usage) = usage {
            events.push(Event::Usage(read_usage(&usage)));
        }
        let incomplete_reason =
            incomplete_details.and_then(|details| details["reason"].as_str().map(str::to_owned));
        events.push_stop(incomplete_reason.or(status), |reason| match reason {
            "completed" => Some(Stop::End),
            "max_output_tokens" => Some(Stop::Length),
            "content_filter" => Some(Stop::Refusal),
            _ => None,
        });
        Ok(())
    }

    fn read_delta(
        &mut self,
        events: &mut Events<'_>,
        kind: &str,
        index: usize,
        text: Option<&RawValue>,
    ) -> Result<(), DecodeError> {
        let mut delta = match kind {
            "output_text.delta" | "refusal.delta" => events.delta(index, text, BlockKind::Text)?,
            "reasoning_summary_text.delta" | "reasoning_text.delta" => {
                events.delta(index, text, BlockKind::Reasoning)?
            }
            "function_call_arguments.delta" | "custom_tool_call_input.delta" => {
                events.delta(index, text, tool_use(None, None))?
            }
            _ => return Ok(()),
        };
        set_custom(&mut delta, kind);
        self.items_with_text.insert(index);
        events.push(Event::Delta(delta));
        if kind == "refusal.delta" {
            events.push(Event::Declined);
        }
        Ok(())
    }

    /// Reads a complete item, except for any text that earlier deltas have already given.
    fn finish_item(
        &mut self,
        events: &mut Events<'_>,
        index: usize,
        json: &str,
    ) -> Result<(), DecodeError> {
        if !self.finished_items.insert(index) {
            return Ok(());
        }
        let item: Item<'_> = parse(json)?;
        let is_new = self.items_with_text.insert(index);
        if is_call(item.kind) {
            return if is_new { read_call(events, index, item) } else { Ok(()) };
        }
        events.push_field("phase", item.phase);
        if is_new && matches!(item.kind, "message" | "reasoning") {
            let kind = if item.kind == "message" { BlockKind::Text } else { BlockKind::Reasoning };
            for parts in [item.summary, item.content].into_iter().flatten() {
                for part in parse::<Vec<Part<'_>>>(parts.get())? {
                    events.push_text(index, part.text, kind)?;
                    if events.push_text(index, part.refusal, kind)? {
                        events.push(Event::Declined);
                    }
                }
            }
        }
        if item.kind != "message" {
            // Only the complete item has all of the encrypted reasoning.
            let block = decode_request::decode_item(&parse(json)?)?;
            events.push(Event::Delta(Delta::new(index, block)));
        }
        Ok(())
    }
}

fn is_call(item_type: &str) -> bool {
    matches!(item_type, "function_call" | "custom_tool_call")
}

fn read_call(events: &mut Events<'_>, index: usize, item: Item<'_>) -> Result<(), DecodeError> {
    let mut delta = events.delta(index, item.arguments, tool_use(item.call_id, item.name))?;
    set_custom(&mut delta, item.kind);
    events.push(Event::Delta(delta));
    Ok(())
}

/// Marks a fragment of a tool call as custom, if the type of its item or event says so.
fn set_custom(delta: &mut Delta, type_name: &str) {
    if let BlockKind::ToolUse(call) = &mut delta.fragment.kind {
        call.is_custom = type_name.starts_with("custom_");
    }
}

fn read_usage(usage: &Value) -> Usage {
    let details = &usage["input_tokens_details"];
    Usage {
        prompt_tokens: token_count(&usage["input_tokens"]),
        completion_tokens: token_count(&usage["output_tokens"]),
        cached_tokens: token_count(&details["cached_tokens"]),
        cache_write_tokens: token_count(&details["cache_write_tokens"]),
        reasoning_tokens: token_count(&usage["output_tokens_details"]["reasoning_tokens"]),
        ..Usage::default()
    }
}
