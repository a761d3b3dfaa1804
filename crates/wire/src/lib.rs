//! Converts [conversations](cuecard_core::conversation) to and from the JSON of each [`Protocol`].
//!
//! Each protocol has one codec, which decodes and encodes both requests and responses. Within one protocol
//! nothing is lost: decoding and then encoding gives equal JSON. Between protocols, the encoder lists what
//! it could not express. This crate does no I/O, and leaves HTTP and event framing to its callers.
//!
//! ```
//! use cuecard_core::conversation::Protocol;
//! use serde_json::json;
//!
//! let body = json!({"model": "m", "system": "Be brief.", "top_k": 5, "messages": [{"role": "user", "content": "Hi"}]});
//! let request = cuecard_wire::decode_request(Protocol::Anthropic, &body)?;
//! assert_eq!(json!(cuecard_wire::encode_request(Protocol::Anthropic, &request, None).body), body);
//!
//! let translated = cuecard_wire::encode_request(Protocol::Chat, &request, None);
//! assert_eq!(json!(translated.body)["messages"][0], json!({"role": "system", "content": "Be brief."}));
//! assert_eq!(translated.losses, ["`top_k`"]);
//! # Ok::<(), cuecard_wire::DecodeError>(())
//! ```
//!
//! [`Protocol`]: cuecard_core::conversation::Protocol

mod anthropic;
mod builder;
mod chat;
mod codec;
mod content;
mod dispatch;
mod encoder;
mod event;
mod fields;
mod gemini;
pub mod history;
mod json;
mod parameters;
mod responses;
pub mod schema;
mod sequence;
mod turns;

pub use self::builder::ResponseBuilder;
pub use self::chat::{
    decode_message as decode_chat_message, encode_message as encode_chat_message, shorten_call_ids,
};
pub use self::codec::{ResponseDecoder, ResponseHead, StreamEncoder};
pub use self::dispatch::{
    EncodedRequest, decode_request, encode_request, encode_response, response_decoder,
    stream_encoder, use_chat_parameters,
};
pub use self::event::{Delta, Event, Frame, parse as parse_response, reencode};
pub use self::fields::DecodeError;
pub use self::gemini::predates_gemini_3;
pub use self::json::Json;
pub use self::parameters::ToolChoice;
pub use self::responses::UNSUPPORTED as UNSUPPORTED_BY_RESPONSES;
