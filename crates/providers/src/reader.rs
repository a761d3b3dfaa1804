//! Reads one response, from a complete body or from stream events, into a [`Completion`].

use cuecard_core::conversation::{Block, BlockKind};
use cuecard_core::{Api, Content, Stop, Usage};
use cuecard_wire::{DecodeError, Event, ResponseBuilder, ResponseDecoder, history};
use serde_json::Value;

use crate::endpoint::MIN_RESPONSE_SECRET_BYTES;
use crate::{Completion, Endpoint, ProviderError, ProviderErrorKind, api_error};

/// The prefixes of the stream event names that carry response data.
const DATA_EVENT_PREFIXES: [&str; 5] = ["message", "response", "content_block", "chat", "data"];

/// Accumulates a response as it arrives, with the endpoint's API key redacted.
pub struct ResponseReader<'a> {
    endpoint: &'a Endpoint,
    decoder: Box<dyn ResponseDecoder>,
    builder: ResponseBuilder,
    /// A buffer for the events of one body or frame.
    events: Vec<Event>,
    /// The text that has arrived but has not been taken yet.
    pending_text: String,
    /// The same for reasoning.
    pending_reasoning: String,
}

impl<'a> ResponseReader<'a> {
    /// Creates a reader for a response from `endpoint`.
    pub fn new(endpoint: &'a Endpoint) -> Self {
        Self {
            endpoint,
            decoder: cuecard_wire::response_decoder(endpoint.api.protocol()),
            builder: ResponseBuilder::default(),
            events: Vec::new(),
            pending_text: String::new(),
            pending_reasoning: String::new(),
        }
    }

    /// Returns the amount of output so far, roughly in bytes.
    pub fn output_size(&self) -> usize {
        self.builder.output_size()
    }

    /// Returns the token usage that the provider has reported so far, if any.
    pub fn usage(&self) -> Option<Usage> {
        self.builder.usage()
    }

    /// Iterates over the blocks that have arrived, which may be incomplete.
    pub fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.builder.blocks()
    }

    /// Returns whether a stop reason has arrived.
    pub fn has_stopped(&self) -> bool {
        self.builder.has_stopped()
    }

    /// Returns whether the stream's closing event has arrived.
    pub fn has_ended(&self) -> bool {
        self.builder.has_ended()
    }

    /// Returns whether the stream has delivered a complete response.
    pub fn is_complete(&self) -> bool {
        self.builder.is_complete(self.endpoint.api.protocol())
    }

    /// Reads the whole `body` of a response that was not streamed.
    pub fn read_body(&mut self, body: &str) -> Result<(), ProviderError> {
        let body = self.endpoint.redact(body, MIN_RESPONSE_SECRET_BYTES);
        let decoded = self.decoder.decode_body(&body, &mut self.events);
        self.apply_events(decoded, ProviderErrorKind::Malformed)?;
        if !self.builder.has_stopped() && self.output_size() == 0 {
            return Err(ProviderError::new(
                ProviderErrorKind::Malformed,
                format!("the response is empty: {body}"),
            )
            .for_endpoint(self.endpoint));
        }
        Ok(())
    }

    /// Reads one server-sent event, which has an optional `name` and its `data`.
    pub fn read_frame(&mut self, name: Option<&str>, data: &str) -> Result<(), ProviderError> {
        let data = self.endpoint.redact(data, MIN_RESPONSE_SECRET_BYTES);
        match name {
            Some("error") => {
                let error = serde_json::from_str(&data).unwrap_or_else(|_| Value::from(data));
                Err(api_error::from_error_object(
                    self.endpoint.api,
                    error.get("error").unwrap_or(&error),
                )
                .for_endpoint(self.endpoint))
            }
            // Ignore pings and any event types that a provider adds later.
            Some(name) if !DATA_EVENT_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) => {
                Ok(())
            }
            _ => {
                let decoded = self.decoder.decode_frame(&data, &mut self.events);
                // A malformed event usually means that the stream was cut off in the middle of it.
                self.apply_events(decoded, ProviderErrorKind::Interrupted)
            }
        }
    }

    /// Applies the decoded events. If decoding failed after them, that is a failure with the given `kind`.
    fn apply_events(
        &mut self,
        decoded: Result<(), DecodeError>,
        kind: ProviderErrorKind,
    ) -> Result<(), ProviderError> {
        for event in self.events.drain(..) {
            match &event {
                Event::Error(error) => {
                    return Err(api_error::from_error_object(self.endpoint.api, error)
                        .for_endpoint(self.endpoint));
                }
                Event::Delta(delta) => match &delta.fragment.kind {
                    BlockKind::Text(text) => self.pending_text += text,
                    BlockKind::Reasoning(text) => self.pending_reasoning += text,
                    _ => {}
                },
                _ => {}
            }
            self.builder.push(event);
        }
        decoded.map_err(|error| ProviderError::new(kind, error).for_endpoint(self.endpoint))
    }

    /// Returns the reasoning that has arrived since the last call.
    pub fn take_reasoning(&mut self) -> String {
        std::mem::take(&mut self.pending_reasoning)
    }

    /// Returns the text that has arrived since the last call. A secret may be split across events, so any
    /// text that could be the start of one is held back.
    pub fn take_text(&mut self) -> String {
        let mut text =
            self.endpoint.redact(&self.pending_text, MIN_RESPONSE_SECRET_BYTES).into_owned();
        let held_bytes = self.endpoint.partial_secret_length(&text, MIN_RESPONSE_SECRET_BYTES);
        self.pending_text.clear();
        self.pending_text.extend(text.drain(text.len() - held_bytes..));
        text
    }

    /// Returns everything that has been read, even if the response is incomplete.
    pub fn finish(self) -> Completion {
        let response = self.builder.finish();
        let mut message = history::to_chat_message(&response.message);
        let text: String = response.message.texts().collect();
        let text = self.endpoint.redact(&text, MIN_RESPONSE_SECRET_BYTES).into_owned();
        message.content =
            (!text.is_empty() || message.tool_calls.is_empty()).then_some(Content::Text(text));
        // Gemini and some local servers omit the call ID.
        for call in message.tool_calls.iter_mut().filter(|call| call.id.is_empty()) {
            call.id = format!("call_{:016x}", fastrand::u64(..));
        }
        // Only small OpenAI-compatible servers omit the stop reason from a complete response.
        let stop = response.stop.unwrap_or_else(|| match self.endpoint.api {
            Api::Compatible if message.tool_calls.is_empty() => Stop::End,
            Api::Compatible => Stop::ToolCalls,
            _ => Stop::Other("no reason given".into()),
        });
        Completion {
            message,
            stop,
            reason: response.reason,
            usage: response.usage,
            is_resumed: false,
        }
    }
}
