//! Reads one response, from a complete body or from stream events, into a [`Completion`].

use cuecard_core::{Api, Content, Stop};
use cuecard_wire::{DecodeError, Event, ResponseBuilder, ResponseDecoder, history};
use serde_json::Value;

use crate::{Completion, Endpoint, ProviderError, ProviderErrorKind, api_error};

/// Only secrets of at least this length are redacted from responses. Shorter ones could match ordinary text.
const MIN_SECRET_BYTES: usize = 16;

/// The prefixes of the stream event names that carry response data.
const DATA_EVENT_PREFIXES: [&str; 4] = ["message", "content_block", "chat", "data"];

/// Accumulates a response as it arrives, with the endpoint's API key redacted.
pub(crate) struct ResponseReader<'a> {
    endpoint: &'a Endpoint,
    decoder: Box<dyn ResponseDecoder>,
    builder: ResponseBuilder,
    /// A buffer for the events of one body or frame.
    events: Vec<Event>,
    /// The text that has arrived but has not been taken yet.
    pending_text: String,
}

impl<'a> ResponseReader<'a> {
    pub(crate) fn new(endpoint: &'a Endpoint) -> Self {
        Self {
            endpoint,
            decoder: cuecard_wire::response_decoder(endpoint.api.protocol()),
            builder: ResponseBuilder::default(),
            events: Vec::new(),
            pending_text: String::new(),
        }
    }

    /// Returns the amount of output so far, roughly in bytes.
    pub(crate) fn output_size(&self) -> usize {
        self.builder.output_size()
    }

    /// Returns whether the stream's closing event has arrived.
    pub(crate) fn has_ended(&self) -> bool {
        self.builder.has_ended()
    }

    /// Returns whether the stream has delivered a complete response. Gemini's streams have no closing event.
    pub(crate) fn is_complete(&self) -> bool {
        self.builder.has_stopped() && (self.has_ended() || self.endpoint.api == Api::Gemini)
    }

    /// Reads the whole `body` of a response that was not streamed.
    pub(crate) fn read_body(&mut self, body: &str) -> Result<(), ProviderError> {
        let body = self.endpoint.redact(body, MIN_SECRET_BYTES);
        let decoded = self.decoder.decode_body(&body, &mut self.events);
        self.apply_events(decoded, ProviderErrorKind::Malformed)?;
        if !self.builder.has_stopped() && self.output_size() == 0 {
            return Err(ProviderError::new(
                ProviderErrorKind::Malformed,
                format!("the response is empty: {body}"),
            ));
        }
        Ok(())
    }

    /// Reads one server-sent event, which has an optional `name` and its `data`.
    pub(crate) fn read_frame(
        &mut self,
        name: Option<&str>,
        data: &str,
    ) -> Result<(), ProviderError> {
        let data = self.endpoint.redact(data, MIN_SECRET_BYTES);
        match name {
            Some("error") => {
                let error = serde_json::from_str(&data).unwrap_or_else(|_| Value::from(data));
                Err(api_error::from_error_object(
                    self.endpoint.api,
                    error.get("error").unwrap_or(&error),
                ))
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
                    return Err(api_error::from_error_object(self.endpoint.api, error));
                }
                Event::Delta(delta) => {
                    self.pending_text += delta.fragment.as_text().unwrap_or_default();
                }
                _ => {}
            }
            self.builder.push(event);
        }
        decoded.map_err(|error| ProviderError::new(kind, error))
    }

    /// Returns the text that has arrived since the last call. A secret may be split across events, so any
    /// text that could be the start of one is held back.
    pub(crate) fn take_text(&mut self) -> String {
        let mut text = self.endpoint.redact(&self.pending_text, MIN_SECRET_BYTES).into_owned();
        let held_bytes = self.endpoint.partial_secret_length(&text, MIN_SECRET_BYTES);
        self.pending_text.clear();
        self.pending_text.extend(text.drain(text.len() - held_bytes..));
        text
    }

    /// Returns everything that has been read, even if the response is incomplete.
    pub(crate) fn finish(self) -> Completion {
        let response = self.builder.finish();
        let mut message = history::to_chat_message(&response.message);
        let text: String = response.message.texts().collect();
        let text = self.endpoint.redact(&text, MIN_SECRET_BYTES).into_owned();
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
        Completion { message, stop, reason: response.reason, usage: response.usage }
    }
}
