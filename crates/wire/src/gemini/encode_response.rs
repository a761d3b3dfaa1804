//! Encodes a `generateContent` response, whole or as a stream.

use cuecard_core::conversation::{Block, BlockKind, Protocol, Response};
use cuecard_core::{Stop, Usage};
use serde_json::{Value, json};

use super::encode_request;
use crate::codec::{ResponseHead, StreamEncoder};
use crate::encoder::Encoder;
use crate::event::Frame;
use crate::json::{Json, Object};
use crate::sequence::Sequence;

const PROTOCOL: Protocol = Protocol::Gemini;

pub(super) fn body<'a>(head: &'a ResponseHead, response: &'a Response) -> Json<'a> {
    let parts = response.message.blocks.iter().filter_map(part).collect();
    envelope(head, parts, Some(response))
}

fn part(block: &Block) -> Option<Json<'_>> {
    let signature = block.signature_for(PROTOCOL);
    if let BlockKind::Reasoning(text) = &block.kind {
        let thought = Object::new().with("text", text).with("thought", true);
        return Some(thought.with_some("thoughtSignature", signature).into());
    }
    encode_request::part(&mut Encoder::new(PROTOCOL), block, signature)
}

/// Wraps `parts` in a response. The last or only one also has the stop reason and usage of `finished`.
fn envelope<'a>(
    head: &'a ResponseHead,
    parts: Vec<Json<'a>>,
    finished: Option<&'a Response>,
) -> Json<'a> {
    let finish_reason = finished.map(|response| match response.stop {
        Some(Stop::Length) => "MAX_TOKENS",
        Some(Stop::Declined | Stop::Refusal) => "SAFETY",
        _ => "STOP",
    });
    let candidate = Object::new()
        .with("content", Object::new().with("role", "model").with("parts", parts))
        .with_some("finishReason", finish_reason)
        .with("index", 0);
    let object = Object::new()
        .with("candidates", vec![candidate.into()])
        .with_some("usageMetadata", finished.and_then(|response| response.usage).map(usage))
        .with("modelVersion", &head.model)
        .with("responseId", &head.id);
    match finished {
        Some(response) => Encoder::new(PROTOCOL).finish(object, &response.extra),
        None => object.into(),
    }
}

fn usage(usage: Usage) -> Value {
    json!({
        "promptTokenCount": usage.prompt_tokens,
        "cachedContentTokenCount": usage.cached_tokens,
        "candidatesTokenCount": usage.completion_tokens.saturating_sub(usage.reasoning_tokens),
        "thoughtsTokenCount": usage.reasoning_tokens,
        "totalTokenCount": usage.prompt_tokens + usage.completion_tokens,
    })
}

pub(super) struct Stream {
    head: ResponseHead,
    /// The tool calls. Gemini sends each one whole, so they are held until the end.
    calls: Sequence,
}

impl Stream {
    pub(super) fn new(head: ResponseHead) -> Self {
        Self { head, calls: Sequence::default() }
    }
}

impl StreamEncoder for Stream {
    fn encode_delta(&mut self, index: usize, fragment: &Block, frames: &mut Vec<Frame>) {
        if fragment.as_tool_use().is_some() {
            self.calls.push(index, fragment);
        } else if let Some(part) = part(fragment) {
            frames.push(Frame::new(None, envelope(&self.head, vec![part], None)));
        }
    }

    fn finish(&mut self, response: &Response, frames: &mut Vec<Frame>) {
        let calls = self.calls.blocks.iter().filter_map(part).collect();
        frames.push(Frame::new(None, envelope(&self.head, calls, Some(response))));
    }
}
