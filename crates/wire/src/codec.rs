//! The operations that each protocol implements.

use std::borrow::Cow;

use cuecard_core::conversation::{Block, Request, Response};
use serde_json::{Map, Value};

use crate::encoder::Encoder;
use crate::event::{Event, Frame};
use crate::fields::DecodeError;
use crate::json::Json;

/// The conversions of one protocol.
pub(crate) trait Codec {
    fn decode_request(&self, body: &Value) -> Result<Request, DecodeError>;

    /// Encodes `request` with the given `parameters`, which are already in this protocol's format.
    fn encode_request<'a>(
        &self,
        encoder: &mut Encoder,
        request: &'a Request,
        parameters: Cow<'a, Map<String, Value>>,
    ) -> Json<'a>;

    /// Converts this protocol's parameters to those of Chat Completions. Unknown parameters are lost.
    fn export_parameters(
        &self,
        encoder: &mut Encoder,
        fields: Map<String, Value>,
    ) -> Map<String, Value>;

    /// Converts the parameters of Chat Completions to this protocol's. Unknown parameters are kept, because
    /// that is how a prompt sets a parameter that only one provider has.
    fn import_parameters(
        &self,
        encoder: &mut Encoder,
        fields: Map<String, Value>,
        model: &str,
    ) -> Map<String, Value>;

    fn response_decoder(&self) -> Box<dyn ResponseDecoder>;

    fn encode_response<'a>(&self, head: &'a ResponseHead, response: &'a Response) -> Json<'a>;

    fn stream_encoder(&self, head: ResponseHead) -> Box<dyn StreamEncoder>;
}

/// Decodes one response. A complete body gives the same kinds of events as a stream, so callers handle both alike.
pub trait ResponseDecoder: Send {
    /// Decodes a complete response body, and appends its events to `events`.
    fn decode_body(&mut self, body: &str, events: &mut Vec<Event>) -> Result<(), DecodeError>;

    /// Decodes the data of the next server-sent event, and appends its events to `events`.
    fn decode_frame(&mut self, data: &str, events: &mut Vec<Event>) -> Result<(), DecodeError>;
}

/// Encodes a response as a stream of server-sent events, while it is still arriving.
pub trait StreamEncoder: Send {
    /// Encodes more content for the block at `index`. The first fragment of a tool call has its ID and name.
    fn encode_delta(&mut self, index: usize, fragment: &Block, frames: &mut Vec<Frame>);

    /// Ends the stream with the stop reason, usage and unknown fields of `response`. Its blocks are not read.
    fn finish(&mut self, response: &Response, frames: &mut Vec<Frame>);
}

/// The metadata of a response that is being encoded.
#[derive(Debug, Clone, Default)]
pub struct ResponseHead {
    /// The response's ID.
    pub id: String,
    /// The model's name, as the client knows it.
    pub model: String,
    /// The time of the response, in seconds since the Unix epoch.
    pub created: i64,
    /// Whether a Chat Completions stream ends with the token usage. The other protocols always send it.
    pub include_usage: bool,
}
