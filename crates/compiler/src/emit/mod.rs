//! The last stage: what the budget kept becomes messages, and the messages a provider's body.

mod anthropic;
mod cache;
mod draft;
mod fit;
mod format;
mod gemini;
mod openai;
mod replay;
mod request;
mod schema;
mod turns;

use cuecard_core::Digest;

pub(crate) use self::draft::{BuiltInText, Draft, Packed};
pub(crate) use self::format::Format;
pub(crate) use self::replay::keep_replayed;
pub use self::request::Request;

/// The media type and the base64 of what [`data_url`](crate::ir::data_url) made; none for a web address.
fn split_data_url(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("data:")?.split_once(";base64,")
}

/// What is sent for the `id` of a tool call that another provider gave, and this one refuses.
fn replacement_id(id: &str) -> String {
    format!("call_{}", Digest::of(id))
}
