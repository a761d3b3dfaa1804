//! Encodes a Responses response, whole or as a stream.

use cuecard_core::conversation::{Block, BlockKind, Protocol, Response};
use cuecard_core::{Stop, Usage};
use serde_json::{Value, json};

use super::encode_request::tool_call;
use crate::codec::{ResponseHead, StreamEncoder};
use crate::encoder::Encoder;
use crate::event::{Frame, text_of};
use crate::json::{Json, Object};
use crate::sequence::Sequence;

pub(super) fn body<'a>(head: &'a ResponseHead, response: &'a Response) -> Json<'a> {
    finished_response(head, &response.message.blocks, response)
}

fn envelope<'a>(head: &'a ResponseHead, status: &'a str, output: Vec<Json<'a>>) -> Object<'a> {
    Object::new()
        .with("id", &head.id)
        .with("object", "response")
        .with("created_at", json!(head.created))
        .with("status", status)
        .with("model", &head.model)
        .with("output", output)
        // The SDKs require these three, which normally repeat the request.
        .with("tools", json!([]))
        .with("tool_choice", "auto")
        .with("parallel_tool_calls", true)
}

fn incomplete_reason(response: &Response) -> Option<&'static str> {
    match response.stop {
        Some(Stop::Length) => Some("max_output_tokens"),
        Some(Stop::Declined | Stop::Refusal) => Some("content_filter"),
        _ => None,
    }
}

fn finished_response<'a>(
    head: &'a ResponseHead,
    blocks: &'a [Block],
    response: &'a Response,
) -> Json<'a> {
    let output =
        blocks.iter().enumerate().filter_map(|(position, block)| item(head, position, block, true));
    let reason = incomplete_reason(response);
    let object =
        envelope(head, if reason.is_some() { "incomplete" } else { "completed" }, output.collect())
            .with("incomplete_details", reason.map(|reason| json!({"reason": reason})))
            .with("usage", response.usage.map(usage));
    Encoder::new(Protocol::Responses).finish(object, &response.extra)
}

fn usage(usage: Usage) -> Value {
    json!({
        "input_tokens": usage.prompt_tokens,
        "input_tokens_details": {"cached_tokens": usage.cached_tokens, "cache_write_tokens": usage.cache_write_tokens},
        "output_tokens": usage.completion_tokens,
        "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
    })
}

/// The names that the items and events for one kind of block have.
struct Names {
    id_prefix: &'static str,
    delta_event: &'static str,
    done_event: &'static str,
    /// The field of the done event that has the whole text.
    text_key: &'static str,
    /// How the text is wrapped inside the item. A tool call's arguments are not wrapped.
    part: Option<PartNames>,
}

struct PartNames {
    added_event: &'static str,
    done_event: &'static str,
    index_key: &'static str,
}

const TEXT: Names = Names {
    id_prefix: "msg",
    delta_event: "response.output_text.delta",
    done_event: "response.output_text.done",
    text_key: "text",
    part: Some(PartNames {
        added_event: "response.content_part.added",
        done_event: "response.content_part.done",
        index_key: "content_index",
    }),
};

const REASONING: Names = Names {
    id_prefix: "rs",
    delta_event: "response.reasoning_summary_text.delta",
    done_event: "response.reasoning_summary_text.done",
    text_key: "text",
    part: Some(PartNames {
        added_event: "response.reasoning_summary_part.added",
        done_event: "response.reasoning_summary_part.done",
        index_key: "summary_index",
    }),
};

const FUNCTION_CALL: Names = Names {
    id_prefix: "fc",
    delta_event: "response.function_call_arguments.delta",
    done_event: "response.function_call_arguments.done",
    text_key: "arguments",
    part: None,
};

const CUSTOM_CALL: Names = Names {
    id_prefix: "ctc",
    delta_event: "response.custom_tool_call_input.delta",
    done_event: "response.custom_tool_call_input.done",
    text_key: "input",
    part: None,
};

/// Returns the names for `block`, or `None` if it is of a kind that cannot be encoded.
fn names(block: &Block) -> Option<&'static Names> {
    match &block.kind {
        BlockKind::Text(_) => Some(&TEXT),
        BlockKind::Reasoning(_) => Some(&REASONING),
        BlockKind::ToolUse(call) if call.is_custom => Some(&CUSTOM_CALL),
        BlockKind::ToolUse(_) => Some(&FUNCTION_CALL),
        _ => None,
    }
}

fn item_id(head: &ResponseHead, names: &Names, position: usize) -> String {
    format!("{}_{}_{position}", names.id_prefix, head.id)
}

/// Encodes the output item at `position`. It is empty unless it `is_done`.
fn item<'a>(
    head: &ResponseHead,
    position: usize,
    block: &'a Block,
    is_done: bool,
) -> Option<Json<'a>> {
    let id = item_id(head, names(block)?, position);
    let text = if is_done { text_of(&block.kind)? } else { "" };
    let parts = if is_done { vec![part(block, text).into()] } else { Vec::new() };
    let object = match &block.kind {
        BlockKind::ToolUse(call) => {
            tool_call(call, text).with_some("namespace", block.extra.get("namespace"))
        }
        BlockKind::Reasoning(_) => Object::of_type("reasoning")
            .with("summary", parts)
            .with_some("encrypted_content", block.signature_for(Protocol::Responses)),
        _ => Object::of_type("message").with("role", "assistant").with("content", parts),
    };
    Some(
        object
            .with("id", id)
            .with("status", if is_done { "completed" } else { "in_progress" })
            .into(),
    )
}

fn part<'a>(block: &Block, text: &'a str) -> Object<'a> {
    match block.kind {
        BlockKind::Reasoning(_) => Object::of_type("summary_text").with("text", text),
        _ => Object::of_type("output_text").with("text", text).with("annotations", json!([])),
    }
}

pub(super) struct Stream {
    head: ResponseHead,
    sequence: Sequence,
    numbering: Numbering,
}

/// Gives each event its sequence number.
#[derive(Default)]
struct Numbering {
    next: usize,
}

impl Numbering {
    fn frame(&mut self, name: &'static str, fields: Object<'_>) -> Frame {
        let event = fields.with("type", name).with("sequence_number", self.next);
        self.next += 1;
        Frame::new(Some(name), event)
    }
}

impl Stream {
    pub(super) fn new(head: ResponseHead) -> Self {
        Self { head, sequence: Sequence::default(), numbering: Numbering::default() }
    }

    fn start(&mut self, frames: &mut Vec<Frame>) {
        if self.numbering.next == 0 {
            for name in ["response.created", "response.in_progress"] {
                let response = envelope(&self.head, "in_progress", Vec::new());
                frames.push(self.numbering.frame(name, Object::new().with("response", response)));
            }
        }
    }

    /// Returns the fields that say which text an event belongs to.
    fn location(&self, names: &Names, position: usize) -> Object<'static> {
        let object = Object::new()
            .with("item_id", item_id(&self.head, names, position))
            .with("output_index", position);
        match &names.part {
            Some(part) => object.with(part.index_key, 0),
            None => object,
        }
    }

    fn item_event(&mut self, name: &'static str, position: usize, is_done: bool) -> Frame {
        let item = item(&self.head, position, &self.sequence.blocks[position], is_done);
        self.numbering.frame(name, Object::new().with("output_index", position).with("item", item))
    }

    fn end_item(&mut self, position: usize, frames: &mut Vec<Frame>) {
        let block = &self.sequence.blocks[position];
        let Some((names, text)) = names(block).zip(text_of(&block.kind)) else { return };
        let done = self.location(names, position).with(names.text_key, text);
        let done = done.with_some("name", block.as_tool_use().map(|call| &call.name));
        frames.push(self.numbering.frame(names.done_event, with_logprobs(block, done)));
        if let Some(part_names) = &names.part {
            let done = self.location(names, position).with("part", part(block, text));
            frames.push(self.numbering.frame(part_names.done_event, done));
        }
        frames.push(self.item_event("response.output_item.done", position, true));
    }
}

/// Adds the empty `logprobs` list that the SDKs require in events about text.
fn with_logprobs<'a>(block: &Block, event: Object<'a>) -> Object<'a> {
    event.with_if(block.as_text().is_some(), "logprobs", Vec::new())
}

impl StreamEncoder for Stream {
    fn encode_delta(&mut self, index: usize, fragment: &Block, frames: &mut Vec<Frame>) {
        let Some((names, text)) = names(fragment).zip(text_of(&fragment.kind)) else { return };
        self.start(frames);
        let step = self.sequence.push(index, fragment);
        for position in step.ended {
            self.end_item(position, frames);
        }
        if step.is_first {
            frames.push(self.item_event("response.output_item.added", step.position, false));
            if let Some(part_names) = &names.part {
                let added = self.location(names, step.position).with("part", part(fragment, ""));
                frames.push(self.numbering.frame(part_names.added_event, added));
            }
        }
        if !text.is_empty() {
            let delta = self.location(names, step.position).with("delta", text);
            frames.push(self.numbering.frame(names.delta_event, with_logprobs(fragment, delta)));
        }
    }

    fn finish(&mut self, response: &Response, frames: &mut Vec<Frame>) {
        self.start(frames);
        for position in self.sequence.finish() {
            self.end_item(position, frames);
        }
        let name = if incomplete_reason(response).is_some() {
            "response.incomplete"
        } else {
            "response.completed"
        };
        let finished = finished_response(&self.head, &self.sequence.blocks, response);
        frames.push(self.numbering.frame(name, Object::new().with("response", finished)));
    }
}
