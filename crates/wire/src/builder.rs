//! Builds a complete response from its events.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use cuecard_core::conversation::{Block, BlockKind, Blocks, Extra, Message, Protocol, Response};
use cuecard_core::{Role, Stop, Usage};
use serde_json::Value;

use crate::event::{Event, text_of, text_of_mut};

/// Accumulates a response as it arrives.
#[derive(Debug, Default)]
pub struct ResponseBuilder {
    blocks: BTreeMap<usize, Block>,
    /// The fields of the message that are not blocks.
    extra: Extra,
    /// The stop reason, and the provider's name for it.
    stop: Option<(Stop, String)>,
    is_declined: bool,
    usage: Usage,
    output_size: usize,
    has_ended: bool,
}

impl ResponseBuilder {
    /// Adds an event. An [`Event::Error`] is ignored, since the caller decides what it means.
    pub fn push(&mut self, event: Event) {
        match event {
            Event::Delta(delta) => {
                let is_call = delta.fragment.as_tool_use().is_some();
                self.output_size += delta.text().map_or(0, str::len) + usize::from(is_call);
                match self.blocks.entry(delta.index) {
                    Entry::Occupied(mut entry) => append(entry.get_mut(), &delta.fragment),
                    Entry::Vacant(entry) => drop(entry.insert(delta.fragment)),
                }
            }
            Event::Fields(more) => append_fields(&mut self.extra, more),
            Event::Declined => self.is_declined = true,
            Event::Stop(stop, reason) => self.stop = Some((stop, reason)),
            Event::Usage(usage) => self.usage = usage,
            Event::End => self.has_ended = true,
            Event::Error(_) => {}
        }
    }

    /// Returns the amount of output so far, roughly in bytes: text, reasoning and tool calls.
    pub fn output_size(&self) -> usize {
        self.output_size
    }

    /// Iterates over the blocks so far, which may be incomplete.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.blocks.values()
    }

    /// Returns the token usage so far, if the provider reports it.
    pub fn usage(&self) -> Option<Usage> {
        // Every request has some tokens, so zero means that the server does not report usage.
        (self.usage.prompt_tokens > 0).then_some(self.usage)
    }

    /// Returns whether a stop reason has arrived.
    pub fn has_stopped(&self) -> bool {
        self.stop.is_some()
    }

    /// Returns whether the stream's closing event has arrived.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Returns whether a stream in `protocol` that closes now has delivered its whole response. Gemini has no
    /// closing event, and some Chat Completions servers omit theirs.
    pub fn is_complete(&self, protocol: Protocol) -> bool {
        self.has_stopped()
            && (self.has_ended || matches!(protocol, Protocol::Chat | Protocol::Gemini))
    }

    /// Returns the response.
    pub fn finish(self) -> Response {
        let usage = self.usage();
        let mut message =
            Message::new(Role::Assistant, Blocks::from_iter(self.blocks.into_values()));
        message.extra = self.extra;
        for block in &mut message.blocks {
            // Gemini and some local servers omit the arguments of a tool without parameters.
            if let BlockKind::ToolUse(call) = &mut block.kind
                && !call.is_custom
                && call.arguments.trim().is_empty()
            {
                call.arguments = "{}".to_owned();
            }
        }
        let has_calls = message.tool_calls().next().is_some();
        let (stop, reason) = self.stop.unzip();
        let stop = match stop {
            _ if self.is_declined => Some(Stop::Declined),
            Some(Stop::ToolCalls) if !has_calls => {
                Some(Stop::Other("for tool calls, of which it sent none".into()))
            }
            Some(Stop::End) if has_calls => Some(Stop::ToolCalls),
            other => other,
        };
        Response { message, stop, reason, usage, extra: Extra::default() }
    }
}

fn append_fields(extra: &mut Extra, mut more: Extra) {
    let mut fields = extra.take_fields();
    for (key, value) in more.take_fields() {
        match (fields.get_mut(&key), value) {
            (Some(Value::Array(entries)), Value::Array(pieces)) => {
                for piece in pieces {
                    append_detail(entries, piece);
                }
            }
            (_, value) => drop(fields.insert(key, value)),
        }
    }
    extra.protocol = more.protocol;
    extra.set_fields(fields);
}

/// Adds a streamed piece of OpenRouter's `reasoning_details`. Pieces with the same type and index are one entry,
/// except for encrypted ones, which always arrive whole.
fn append_detail(entries: &mut Vec<Value>, piece: Value) {
    let is_continued = |entry: &&mut Value| {
        entry["type"] == piece["type"]
            && entry["index"] == piece["index"]
            && piece["data"].is_null()
    };
    match (entries.last_mut().filter(is_continued), piece) {
        (Some(Value::Object(entry)), Value::Object(piece)) => {
            for (key, value) in piece {
                match (entry.get_mut(&key), value) {
                    (Some(Value::String(text)), Value::String(more))
                        if matches!(key.as_str(), "text" | "summary") =>
                    {
                        *text += &more;
                    }
                    (Some(_), value) if value.is_null() || value == "" => {}
                    (_, value) => drop(entry.insert(key, value)),
                }
            }
        }
        (_, piece) => entries.push(piece),
    }
}

/// Adds the next `fragment` to `block`.
pub(crate) fn append(block: &mut Block, fragment: &Block) {
    if std::mem::discriminant(&block.kind) != std::mem::discriminant(&fragment.kind) {
        return;
    }
    if let Some(text) = text_of_mut(&mut block.kind) {
        *text += text_of(&fragment.kind).unwrap_or_default();
    }
    if let (BlockKind::ToolUse(call), Some(more)) = (&mut block.kind, fragment.as_tool_use()) {
        // Some servers repeat the ID and the name in every fragment.
        for (field, received) in [(&mut call.id, &more.id), (&mut call.name, &more.name)] {
            if field.is_empty() {
                field.clone_from(received);
            }
        }
    }
    match (&mut block.signature, &fragment.signature) {
        (Some(signature), Some(more)) => signature.data += &more.data,
        (signature @ None, more) => signature.clone_from(more),
        (Some(_), None) => {}
    }
    for (key, value) in fragment.extra.fields().into_iter().flatten() {
        block.extra.insert(key, value.clone());
    }
}
