//! Rewrites valid JSON as a model reads it best, in one pass: no spaces between tokens, and `中`
//! for `\u4e2d`. Numbers, the order of keys and repeated keys stay as they are.

use std::borrow::Cow;

use cuecard_core::json_string_length;

pub(super) struct Compacted {
    pub(super) text: String,
    /// A key that one object has twice, in its quotes.
    pub(super) repeated_key: Option<String>,
}

/// Compacts `json`, which is valid, unless it is nested more than `max_depth` deep.
pub(super) fn compact(json: &str, max_depth: usize) -> Option<Compacted> {
    let mut text = String::with_capacity(json.len());
    let mut repeated_key = None;
    // The keys of all open objects, and where those of each open list or object begin.
    let (mut keys, mut open) = (Vec::new(), Vec::new());
    let mut last_string = Cow::Borrowed("");
    let mut rest = json;
    while let Some(&byte) = rest.as_bytes().first() {
        let (token, after) =
            rest.split_at(if byte == b'"' { json_string_length(rest.as_bytes()) } else { 1 });
        rest = after;
        match byte {
            b' ' | b'\t' | b'\n' | b'\r' => continue,
            b'"' => last_string = readable(token),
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

/// A string with only the escapes that JSON needs. Half a surrogate pair has no other spelling.
fn readable(string: &str) -> Cow<'_, str> {
    if !string.contains("\\u") {
        return string.into();
    }
    serde_json::from_str::<serde_json::Value>(string)
        .map_or(string.into(), |decoded| decoded.to_string().into())
}
