//! Puts a reply together from a whole body or from the events of a stream. Each API's module turns
//! its own shapes into the same few steps, so the two ways give the same result.

mod anthropic;
mod gemini;
mod openai;

use std::collections::BTreeMap;

use cuecard_core::{Api, Content, Message, Role, Stop, ToolCall, Usage};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Cause, Completion, Failure, refusal};

/// A reply, as far as it has come.
#[derive(Default)]
pub(crate) struct Assembly {
    api: Api,
    text: String,
    /// By the provider's index.
    calls: BTreeMap<usize, ToolCall>,
    /// What the provider wants back with the next request.
    replay: Map<String, Value>,
    /// Anthropic's blocks by their index, from which its `replay` is made.
    blocks: BTreeMap<usize, anthropic::Slot>,
    /// Why it ends, and the provider's word for that.
    stop: Option<(Stop, String)>,
    is_refusal: bool,
    usage: Usage,
    /// The bytes of output so far: text, reasoning and calls.
    size: usize,
    /// Whether the event that ends a stream has come.
    is_closed: bool,
}

impl Assembly {
    pub(crate) fn new(api: Api) -> Self {
        Self { api, ..Self::default() }
    }

    pub(crate) fn text_mut(&mut self) -> &mut String {
        &mut self.text
    }

    pub(crate) fn size(&self) -> usize {
        self.size
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Whether a stream that ends here has said all. Gemini's has no closing event.
    pub(crate) fn is_whole(&self) -> bool {
        self.stop.is_some() && (self.is_closed || self.api == Api::Gemini)
    }

    pub(crate) fn read_body(&mut self, body: &str) -> Result<(), Failure> {
        match self.api {
            Api::Anthropic => anthropic::read_body(self, body),
            Api::Gemini => gemini::read(self, body),
            _ => openai::read(self, body),
        }?;
        match self.stop.is_some() || self.size > 0 {
            true => Ok(()),
            false => Err(Failure::new(Cause::Malformed, format!("the reply is empty: {body}"))),
        }
    }

    pub(crate) fn read_event(&mut self, name: Option<&str>, data: &str) -> Result<(), Failure> {
        let read = match (self.api, name) {
            (_, Some("error")) => {
                let error = serde_json::from_str(data).unwrap_or_else(|_| Value::from(data));
                return self.check(Some(error.get("error").unwrap_or(&error)));
            }
            // Pings, and whatever a provider may add.
            (_, Some(name))
                if !["message", "content_block", "chat", "data"]
                    .iter()
                    .any(|known| name.starts_with(known)) =>
            {
                Ok(())
            }
            (Api::Anthropic, _) => anthropic::read_event(self, data),
            (Api::Gemini, _) => gemini::read(self, data),
            _ => openai::read(self, data),
        };
        read.map_err(|mut failure| {
            // Half an event is what the end of a cut stream looks like.
            if failure.cause == Cause::Malformed {
                failure.cause = Cause::Interrupted;
            }
            failure
        })
    }

    pub(crate) fn finish(mut self) -> Completion {
        anthropic::keep_blocks(&mut self);
        let mut tool_calls: Vec<ToolCall> = self.calls.into_values().collect();
        for call in &mut tool_calls {
            // Gemini and some local servers give a call no id, or a tool without parameters no arguments.
            if call.id.is_empty() {
                call.id = format!("call_{:016x}", fastrand::u64(..));
            }
            if call.function.arguments.trim().is_empty() {
                call.function.arguments = "{}".to_owned();
            }
        }
        let (stop, reason) = self.stop.unzip();
        // Only small servers leave the reason off a whole body.
        let unsaid = || {
            if self.api == Api::Compatible {
                Stop::End
            } else {
                Stop::Other("no reason given".into())
            }
        };
        let stop = match stop.unwrap_or_else(unsaid) {
            _ if self.is_refusal => Stop::Declined,
            Stop::ToolCalls if tool_calls.is_empty() => {
                Stop::Other("for tool calls, of which it sent none".into())
            }
            Stop::End if !tool_calls.is_empty() => Stop::ToolCalls,
            other => other,
        };
        let content = (!self.text.is_empty() || tool_calls.is_empty()).then_some(self.text);
        let message = Message {
            tool_calls,
            provider_data: Some(self.replay).filter(|replay| !replay.is_empty()),
            ..Message::with_content(Role::Assistant, content.map(Content::Text))
        };
        // No request has no tokens: that is a server which does not count.
        Completion {
            message,
            stop,
            reason,
            usage: Some(self.usage).filter(|usage| usage.prompt_tokens > 0),
        }
    }

    fn say(&mut self, text: &str) {
        self.size += text.len();
        self.text += text;
    }

    /// Adds to the call at `index`. Its id and name come once, and its arguments in fragments.
    fn call(
        &mut self,
        index: usize,
        [id, name]: [Option<&str>; 2],
        arguments: &str,
    ) -> &mut ToolCall {
        let call = self.calls.entry(index).or_insert_with(|| ToolCall::new("", "", ""));
        for (own, given) in [(&mut call.id, id), (&mut call.function.name, name)] {
            if own.is_empty() {
                own.extend(given);
            }
        }
        call.function.arguments += arguments;
        self.size += 1 + arguments.len();
        call
    }

    /// The index after that of the last call.
    fn next_call(&self) -> usize {
        self.calls.last_key_value().map_or(0, |(index, _)| index.saturating_add(1))
    }

    /// Notes the provider's `reason` for stopping, and what that `means` if it is a known one.
    fn stop_for(&mut self, reason: Option<&str>, means: fn(&str) -> Option<Stop>) {
        if let Some(reason) = reason.filter(|reason| !reason.is_empty()) {
            let stop = means(reason).unwrap_or_else(|| Stop::Other(reason.to_owned()));
            self.stop = Some((stop, reason.to_owned()));
        }
    }

    fn check(&self, error: Option<&Value>) -> Result<(), Failure> {
        error.map_or(Ok(()), |error| Err(refusal::in_reply(self.api, error)))
    }
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Failure> {
    serde_json::from_str(json).map_err(|error| match json.trim() {
        "" => Failure::new(Cause::Malformed, "it is empty"),
        json => Failure::new(Cause::Malformed, format!("{error}: {json}")),
    })
}

/// A count of tokens; 0 where the provider gives none.
fn tokens(count: &Value) -> usize {
    count.as_u64().and_then(|count| u32::try_from(count).ok()).unwrap_or(0) as usize
}

/// Adds `more` to the text in `slot`.
fn append(slot: &mut Value, more: &str) {
    match slot {
        Value::String(text) => *text += more,
        _ => *slot = more.into(),
    }
}
