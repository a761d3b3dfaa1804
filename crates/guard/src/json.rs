//! Changes the texts and numbers of JSON in place. Parsing and printing it again would round long
//! numbers and change what was never touched.

use serde::de::IgnoredAny;
use serde_json::Value;

/// `json` with each key, string and number replaced by what `change` makes of it, if anything. That is
/// given the nearest key, and the value as text. None if `json` is not JSON.
pub fn map_scalars(
    json: &str,
    mut change: impl FnMut(&str, &str) -> Option<String>,
) -> Option<String> {
    serde_json::from_str::<IgnoredAny>(json).ok()?;
    let (mut out, mut key, mut rest) = (String::with_capacity(json.len()), String::new(), json);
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
        key = if is_key { value } else { key };
        rest = &rest[length..];
    }
    Some(out + rest)
}
