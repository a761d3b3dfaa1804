//! Encodes a Messages response, whole or as a stream.

use cuecard_core::conversation::{Block, BlockKind, Protocol, Response};
use cuecard_core::{Stop, Usage};
use serde_json::{Value, json};

use super::encode_request;
use crate::codec::{ResponseHead, StreamEncoder};
use crate::encoder::Encoder;
use crate::event::Frame;
use crate::json::{Json, Object};
use crate::sequence::Sequence;

const PROTOCOL: Protocol = Protocol::Anthropic;

pub(super) fn body<'a>(head: &'a ResponseHead, response: &'a Response) -> Json<'a> {
    let mut encoder = Encoder::new(PROTOCOL);
    let content = response.message.blocks.iter().filter_map(|block| match &block.kind {
        BlockKind::Reasoning(text) => {
            Some(thinking(text, block.signature_for(PROTOCOL).unwrap_or_default()).into())
        }
        _ => encode_request::block(&mut encoder, block),
    });
    let has_calls = response.message.tool_calls().next().is_some();
    let reason = stop_reason(response, has_calls);
    let message =
        message(head, content.collect(), Some(reason), response.usage.unwrap_or_default());
    encoder.finish(message, &response.extra)
}

fn message<'a>(
    head: &'a ResponseHead,
    content: Vec<Json<'a>>,
    stop_reason: Option<&'a str>,
    used: Usage,
) -> Object<'a> {
    Object::of_type("message")
        .with("id", &head.id)
        .with("role", "assistant")
        .with("model", &head.model)
        .with("content", content)
        .with("stop_reason", stop_reason)
        .with("stop_sequence", Value::Null)
        .with("usage", usage(used))
}

fn thinking<'a>(text: &'a str, signature: &'a str) -> Object<'a> {
    Object::of_type("thinking").with("thinking", text).with("signature", signature)
}

fn stop_reason(response: &Response, has_calls: bool) -> &'static str {
    match response.stop {
        Some(Stop::Length) => "max_tokens",
        Some(Stop::Declined | Stop::Refusal) => "refusal",
        _ if has_calls => "tool_use",
        _ => "end_turn",
    }
}

fn usage(usage: Usage) -> Value {
    json!({
        "input_tokens": usage.prompt_tokens.saturating_sub(usage.cached_tokens + usage.cache_write_tokens),
        "cache_read_input_tokens": usage.cached_tokens,
        "cache_creation_input_tokens": usage.cache_write_tokens,
        "output_tokens": usage.completion_tokens,
    })
}

pub(super) struct Stream {
    head: ResponseHead,
    sequence: Sequence,
    has_started: bool,
}

impl Stream {
    pub(super) fn new(head: ResponseHead) -> Self {
        Self { head, sequence: Sequence::default(), has_started: false }
    }

    fn start(&mut self, frames: &mut Vec<Frame>) {
        if !self.has_started {
            self.has_started = true;
            let empty = message(&self.head, Vec::new(), None, Usage::default());
            frames.push(frame("message_start", |event| event.with("message", empty)));
        }
    }
}

/// Builds an event. Anthropic's SDKs skip an event unless its name repeats its type.
fn frame<'a>(name: &'static str, add_fields: impl FnOnce(Object<'a>) -> Object<'a>) -> Frame {
    Frame::new(Some(name), add_fields(Object::of_type(name)))
}

fn block_stop(position: usize) -> Frame {
    frame("content_block_stop", |event| event.with("index", position))
}

impl StreamEncoder for Stream {
    fn encode_delta(&mut self, index: usize, fragment: &Block, frames: &mut Vec<Frame>) {
        let (empty_block, delta_type, key, text) = match &fragment.kind {
            BlockKind::Text(text) => {
                (Object::of_type("text").with("text", ""), "text_delta", "text", text)
            }
            BlockKind::Reasoning(text) => (thinking("", ""), "thinking_delta", "thinking", text),
            BlockKind::ToolUse(call) => {
                let block =
                    Object::of_type("tool_use").with("id", &call.id).with("name", &call.name);
                (
                    block.with("input", Object::new()),
                    "input_json_delta",
                    "partial_json",
                    &call.arguments,
                )
            }
            _ => return,
        };
        self.start(frames);
        let step = self.sequence.push(index, fragment);
        frames.extend(step.ended.into_iter().map(block_stop));
        let block_event = |name, key, payload: Object<'_>| {
            frame(name, |event| event.with("index", step.position).with(key, payload))
        };
        if step.is_first {
            frames.push(block_event("content_block_start", "content_block", empty_block));
        }
        if !text.is_empty() {
            frames.push(block_event(
                "content_block_delta",
                "delta",
                Object::of_type(delta_type).with(key, text),
            ));
        }
        if let Some(signature) = fragment.signature_for(PROTOCOL).filter(|data| !data.is_empty()) {
            let delta = Object::of_type("signature_delta").with("signature", signature);
            frames.push(block_event("content_block_delta", "delta", delta));
        }
    }

    fn finish(&mut self, response: &Response, frames: &mut Vec<Frame>) {
        self.start(frames);
        frames.extend(self.sequence.finish().into_iter().map(block_stop));
        let has_calls = self.sequence.blocks.iter().any(|block| block.as_tool_use().is_some());
        let delta = json!({"stop_reason": stop_reason(response, has_calls), "stop_sequence": null});
        let used = usage(response.usage.unwrap_or_default());
        frames.push(frame("message_delta", |event| event.with("delta", delta).with("usage", used)));
        frames.push(frame("message_stop", |event| event));
    }
}
