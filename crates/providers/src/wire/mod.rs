//! Builds a [`Completion`] from a complete response body or from stream events. Each API's module
//! translates its format into the same builder calls, so both paths give the same result.

mod anthropic;
mod gemini;
mod openai;

use std::collections::BTreeMap;

use cuecard_core::{Api, Content, Message, Role, Stop, ToolCall, Usage};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Cause, Completion, Failure, api_error};

/// The prefixes of the stream event names that carry response data.
const DATA_EVENT_PREFIXES: [&str; 4] = ["message", "content_block", "chat", "data"];

/// Accumulates a response as it arrives.
#[derive(Default)]
pub(crate) struct CompletionBuilder {
    api: Api,
    text: String,
    /// The tool calls, keyed by the provider's index.
    calls: BTreeMap<usize, ToolCall>,
    /// The data that the provider expects back in the next request.
    provider_data: Map<String, Value>,
    /// Anthropic's content blocks by index, from which its `provider_data` is built.
    blocks: BTreeMap<usize, anthropic::BlockState>,
    /// The stop reason, and the provider's name for it.
    stop: Option<(Stop, String)>,
    is_refusal: bool,
    usage: Usage,
    /// The amount of output so far, roughly in bytes: text, reasoning and tool calls.
    output_size: usize,
    /// Whether the stream's closing event has arrived.
    is_closed: bool,
}

impl CompletionBuilder {
    pub(crate) fn new(api: Api) -> Self {
        Self { api, ..Self::default() }
    }

    pub(crate) fn text_mut(&mut self) -> &mut String {
        &mut self.text
    }

    pub(crate) fn output_size(&self) -> usize {
        self.output_size
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Returns whether the stream has delivered a complete response. Gemini's streams have no closing event.
    pub(crate) fn is_complete(&self) -> bool {
        self.stop.is_some() && (self.is_closed || self.api == Api::Gemini)
    }

    pub(crate) fn read_body(&mut self, body: &str) -> Result<(), Failure> {
        match self.api {
            Api::Anthropic => anthropic::read_body(self, body),
            Api::Gemini => gemini::read(self, body),
            _ => openai::read(self, body),
        }?;
        if self.stop.is_none() && self.output_size == 0 {
            return Err(Failure::new(Cause::Malformed, format!("the response is empty: {body}")));
        }
        Ok(())
    }

    pub(crate) fn read_event(&mut self, name: Option<&str>, data: &str) -> Result<(), Failure> {
        let is_data_event =
            |name: &str| DATA_EVENT_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        let result = match (self.api, name) {
            (_, Some("error")) => {
                let error = serde_json::from_str(data).unwrap_or_else(|_| Value::from(data));
                return self.check_error(Some(error.get("error").unwrap_or(&error)));
            }
            // Ignore pings and any event types that a provider adds later.
            (_, Some(name)) if !is_data_event(name) => Ok(()),
            (Api::Anthropic, _) => anthropic::read_event(self, data),
            (Api::Gemini, _) => gemini::read(self, data),
            _ => openai::read(self, data),
        };
        result.map_err(|mut failure| {
            // A malformed event usually means that the stream was cut off in the middle of it.
            if failure.cause == Cause::Malformed {
                failure.cause = Cause::Interrupted;
            }
            failure
        })
    }

    pub(crate) fn finish(mut self) -> Completion {
        anthropic::finish_blocks(&mut self);
        let mut tool_calls: Vec<ToolCall> = self.calls.into_values().collect();
        for call in &mut tool_calls {
            // Gemini and some local servers omit the call ID, or the arguments of a tool without parameters.
            if call.id.is_empty() {
                call.id = format!("call_{:016x}", fastrand::u64(..));
            }
            if call.function.arguments.trim().is_empty() {
                call.function.arguments = "{}".to_owned();
            }
        }
        let (stop, reason) = self.stop.unzip();
        // Only small OpenAI-compatible servers omit the stop reason from a complete response.
        let default_stop = || {
            if self.api == Api::Compatible {
                Stop::End
            } else {
                Stop::Other("no reason given".into())
            }
        };
        let stop = match stop.unwrap_or_else(default_stop) {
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
            provider_data: (!self.provider_data.is_empty()).then_some(self.provider_data),
            ..Message::with_content(Role::Assistant, content.map(Content::Text))
        };
        // Every request has some tokens, so zero means that the server does not report usage.
        let usage = (self.usage.prompt_tokens > 0).then_some(self.usage);
        Completion { message, stop, reason, usage }
    }

    fn push_text(&mut self, text: &str) {
        self.output_size += text.len();
        self.text += text;
    }

    /// Creates or updates the tool call at `index`. The ID and name arrive once, and the arguments arrive in
    /// fragments.
    fn update_call(
        &mut self,
        index: usize,
        id: Option<&str>,
        name: Option<&str>,
        arguments: &str,
    ) -> &mut ToolCall {
        let call = self.calls.entry(index).or_insert_with(|| ToolCall::new("", "", ""));
        for (field, received) in [(&mut call.id, id), (&mut call.function.name, name)] {
            if field.is_empty()
                && let Some(received) = received
            {
                field.push_str(received);
            }
        }
        call.function.arguments += arguments;
        self.output_size += 1 + arguments.len();
        call
    }

    /// Returns the index after that of the last tool call.
    fn next_call_index(&self) -> usize {
        self.calls.last_key_value().map_or(0, |(index, _)| index.saturating_add(1))
    }

    /// Records the provider's stop `reason`. `translate` maps the reasons that the API is known to use.
    fn set_stop(&mut self, reason: Option<&str>, translate: fn(&str) -> Option<Stop>) {
        if let Some(reason) = reason.filter(|reason| !reason.is_empty()) {
            let stop = translate(reason).unwrap_or_else(|| Stop::Other(reason.to_owned()));
            self.stop = Some((stop, reason.to_owned()));
        }
    }

    fn check_error(&self, error: Option<&Value>) -> Result<(), Failure> {
        match error {
            Some(error) => Err(api_error::from_error_object(self.api, error)),
            None => Ok(()),
        }
    }
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Failure> {
    serde_json::from_str(json).map_err(|error| match json.trim() {
        "" => Failure::new(Cause::Malformed, "the body is empty"),
        json => Failure::new(Cause::Malformed, format!("{error}: {json}")),
    })
}

/// Reads a token count, or returns 0 if the provider did not report one.
fn token_count(count: &Value) -> usize {
    count.as_u64().and_then(|count| u32::try_from(count).ok()).unwrap_or(0) as usize
}

/// Appends `fragment` to the string in `target`, or replaces `target` if it is not a string.
fn append(target: &mut Value, fragment: &str) {
    match target {
        Value::String(text) => *text += fragment,
        _ => *target = fragment.into(),
    }
}
