//! Edits the strings and numbers of a JSON text in place. Parsing and serializing it again would
//! round long numbers and reformat the parts that were not edited.

use serde::de::IgnoredAny;
use serde_json::Value;

/// Calls `change` for each key, string and number in `json`, and substitutes the string that it
/// returns, if any. Returns `None` if `json` is not valid JSON.
///
/// `change` receives the most recent key (empty for a key itself) and the value as text.
pub fn map_scalars(
    json: &str,
    mut change: impl FnMut(&str, &str) -> Option<String>,
) -> Option<String> {
    serde_json::from_str::<IgnoredAny>(json).ok()?;
    let mut out = String::with_capacity(json.len());
    let mut key = String::new();
    let mut rest = json;
    while let Some(start) = rest.find(|c: char| c == '"' || c == '-' || c.is_ascii_digit()) {
        out += &rest[..start];
        rest = &rest[start..];
        let (value, length) = if rest.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
            (strings.next()?.ok()?, strings.byte_offset())
        } else {
            let length = rest
                .find(|c: char| !c.is_ascii_digit() && !"-+.eE".contains(c))
                .unwrap_or(rest.len());
            (rest[..length].to_owned(), length)
        };
        let is_key = rest[length..].trim_start().starts_with(':');
        match change(if is_key { "" } else { &key }, &value) {
            Some(changed) => out += &Value::from(changed).to_string(),
            None => out += &rest[..length],
        }
        if is_key {
            key = value;
        }
        rest = &rest[length..];
    }
    Some(out + rest)
}
