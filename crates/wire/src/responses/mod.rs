//! OpenAI's Responses API. Its input and output are lists of items: messages, tool calls, their results and reasoning.

mod decode_request;
mod decode_response;
mod encode_request;
mod encode_response;
mod parameters;

use std::borrow::Cow;

use cuecard_core::conversation::{Request, Response};
use serde_json::{Map, Value};

pub(crate) use self::decode_request::decode_item;
pub(crate) use self::encode_request::reasoning_item;
pub use self::parameters::UNSUPPORTED;
use crate::codec::{Codec, ResponseDecoder, ResponseHead, StreamEncoder};
use crate::encoder::Encoder;
use crate::fields::DecodeError;
use crate::json::Json;

pub(crate) struct Responses;

impl Codec for Responses {
    fn decode_request(&self, body: &Value) -> Result<Request, DecodeError> {
        decode_request::request(body)
    }

    fn encode_request<'a>(
        &self,
        encoder: &mut Encoder,
        request: &'a Request,
        parameters: Cow<'a, Map<String, Value>>,
    ) -> Json<'a> {
        encode_request::request(encoder, request).with_parameters(parameters).into()
    }

    fn export_parameters(
        &self,
        encoder: &mut Encoder,
        fields: Map<String, Value>,
    ) -> Map<String, Value> {
        parameters::to_chat(encoder, fields)
    }

    fn import_parameters(
        &self,
        encoder: &mut Encoder,
        fields: Map<String, Value>,
        _: &str,
    ) -> Map<String, Value> {
        parameters::from_chat(encoder, fields)
    }

    fn response_decoder(&self) -> Box<dyn ResponseDecoder> {
        Box::<decode_response::Decoder>::default()
    }

    fn encode_response<'a>(&self, head: &'a ResponseHead, response: &'a Response) -> Json<'a> {
        encode_response::body(head, response)
    }

    fn stream_encoder(&self, head: ResponseHead) -> Box<dyn StreamEncoder> {
        Box::new(encode_response::Stream::new(head))
    }
}
