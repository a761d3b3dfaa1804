//! The events that a response is decoded into, and the way back to its JSON.

use std::borrow::Cow;
use std::ops::Range;

use cuecard_core::conversation::{Block, BlockKind, Extra, Protocol, ToolUse};
use cuecard_core::{Stop, Usage};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::content::arguments_object;
use crate::fields::DecodeError;
use crate::json::Json;

/// One server-sent event.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Frame {
    /// The event's name, in the protocols that use one.
    pub name: Option<Cow<'static, str>>,
    /// The event's data.
    pub data: String,
}

impl Frame {
    pub(crate) fn new<'a>(name: Option<&'static str>, data: impl Into<Json<'a>>) -> Self {
        Self { name: name.map(Cow::from), data: data.into().to_text() }
    }
}

/// Something that a response reports.
#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// More content.
    Delta(Delta),
    /// Fields of the message that the provider expects back. A list continues an earlier list under the same key.
    Fields(Extra),
    /// The response's text is the model's explanation of why it will not answer.
    Declined,
    /// The model stopped. The string is the provider's name for the reason.
    Stop(Stop, String),
    /// The token usage so far.
    Usage(Usage),
    /// The provider reported an error, although the response had a successful status.
    Error(Value),
    /// The stream is complete. Gemini has no such event.
    End,
}

/// A fragment of one block of a response.
#[derive(Debug, Clone, PartialEq)]
pub struct Delta {
    /// Identifies the block. Indices increase with a block's position, but may have gaps.
    pub index: usize,
    /// What to add to the block. Its text, arguments and signature continue those of earlier fragments.
    pub fragment: Block,
    /// Where the fragment's text is in the JSON that it was decoded from.
    span: Option<Range<usize>>,
}

impl Delta {
    /// Creates a fragment whose text is not part of the JSON being decoded.
    pub(crate) fn new(index: usize, fragment: Block) -> Self {
        Self { index, fragment, span: None }
    }

    /// Returns the fragment's text, reasoning or tool call arguments.
    pub fn text(&self) -> Option<&str> {
        text_of(&self.fragment.kind)
    }

    /// Like [`Self::text`], but mutable. [`reencode`] writes the change into the response.
    pub fn text_mut(&mut self) -> Option<&mut String> {
        text_of_mut(&mut self.fragment.kind)
    }
}

pub(crate) fn text_of(kind: &BlockKind) -> Option<&str> {
    match kind {
        BlockKind::Text(text) | BlockKind::Reasoning(text) => Some(text),
        BlockKind::ToolUse(call) => Some(&call.arguments),
        _ => None,
    }
}

pub(crate) fn text_of_mut(kind: &mut BlockKind) -> Option<&mut String> {
    match kind {
        BlockKind::Text(text) | BlockKind::Reasoning(text) => Some(text),
        BlockKind::ToolUse(call) => Some(&mut call.arguments),
        _ => None,
    }
}

/// Encodes `events` in the protocol that they came from. `source` is the body or frame that they were decoded from.
///
/// The text of each delta is written where it was found, and everything else is copied from `source`. This is
/// how a response is passed on with its text changed and all of its unknown fields intact.
pub fn reencode(source: &str, events: &[Event]) -> String {
    let mut replacements = Vec::new();
    for event in events {
        if let Event::Delta(delta) = event
            && let Some(span) = &delta.span
            && let Some(text) = delta.text()
        {
            replacements.push((span.clone(), text));
        }
    }
    replacements.sort_by_key(|(span, _)| span.start);
    let mut encoded = String::with_capacity(source.len());
    let mut copied = 0;
    for (span, text) in replacements {
        encoded += &source[copied..span.start];
        if source[span.clone()].starts_with('"') {
            encoded += &Json::from(text).to_text();
        } else {
            encoded += arguments_object(text).get();
        }
        copied = span.end;
    }
    encoded + &source[copied..]
}

/// Collects the events of one body or frame.
pub(crate) struct Events<'a> {
    protocol: Protocol,
    source: &'a str,
    events: &'a mut Vec<Event>,
}

impl<'a> Events<'a> {
    pub(crate) fn new(protocol: Protocol, source: &'a str, events: &'a mut Vec<Event>) -> Self {
        Self { protocol, source, events }
    }

    pub(crate) fn push(&mut self, event: Event) {
        self.events.push(event);
    }

    /// Returns a delta whose text is `raw`, which must be borrowed from the source. A JSON string gives its
    /// content. An object, which is how some protocols send arguments, gives its JSON text.
    pub(crate) fn delta(
        &self,
        index: usize,
        raw: Option<&RawValue>,
        kind: impl FnOnce(String) -> BlockKind,
    ) -> Result<Delta, DecodeError> {
        let json = raw.map_or("", RawValue::get);
        let text = if json.starts_with('"') { parse(json)? } else { json.to_owned() };
        let span = json.starts_with(['"', '{']).then(|| {
            let start = json.as_ptr().addr() - self.source.as_ptr().addr();
            start..start + json.len()
        });
        Ok(Delta { index, fragment: Block::new(kind(text), Extra::from(self.protocol)), span })
    }

    /// Adds a delta for `raw` if it is a string with any text, and returns whether it was.
    pub(crate) fn push_text(
        &mut self,
        index: usize,
        raw: Option<&RawValue>,
        kind: fn(String) -> BlockKind,
    ) -> Result<bool, DecodeError> {
        let has_text = has_text(raw);
        if has_text {
            let delta = self.delta(index, raw, kind)?;
            self.push(Event::Delta(delta));
        }
        Ok(has_text)
    }

    /// Adds a field of the message, if there is a `value`.
    pub(crate) fn push_field(&mut self, key: &str, value: Option<Value>) {
        if let Some(value) = value {
            let mut fields = Extra::from(self.protocol);
            fields.insert(key, value);
            self.push(Event::Fields(fields));
        }
    }

    /// Adds an error event, if there is an `error`.
    pub(crate) fn push_error(&mut self, error: Option<Value>) {
        self.events.extend(error.map(Event::Error));
    }

    /// Adds the provider's stop `reason`. `translate` maps the reasons that the protocol is known to use.
    pub(crate) fn push_stop(
        &mut self,
        reason: Option<String>,
        translate: fn(&str) -> Option<Stop>,
    ) {
        if let Some(reason) = reason.filter(|reason| !reason.is_empty()) {
            let stop = translate(&reason).unwrap_or_else(|| Stop::Other(reason.clone()));
            self.push(Event::Stop(stop, reason));
        }
    }
}

/// Returns whether `raw` is a string that is not empty.
pub(crate) fn has_text(raw: Option<&RawValue>) -> bool {
    raw.is_some_and(|raw| raw.get().starts_with('"') && raw.get() != r#""""#)
}

/// Returns a function that makes a fragment of a tool call from its arguments.
pub(crate) fn tool_use(
    id: Option<String>,
    name: Option<String>,
) -> impl FnOnce(String) -> BlockKind {
    let id = id.unwrap_or_default();
    let name = name.unwrap_or_default();
    |arguments| BlockKind::ToolUse(ToolUse { id, name, arguments, is_custom: false })
}

/// Parses a response's JSON. The error quotes it, because it is often a proxy's error page.
pub fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, DecodeError> {
    serde_json::from_str(json).map_err(|error| match json.trim() {
        "" => DecodeError::new("the body is empty"),
        json => DecodeError(format!("{error}: {json}")),
    })
}

/// Reads a token count, or returns 0 if the provider did not report one.
pub(crate) fn token_count(count: &Value) -> usize {
    count.as_u64().and_then(|count| u32::try_from(count).ok()).unwrap_or(0) as usize
}
