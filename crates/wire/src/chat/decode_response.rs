//! Decodes a Chat Completions response. A stream chunk has the same format as a complete response, with
//! `delta` instead of `message`.

use std::collections::BTreeMap;

use cuecard_core::conversation::{BlockKind, Protocol};
use cuecard_core::{Stop, Usage};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::codec::ResponseDecoder;
use crate::event::{Event, Events, has_text, parse, token_count, tool_use};
use crate::fields::DecodeError;

// The protocol has no blocks, so each field of the message gets a fixed block index.
const REASONING_INDEX: usize = 0;
const TEXT_INDEX: usize = 1;
const FIRST_CALL_INDEX: usize = 2;

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    index: Option<usize>,
    #[serde(borrow)]
    message: Option<ChoiceMessage<'a>>,
    #[serde(borrow)]
    delta: Option<ChoiceMessage<'a>>,
    finish_reason: Option<String>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct ChoiceMessage<'a> {
    /// Text, or on some servers a list of parts.
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    refusal: Option<&'a RawValue>,
    #[serde(borrow)]
    reasoning_content: Option<&'a RawValue>,
    #[serde(borrow)]
    reasoning: Option<&'a RawValue>,
    /// OpenRouter's signed or encrypted reasoning.
    reasoning_details: Option<Value>,
    #[serde(borrow)]
    tool_calls: Option<Vec<Call<'a>>>,
}

#[derive(Deserialize)]
struct Part<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Call<'a> {
    index: Option<usize>,
    id: Option<String>,
    #[serde(borrow)]
    function: Option<Function<'a>>,
    #[serde(borrow)]
    custom: Option<Function<'a>>,
    /// The field in which Gemini's OpenAI-compatible endpoint sends a tool call's signature.
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    name: Option<String>,
    /// JSON text in a string, or on some servers the JSON itself.
    #[serde(borrow, alias = "input")]
    arguments: Option<&'a RawValue>,
}

#[derive(Default)]
pub(super) struct Decoder {
    /// The ID of each tool call so far, keyed by the call's index.
    call_ids: BTreeMap<usize, String>,
}

impl ResponseDecoder for Decoder {
    fn decode_body(&mut self, body: &str, events: &mut Vec<Event>) -> Result<(), DecodeError> {
        let mut events = Events::new(Protocol::Chat, body, events);
        let Body { choices, usage, error } = parse(body)?;
        events.push_error(error);
        if let Some(usage) = usage {
            events.push(Event::Usage(read_usage(&usage)));
        }
        let first = choices.into_iter().flatten().find(|choice| choice.index.unwrap_or(0) == 0);
        let Some(choice) = first else { return Ok(()) };
        events.push_error(choice.error);
        if let Some(message) = choice.delta.or(choice.message) {
            self.read_message(&mut events, message)?;
        }
        events.push_stop(choice.finish_reason, |reason| match reason {
            "stop" | "eos" | "eos_token" | "end_turn" | "stop_sequence" => Some(Stop::End),
            "tool_calls" | "function_call" => Some(Stop::ToolCalls),
            "length" | "max_tokens" | "model_length" => Some(Stop::Length),
            "content_filter" | "refusal" => Some(Stop::Refusal),
            _ => None,
        });
        Ok(())
    }

    fn decode_frame(&mut self, data: &str, events: &mut Vec<Event>) -> Result<(), DecodeError> {
        if data.trim() == "[DONE]" {
            events.push(Event::End);
            return Ok(());
        }
        self.decode_body(data, events)
    }
}

impl Decoder {
    fn read_message(
        &mut self,
        events: &mut Events<'_>,
        message: ChoiceMessage<'_>,
    ) -> Result<(), DecodeError> {
        // A server that is migrating between the two field names sends both, so use only the first.
        let has_content_field =
            events.push_text(REASONING_INDEX, message.reasoning_content, BlockKind::Reasoning)?;
        if !has_content_field && has_text(message.reasoning) {
            let mut delta =
                events.delta(REASONING_INDEX, message.reasoning, BlockKind::Reasoning)?;
            delta.fragment.extra.notation.has_alternate_name = true;
            events.push(Event::Delta(delta));
        }
        let has_details = |details: &Value| details.get(0).is_some();
        events.push_field("reasoning_details", message.reasoning_details.filter(has_details));
        match message.content {
            Some(parts) if parts.get().starts_with('[') => {
                for part in parse::<Vec<Part<'_>>>(parts.get())? {
                    events.push_text(TEXT_INDEX, part.text, BlockKind::Text)?;
                }
            }
            text => drop(events.push_text(TEXT_INDEX, text, BlockKind::Text)?),
        }
        if events.push_text(TEXT_INDEX, message.refusal, BlockKind::Text)? {
            events.push(Event::Declined);
        }
        for call in message.tool_calls.into_iter().flatten() {
            self.read_call(events, call)?;
        }
        Ok(())
    }

    fn read_call(&mut self, events: &mut Events<'_>, call: Call<'_>) -> Result<(), DecodeError> {
        let is_custom = call.function.is_none() && call.custom.is_some();
        let Function { name, arguments } = call.function.or(call.custom).unwrap_or_default();
        let id = call.id.filter(|id| !id.is_empty());
        let index = self.call_index(call.index, id.as_deref(), name.as_deref());
        let known_id = self.call_ids.entry(index).or_default();
        if known_id.is_empty() {
            *known_id = id.clone().unwrap_or_default();
        }
        let mut delta =
            events.delta(FIRST_CALL_INDEX.saturating_add(index), arguments, tool_use(id, name))?;
        if let BlockKind::ToolUse(fragment) = &mut delta.fragment.kind {
            fragment.is_custom = is_custom;
        }
        if let Some(extra_content) = call.extra_content {
            delta.fragment.extra.insert("extra_content", extra_content);
        }
        events.push(Event::Delta(delta));
        Ok(())
    }

    /// Returns the index of the call that a fragment belongs to. Some servers give every call the index 0,
    /// or no index, and distinguish calls only by their IDs.
    fn call_index(&self, given: Option<usize>, id: Option<&str>, name: Option<&str>) -> usize {
        let next = self.call_ids.last_key_value().map_or(0, |(last, _)| last.saturating_add(1));
        let has_name = name.is_some_and(|name| !name.is_empty());
        let has_other_id =
            |index| id.zip(self.call_ids.get(&index)).is_some_and(|(id, known)| id != known);
        match given {
            Some(index) if !(has_name && has_other_id(index)) => index,
            None if name.is_none() => next.saturating_sub(1),
            _ => next,
        }
    }
}

fn read_usage(usage: &Value) -> Usage {
    let details = &usage["prompt_tokens_details"];
    let prompt_tokens = token_count(&usage["prompt_tokens"]);
    let mut completion_tokens = token_count(&usage["completion_tokens"]);
    let reasoning_tokens = token_count(&usage["completion_tokens_details"]["reasoning_tokens"]);
    // xAI leaves reasoning out of `completion_tokens`, which shows in the total.
    if token_count(&usage["total_tokens"]) == prompt_tokens + completion_tokens + reasoning_tokens {
        completion_tokens += reasoning_tokens;
    }
    Usage {
        prompt_tokens,
        completion_tokens,
        // DeepSeek reports cached tokens as `prompt_cache_hit_tokens`.
        cached_tokens: token_count(&details["cached_tokens"])
            .max(token_count(&usage["prompt_cache_hit_tokens"])),
        cache_write_tokens: token_count(&details["cache_write_tokens"]),
        reasoning_tokens,
        ..Usage::default()
    }
}
