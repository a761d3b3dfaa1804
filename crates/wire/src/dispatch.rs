//! The entry points, which choose the codec for a protocol.

use std::borrow::Cow;

use cuecard_core::conversation::{Protocol, Request, Response};
use serde_json::{Map, Value};

use crate::anthropic::Anthropic;
use crate::chat::Chat;
use crate::codec::{Codec, ResponseDecoder, ResponseHead, StreamEncoder};
use crate::encoder::Encoder;
use crate::fields::DecodeError;
use crate::gemini::Gemini;
use crate::json::Json;
use crate::parameters::set_path;
use crate::responses::Responses;

fn codec(protocol: Protocol) -> &'static dyn Codec {
    match protocol {
        Protocol::Chat => &Chat,
        Protocol::Responses => &Responses,
        Protocol::Anthropic => &Anthropic,
        Protocol::Gemini => &Gemini,
    }
}

/// A request in the format of one protocol.
#[derive(Debug)]
pub struct EncodedRequest<'a> {
    /// The request body.
    pub body: Json<'a>,
    /// A description of each thing that the protocol cannot express, and that was therefore left out.
    pub losses: Vec<String>,
}

/// Decodes a request body. It fails only if the messages cannot be told apart, since anything that is not
/// recognized is kept as an unknown field or block.
pub fn decode_request(protocol: Protocol, body: &Value) -> Result<Request, DecodeError> {
    codec(protocol).decode_request(body)
}

/// Encodes `request` in `protocol`. If `stream` is given, it overrides the request's `stream` parameter.
pub fn encode_request(
    protocol: Protocol,
    request: &Request,
    stream: Option<bool>,
) -> EncodedRequest<'_> {
    let mut encoder = Encoder::new(protocol);
    let source = request.parameters.protocol;
    let mut parameters = Cow::Borrowed(&request.parameters.fields);
    if source != protocol {
        parameters =
            Cow::Owned(codec(source).export_parameters(&mut encoder, parameters.into_owned()));
    }
    if let Some(stream) = stream {
        set_streaming(protocol, parameters.to_mut(), stream);
    }
    if source != protocol {
        let fields = parameters.into_owned();
        parameters =
            Cow::Owned(codec(protocol).import_parameters(&mut encoder, fields, &request.model));
    }
    let body = codec(protocol).encode_request(&mut encoder, request, parameters);
    EncodedRequest { body, losses: encoder.into_losses() }
}

/// Converts the parameters of `request` to those of Chat Completions, and describes those that have no equivalent.
pub fn use_chat_parameters(request: &mut Request) -> Vec<String> {
    let mut encoder = Encoder::new(Protocol::Chat);
    let parameters = &mut request.parameters;
    let fields = std::mem::take(&mut parameters.fields);
    parameters.fields = codec(parameters.protocol).export_parameters(&mut encoder, fields);
    parameters.protocol = Protocol::Chat;
    encoder.into_losses()
}

fn set_streaming(protocol: Protocol, parameters: &mut Map<String, Value>, stream: bool) {
    parameters.shift_remove("stream");
    if !stream {
        parameters.shift_remove("stream_options");
        return;
    }
    // Gemini selects streaming by URL.
    if protocol != Protocol::Gemini {
        parameters.insert("stream".into(), true.into());
    }
    if protocol == Protocol::Chat {
        set_path(parameters, "stream_options.include_usage", true.into());
    }
}

/// Returns a decoder for one response.
pub fn response_decoder(protocol: Protocol) -> Box<dyn ResponseDecoder> {
    codec(protocol).response_decoder()
}

/// Encodes a complete response, which may have come from any protocol.
pub fn encode_response<'a>(
    protocol: Protocol,
    head: &'a ResponseHead,
    response: &'a Response,
) -> Json<'a> {
    codec(protocol).encode_response(head, response)
}

/// Returns an encoder for one streamed response, which may come from any protocol. To pass a stream on in
/// its own protocol, use [`reencode`](crate::reencode) instead, which keeps every field.
pub fn stream_encoder(protocol: Protocol, head: ResponseHead) -> Box<dyn StreamEncoder> {
    codec(protocol).stream_encoder(head)
}
