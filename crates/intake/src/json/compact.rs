//! Rewrites valid JSON in one pass into the form that a model reads best, with no whitespace
//! between tokens and with `中` in place of `\u4e2d`. Numbers, key order and duplicate keys are
//! preserved.

use std::borrow::Cow;

use cuecard_core::json_string_length;

pub(super) struct Compacted {
    pub(super) text: String,
    /// The first key found twice in one object, including its quotes.
    pub(super) repeated_key: Option<String>,
}

/// Compacts `json`, which must be valid. Returns `None` if it is nested deeper than `max_depth`.
pub(super) fn compact(json: &str, max_depth: usize) -> Option<Compacted> {
    let mut text = String::with_capacity(json.len());
    let mut repeated_key = None;
    // `keys` holds the keys of all open objects. `open` holds, for each open list or object, the
    // index in `keys` at which its keys begin.
    let mut keys = Vec::new();
    let mut open = Vec::new();
    let mut last_string = Cow::Borrowed("");
    let mut rest = json;
    while let Some(&byte) = rest.as_bytes().first() {
        let (token, after) =
            rest.split_at(if byte == b'"' { json_string_length(rest.as_bytes()) } else { 1 });
        rest = after;
        match byte {
            b' ' | b'\t' | b'\n' | b'\r' => continue,
            b'"' => last_string = unescape(token),
            b':' => keys.push(std::mem::take(&mut last_string)),
            b'[' | b'{' if open.len() == max_depth => return None,
            b'[' | b'{' => open.push(keys.len()),
            b']' | b'}' => {
                let first = open.pop().unwrap_or_default();
                keys[first..].sort_unstable();
                if let Some(pair) = keys[first..].windows(2).find(|pair| pair[0] == pair[1]) {
                    repeated_key.get_or_insert_with(|| pair[0].to_string());
                }
                keys.truncate(first);
            }
            _ => {}
        }
        text.push_str(if byte == b'"' { &last_string } else { token });
    }
    Some(Compacted { text, repeated_key })
}

/// Removes unnecessary escapes from a JSON string. A string with an unpaired surrogate is
/// unchanged, since that can only be written as an escape.
fn unescape(string: &str) -> Cow<'_, str> {
    if !string.as_bytes().contains(&b'\\') || !string.contains("\\u") {
        return string.into();
    }
    serde_json::from_str::<serde_json::Value>(string)
        .map_or(string.into(), |decoded| decoded.to_string().into())
}
