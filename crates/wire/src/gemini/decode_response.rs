//! Decodes a `generateContent` response. Each stream event has the same format as a complete response.

use cuecard_core::conversation::{BlockKind, Protocol};
use cuecard_core::{Stop, Usage};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::codec::ResponseDecoder;
use crate::event::{Event, Events, has_text, parse, token_count, tool_use};
use crate::fields::DecodeError;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    #[serde(borrow)]
    candidates: Option<Vec<Candidate<'a>>>,
    prompt_feedback: Option<PromptFeedback>,
    usage_metadata: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PromptFeedback {
    block_reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate<'a> {
    index: Option<usize>,
    #[serde(borrow)]
    content: Option<Content<'a>>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Content<'a> {
    #[serde(borrow)]
    parts: Option<Vec<Part<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    thought: Option<bool>,
    thought_signature: Option<String>,
    #[serde(borrow)]
    function_call: Option<Call<'a>>,
}

#[derive(Deserialize)]
struct Call<'a> {
    id: Option<String>,
    name: String,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
}

/// The kinds of block that continue over several parts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Run {
    Text,
    Thought,
}

#[derive(Default)]
pub(super) struct Decoder {
    /// The index of the latest block.
    index: usize,
    /// The kind of the latest block, if the next part may continue it.
    open_run: Option<Run>,
}

impl ResponseDecoder for Decoder {
    fn decode_body(&mut self, body: &str, events: &mut Vec<Event>) -> Result<(), DecodeError> {
        let mut events = Events::new(Protocol::Gemini, body, events);
        let Body { candidates, prompt_feedback, usage_metadata, error } = parse(body)?;
        events.push_error(error);
        if let Some(usage) = usage_metadata {
            events.push(Event::Usage(read_usage(&usage)));
        }
        events.push_stop(prompt_feedback.and_then(|feedback| feedback.block_reason), |_| {
            Some(Stop::Refusal)
        });
        let first =
            candidates.into_iter().flatten().find(|candidate| candidate.index.unwrap_or(0) == 0);
        let Some(Candidate { content, finish_reason, .. }) = first else { return Ok(()) };
        for part in content.and_then(|content| content.parts).into_iter().flatten() {
            self.read_part(&mut events, part)?;
        }
        let reason = finish_reason.filter(|reason| reason != "FINISH_REASON_UNSPECIFIED");
        events.push_stop(reason, |reason| match reason {
            "STOP" => Some(Stop::End),
            "MAX_TOKENS" => Some(Stop::Length),
            "SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII"
            | "IMAGE_SAFETY" => Some(Stop::Refusal),
            _ => None,
        });
        Ok(())
    }

    fn decode_frame(&mut self, data: &str, events: &mut Vec<Event>) -> Result<(), DecodeError> {
        self.decode_body(data, events)
    }
}

impl Decoder {
    /// Reads one part. A signature ends its block, because it must be sent back on the part that it arrived with.
    fn read_part(&mut self, events: &mut Events<'_>, part: Part<'_>) -> Result<(), DecodeError> {
        let is_signed = part.thought_signature.is_some();
        let run = match part.thought {
            _ if part.function_call.is_some() => None,
            _ if !has_text(part.text) && !is_signed => return Ok(()),
            Some(true) => Some(Run::Thought),
            _ => Some(Run::Text),
        };
        // A signed thought is sent back with exactly the text that was signed, so it is a block of its own.
        let continues =
            run.is_some() && run == self.open_run && !(is_signed && run == Some(Run::Thought));
        self.index += usize::from(!continues);
        self.open_run = if is_signed { None } else { run };
        let mut delta = match (part.function_call, run) {
            (Some(Call { id, name, args }), _) => {
                events.delta(self.index, args, tool_use(id, Some(name)))?
            }
            (None, Some(Run::Thought)) => {
                events.delta(self.index, part.text, BlockKind::Reasoning)?
            }
            (None, _) => events.delta(self.index, part.text, BlockKind::Text)?,
        };
        delta.fragment = delta.fragment.signed(Protocol::Gemini, part.thought_signature);
        events.push(Event::Delta(delta));
        Ok(())
    }
}

fn read_usage(usage: &Value) -> Usage {
    let reasoning_tokens = token_count(&usage["thoughtsTokenCount"]);
    Usage {
        prompt_tokens: token_count(&usage["promptTokenCount"]),
        completion_tokens: token_count(&usage["candidatesTokenCount"]) + reasoning_tokens,
        cached_tokens: token_count(&usage["cachedContentTokenCount"]),
        reasoning_tokens,
        ..Usage::default()
    }
}
