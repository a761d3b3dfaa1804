//! Encodes a Chat Completions response, whole or as a stream.

use cuecard_core::conversation::{Block, BlockKind, Extra, Protocol, Response};
use cuecard_core::{Stop, Usage};
use serde_json::{Value, json};

use super::encode_request::{reasoning_key, tool_call};
use crate::codec::{ResponseHead, StreamEncoder};
use crate::encoder::Encoder;
use crate::event::Frame;
use crate::json::{Json, Object};

pub(super) fn body<'a>(head: &'a ResponseHead, response: &'a Response) -> Json<'a> {
    let mut encoder = Encoder::new(Protocol::Chat);
    let mut reasoning = String::new();
    let mut calls = Vec::new();
    for block in &response.message.blocks {
        match &block.kind {
            BlockKind::Reasoning(text) => reasoning += text,
            BlockKind::ToolUse(call) => {
                calls.push(tool_call(&mut encoder, Object::new(), block, call));
            }
            _ => {}
        }
    }
    let text: String = response.message.texts().collect();
    let is_declined = response.stop == Some(Stop::Declined);
    let (content, refusal) = if is_declined {
        (None, Some(text))
    } else {
        ((!text.is_empty() || calls.is_empty()).then_some(text), None)
    };
    // The `refusal` field says that the model declined. A stream has sent the text as content, so it cannot use this.
    let finish_reason =
        if is_declined { "stop" } else { finish_reason(response, !calls.is_empty()) };
    let message = Object::new()
        .with("role", "assistant")
        .with("content", content)
        .with_list("tool_calls", calls)
        .with_if(!reasoning.is_empty(), "reasoning_content", reasoning)
        .with_some("refusal", refusal);
    let message = encoder.finish(message, &response.message.extra);
    let choices = vec![choice("message", message, Some(finish_reason))];
    let completion =
        envelope(head, "chat.completion", choices).with_some("usage", response.usage.map(usage));
    encoder.finish(completion, &response.extra)
}

fn envelope<'a>(head: &'a ResponseHead, object: &'a str, choices: Vec<Json<'a>>) -> Object<'a> {
    Object::new()
        .with("id", &head.id)
        .with("object", object)
        .with("created", json!(head.created))
        .with("model", &head.model)
        .with("choices", choices)
}

fn choice<'a>(key: &'a str, message: Json<'a>, finish_reason: Option<&'a str>) -> Json<'a> {
    Object::new().with("index", 0).with(key, message).with("finish_reason", finish_reason).into()
}

fn finish_reason(response: &Response, has_calls: bool) -> &'static str {
    match response.stop {
        Some(Stop::Length) => "length",
        Some(Stop::Declined | Stop::Refusal) => "content_filter",
        _ if has_calls => "tool_calls",
        _ => "stop",
    }
}

fn usage(usage: Usage) -> Value {
    json!({
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
    })
}

pub(super) struct Stream {
    head: ResponseHead,
    encoder: Encoder,
    has_sent_role: bool,
    /// The block index of each tool call so far. A call's position in this list is its `index`.
    calls: Vec<usize>,
}

impl Stream {
    pub(super) fn new(head: ResponseHead) -> Self {
        Self {
            head,
            encoder: Encoder::new(Protocol::Chat),
            has_sent_role: false,
            calls: Vec::new(),
        }
    }

    fn send_delta(&mut self, delta: Object<'_>, extra: &Extra, frames: &mut Vec<Frame>) {
        let delta = delta.with_if(!self.has_sent_role, "role", "assistant");
        self.has_sent_role = true;
        let delta = self.encoder.finish(delta, extra);
        frames.push(Frame::new(None, chunk(&self.head, vec![choice("delta", delta, None)])));
    }
}

fn chunk<'a>(head: &'a ResponseHead, choices: Vec<Json<'a>>) -> Object<'a> {
    envelope(head, "chat.completion.chunk", choices)
}

impl StreamEncoder for Stream {
    fn encode_delta(&mut self, index: usize, fragment: &Block, frames: &mut Vec<Frame>) {
        let delta = match &fragment.kind {
            BlockKind::Text(text) => Object::new().with("content", text),
            BlockKind::Reasoning(text) if !text.is_empty() => {
                Object::new().with(reasoning_key(fragment), text)
            }
            BlockKind::ToolUse(call) => {
                let known = self.calls.iter().position(|&known| known == index);
                let numbered = Object::new().with("index", known.unwrap_or(self.calls.len()));
                let encoded = if known.is_none() {
                    self.calls.push(index);
                    tool_call(&mut self.encoder, numbered, fragment, call)
                } else if call.is_custom {
                    numbered.with("custom", Object::new().with("input", &call.arguments)).into()
                } else {
                    numbered
                        .with("function", Object::new().with("arguments", &call.arguments))
                        .into()
                };
                Object::new().with("tool_calls", vec![encoded])
            }
            _ => return,
        };
        self.send_delta(delta, &Extra::default(), frames);
    }

    fn finish(&mut self, response: &Response, frames: &mut Vec<Frame>) {
        let message_extra = &response.message.extra;
        if !self.has_sent_role || message_extra.fields().is_some() {
            self.send_delta(Object::new(), message_extra, frames);
        }
        let reason = finish_reason(response, !self.calls.is_empty());
        let last = chunk(&self.head, vec![choice("delta", Object::new().into(), Some(reason))]);
        frames.push(Frame::new(None, self.encoder.finish(last, &response.extra)));
        if self.head.include_usage
            && let Some(reported) = response.usage
        {
            frames.push(Frame::new(
                None,
                chunk(&self.head, Vec::new()).with("usage", usage(reported)),
            ));
        }
        frames.push(Frame { name: None, data: "[DONE]".to_owned() });
    }
}
