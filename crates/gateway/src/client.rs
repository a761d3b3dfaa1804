//! What the gateway receives from the server, and how it sends a response back.

use cuecard_core::Usage;
use cuecard_core::conversation::Protocol;
use cuecard_runtime::Options;
use cuecard_wire::Frame;
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};

/// An API that a client can call.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ClientApi {
    /// OpenAI's Chat Completions.
    Chat,
    /// OpenAI's Responses.
    Responses,
    /// Anthropic's Messages.
    Messages,
    /// Anthropic's token counting.
    CountTokens,
    /// OpenAI's embeddings.
    Embeddings,
}

impl ClientApi {
    /// Every API.
    pub const ALL: [Self; 5] =
        [Self::Chat, Self::Responses, Self::Messages, Self::CountTokens, Self::Embeddings];

    /// Returns the path that clients post to.
    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "/v1/chat/completions",
            Self::Responses => "/v1/responses",
            Self::Messages => "/v1/messages",
            Self::CountTokens => "/v1/messages/count_tokens",
            Self::Embeddings => "/v1/embeddings",
        }
    }

    pub(crate) fn protocol(self) -> Protocol {
        match self {
            Self::Chat | Self::Embeddings => Protocol::Chat,
            Self::Responses => Protocol::Responses,
            Self::Messages | Self::CountTokens => Protocol::Anthropic,
        }
    }

    /// Returns the provider that defines the API.
    pub(crate) fn vendor(self) -> &'static str {
        if self.protocol() == Protocol::Anthropic { "anthropic" } else { "openai" }
    }

    /// Completes an error `body` with the fields that this API's clients expect. The body must have an `error`
    /// object with a `message`.
    pub fn error_body(self, status: StatusCode, mut body: Value) -> Value {
        let is_anthropic = self.protocol() == Protocol::Anthropic;
        body["error"]["type"] = match status.as_u16() {
            401 if is_anthropic => "authentication_error",
            403 if is_anthropic => "permission_error",
            404 if is_anthropic => "not_found_error",
            413 if is_anthropic => "request_too_large",
            429 if is_anthropic => "rate_limit_error",
            529 if is_anthropic => "overloaded_error",
            500.. if is_anthropic => "api_error",
            500.. => "server_error",
            _ => "invalid_request_error",
        }
        .into();
        if is_anthropic {
            body["type"] = "error".into();
        }
        body
    }

    /// Returns the event that ends a stream with an error. `body` comes from [`Self::error_body`].
    pub fn error_event(self, mut body: Value) -> Frame {
        if self == Self::Responses {
            // The API documents the error's fields at the top level, but the SDKs raise only if there is an `error`.
            body["type"] = "error".into();
            body["code"] = body["error"]["code"].clone();
            body["message"] = body["error"]["message"].clone();
            body["param"] = Value::Null;
            body["sequence_number"] = json!(u32::MAX);
        }
        Frame { name: (self != Self::Chat).then(|| "error".into()), data: body.to_string() }
    }
}

/// A request from a client that has been authenticated.
pub struct ClientRequest {
    /// The API that was called.
    pub api: ClientApi,
    /// The HTTP headers.
    pub headers: HeaderMap,
    /// Whether the URL has Anthropic's `?beta=true`.
    pub is_beta: bool,
    /// The JSON body.
    pub body: Vec<u8>,
    /// The scopes of the client's key, and the token that cancels the call.
    pub options: Options,
}

/// Receives the parts of a response as they become available.
pub trait ResponseSink: Send + Sync {
    /// Sets response headers, replacing any with the same names. This has no effect once a stream has started.
    fn set_headers(&self, headers: HeaderMap);

    /// Announces that the response will be a stream, unless the call fails before its first event.
    fn expect_stream(&self);

    /// Starts a stream without an event. The request's body is no longer in memory.
    fn start_stream(&self);

    /// Sends an event, and starts the stream if it has not started.
    fn send(&self, frame: Frame);

    /// Reports the call's token usage and its cost in US dollars.
    fn report_usage(&self, usage: Usage, cost: Option<f64>);
}

/// How a response ends.
#[derive(Debug)]
pub enum Finished {
    /// With a status and a complete body.
    Body(StatusCode, String),
    /// All of its events have been sent.
    Stream,
}

impl Finished {
    pub(crate) fn token_count(tokens: usize) -> Self {
        Self::Body(StatusCode::OK, json!({"input_tokens": tokens}).to_string())
    }
}
