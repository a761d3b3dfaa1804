//! Assembles the selected content into messages, and encodes them as a provider's request body.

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

/// Splits a data URL into its media type and base64 data. Returns `None` for any other URL.
fn split_data_url(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("data:")?.split_once(";base64,")
}

/// Returns a replacement for another provider's tool call ID that this provider would reject.
fn replacement_id(id: &str) -> String {
    format!("call_{}", Digest::of(id))
}
