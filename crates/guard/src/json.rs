//! Edits the strings and numbers of a JSON text in place. Parsing and serializing it again would
//! round long numbers and reformat the parts that were not edited.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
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

/// Calls `change` for each string of the JSON or JSON Lines in `text` that may have been written with escapes, as
/// [`map_scalars`] does. An escape can hide a character or a line break from a scan of the whole text.
///
/// Returns `None` if `text` has no escape, or does not start like JSON.
pub fn map_escaped_strings(
    text: &str,
    mut change: impl FnMut(&str, &str) -> Option<String>,
) -> Option<String> {
    if !text.trim_start().starts_with(['{', '[']) || !text.contains('\\') {
        return None;
    }
    let mut change_escaped = |key: &str, value: &str| {
        let is_plain = value.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        if is_plain { None } else { change(key, value) }
    };
    map_scalars(text, &mut change_escaped).or_else(|| {
        let lines = text
            .split('\n')
            .map(|line| map_scalars(line, &mut change_escaped).unwrap_or_else(|| line.to_owned()));
        Some(Vec::from_iter(lines).join("\n"))
    })
}

/// Puts quotes around each placeholder that replaced a number in `text`, if that makes it JSON or JSON Lines again.
pub fn quote_masked_numbers(text: &str) -> Cow<'_, str> {
    static STRING_OR_PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#""(?:[^"\\]|\\.)*"|(-?[0-9.]*\[[A-Z][A-Z0-9_]*\][0-9.]*)"#)
            .expect("the pattern is valid")
    });
    let is_json = |text: &str| {
        serde_json::Deserializer::from_str(text)
            .into_iter::<IgnoredAny>()
            .all(|value| value.is_ok())
    };
    if !text.trim_start().starts_with(['{', '[']) || is_json(text) {
        return text.into();
    }
    let quote = |found: &Captures<'_>| {
        found.get(1).map_or_else(|| found[0].to_owned(), |bare| format!("\"{}\"", bare.as_str()))
    };
    let quoted = STRING_OR_PLACEHOLDER.replace_all(text, quote);
    if is_json(&quoted) { quoted } else { text.into() }
}
