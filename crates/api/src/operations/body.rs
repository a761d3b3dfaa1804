//! Parses JSON request bodies, and estimates and limits the memory that they need.

use cuecard_core::{Code, Diagnostic, Error};
use cuecard_runtime::with_exact_numbers;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::invalid_request;

/// The most JSON values in a body, since two bytes can take a hundred once parsed. It is enough for the
/// embedding vectors of over 3,000 chunks.
const MAX_JSON_VALUES: usize = 5_000_000;

/// Estimates the number of values in `json` by counting the commas and opening brackets outside strings.
fn count_values(json: &[u8]) -> usize {
    let mut values = 0;
    let mut rest = json;
    while !rest.is_empty() {
        let (outside, from_quote) = rest.split_at(memchr::memchr(b'"', rest).unwrap_or(rest.len()));
        values += outside.iter().filter(|byte| b",[{".contains(byte)).count();
        rest = from_quote.get(cuecard_core::json_string_length(from_quote)..).unwrap_or_default();
    }
    values
}

/// Estimates the peak memory needed to handle a request with this `body`, excluding the parsing of its files.
pub fn estimate_memory(body: &[u8]) -> usize {
    /// The memory per JSON value: the parsed value, the copy that a template sees, and the allocator's overhead.
    const VALUE_BYTES: usize = 320;
    // For a small body, a rough estimate is cheaper than counting.
    let values = if body.len() < 16 << 10 {
        body.len() / 4
    } else {
        count_values(body).min(MAX_JSON_VALUES)
    };
    4 * body.len() + VALUE_BYTES * values
}

/// Parses `body` as JSON. A number that would lose precision is kept as a string.
pub fn parse_json(body: &[u8]) -> Result<Value, Error> {
    let not_json = |error: &dyn std::fmt::Display| {
        Diagnostic::error(Code::InvalidRequest, format!("the body is not JSON: {error}"))
    };
    if body.len() > 2 * MAX_JSON_VALUES && count_values(body) > MAX_JSON_VALUES {
        let message =
            format!("the body has over {} values", cuecard_core::format_count(MAX_JSON_VALUES));
        return Err(Diagnostic::error(Code::BodyTooLarge, message)
            .hint("send bulk data as a `files` input")
            .into());
    }
    let text = str::from_utf8(body).map_err(|error| not_json(&error))?;
    Ok(with_exact_numbers(text, serde_json::from_str(text).map_err(|error| not_json(&error))?))
}

/// Deserializes `arguments` as a `T`.
pub fn deserialize<T: DeserializeOwned>(arguments: Value) -> Result<T, Error> {
    // The parser's message may quote a whole value.
    serde_json::from_value(arguments).map_err(|error| {
        invalid_request(cuecard_core::truncate_text(&error.to_string(), 300)).into()
    })
}
