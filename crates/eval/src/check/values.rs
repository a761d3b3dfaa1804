//! Parses the `value` of a check, and rejects values that would not do what their author intended.

use std::sync::LazyLock;

use cuecard_core::{Diagnostic, truncate_text};
use regex::Regex;
use serde_json::Value;

use super::{CheckSpec, invalid_check, text_of};

const FILE_SCHEME: &str = "file://";

/// Finds a `file://` reference in `value`. promptfoo replaces one with the file's content, so taking
/// it literally would test something other than what the author meant.
pub fn file_reference(value: &Value) -> Option<String> {
    find_reference(value, false)
}

fn find_reference(value: &Value, is_in_map: bool) -> Option<String> {
    match value {
        // A table's cell holds a list or a map as JSON text.
        Value::String(text) if text.starts_with(['[', '{']) && text.contains(FILE_SCHEME) => {
            find_reference(&serde_json::from_str(text).ok()?, is_in_map)
        }
        Value::String(text) => {
            let (scheme, path) = text.trim().split_at_checked(FILE_SCHEME.len())?;
            if !scheme.eq_ignore_ascii_case(FILE_SCHEME) {
                return None;
            }
            // Structured data or a sentence may hold a real URL, which has a third slash.
            let is_url =
                path.starts_with('/') && (is_in_map || path.split_whitespace().count() > 2);
            (!path.is_empty() && !is_url).then(|| truncate_text(text.trim(), 80))
        }
        Value::Array(items) => items.iter().find_map(|item| find_reference(item, is_in_map)),
        // The `source` of a retrieved chunk is only a label.
        Value::Object(fields) => fields
            .iter()
            .filter(|(key, _)| *key != "source")
            .find_map(|(_, field)| find_reference(field, true)),
        _ => None,
    }
}

fn is_scalar(value: &Value) -> bool {
    !(value.is_null() || value.is_array() || value.is_object())
}

impl CheckSpec {
    pub(super) fn reject_file_reference(&self, value: &Value) -> Result<(), Diagnostic> {
        match file_reference(value) {
            Some(reference) => Err(self.requirement_error(&format!(
                "its `value` written out, since `{reference}` is not read from a file"
            ))),
            None => Ok(()),
        }
    }

    /// Returns the value as one string. An empty string is rejected, because every response
    /// contains it.
    pub(super) fn text(&self) -> Result<String, Diagnostic> {
        let text = text_of(&self.value);
        if !is_scalar(&self.value) || text.is_empty() {
            return Err(self.requirement_error("a single string as its `value`"));
        }
        Ok(text.into_owned())
    }

    /// Returns the string that a `contains` check searches for.
    pub(super) fn substring(&self) -> Result<String, Diagnostic> {
        let text = self.text()?;
        if !self.kind.starts_with("not-") {
            return Ok(text);
        }
        if serde_json::from_str::<Vec<String>>(&text).is_ok_and(|items| !items.is_empty()) {
            return Err(self
                .requirement_error("a single string as its `value`")
                .hint("use `not-contains-any` for a list"));
        }
        // A YAML block scalar ends with a newline, which a trimmed response never does.
        let trimmed = text.trim_end_matches('\n');
        Ok(if trimmed.is_empty() { text } else { trimmed.to_owned() })
    }

    /// Returns the prefix for a `starts-with` check. Responses are trimmed, so the prefix must not
    /// start with whitespace.
    pub(super) fn prefix(&self) -> Result<String, Diagnostic> {
        let prefix = self.text()?;
        if self.field.is_none() && prefix.starts_with(char::is_whitespace) {
            return Err(self.requirement_error("a `value` that does not start with white space"));
        }
        Ok(prefix)
    }

    /// Compiles the value as a regular expression.
    pub(super) fn pattern(&self) -> Result<Regex, Diagnostic> {
        static JAVASCRIPT_LITERAL: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("^/.+/[gimsuy]{0,4}$").expect("the pattern is valid"));
        let pattern = self.text()?;
        // Without flags, `/a/` may be a path. It is rejected only in a negated check, where a
        // pattern that never matches would pass unnoticed.
        if JAVASCRIPT_LITERAL.is_match(&pattern)
            && (!pattern.ends_with('/') || self.kind.starts_with("not-"))
        {
            return Err(self
                .requirement_error("a regular expression without JavaScript's slashes and flags")
                .hint(
                    "write `(?i)refund` for `/refund/i`, and `[/]` for a slash that starts a path",
                ));
        }
        if pattern.contains('\u{8}') {
            return Err(self
                .requirement_error("a regular expression without a backspace")
                .hint("put it in single quotes, so that `\\b` is a word boundary"));
        }
        if pattern.starts_with('|') || pattern.ends_with('|') && !pattern.ends_with("\\|") {
            return Err(self.requirement_error(
                "a regular expression without an empty alternative, which matches every reply",
            ));
        }
        Regex::new(&pattern).map_err(|error| {
            let error = error.to_string();
            let cause = error.rsplit("error: ").next().unwrap_or_default();
            self.requirement_error(&format!("a regular expression: {cause}"))
        })
    }

    /// Returns the value as a list of strings. The list may also be written as JSON text, or as one
    /// string with separators.
    pub(super) fn texts(&self) -> Result<Vec<String>, Diagnostic> {
        let parsed = self.value.as_str().and_then(|text| serde_json::from_str(text).ok());
        let items: Vec<Value> = match parsed.or_else(|| self.value.as_array().cloned()) {
            Some(items) => items,
            None => self.split(&self.text()?)?,
        };
        if items.is_empty() || items.iter().any(|item| !is_scalar(item) || item == "") {
            return Err(self.requirement_error("a list of strings as its `value`"));
        }
        if let Some(pair) = items.windows(2).find(|pair| is_split_number(&pair[0], &pair[1])) {
            let message =
                format!("in `{}`, `{}` and the next item may be one number", self.kind, pair[0]);
            return Err(invalid_check(message).hint("put each item in quotes, as in [\"1,000\"]"));
        }
        for item in &items {
            self.reject_file_reference(item)?;
        }
        Ok(items.iter().map(|item| text_of(item).into_owned()).collect())
    }

    /// Splits `list` at its separators, except inside an item that is in double quotes.
    fn split(&self, list: &str) -> Result<Vec<Value>, Diagnostic> {
        static ITEM: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"\s*"([^"]*)"\s*(?:[,，、\n]|$)|([^,，、\n]+)"#)
                .expect("the pattern is valid")
        });
        let unquoted = ITEM.replace_all(list, "$2");
        if let Some(number) = number_with_comma(&unquoted) {
            let message = format!("in `{}`, `{number}` may be one number or a list", self.kind);
            return Err(invalid_check(message).hint(format!(
                "write [\"{number}\"] for one number, or put a space after each comma of a list"
            )));
        }
        let semicolons: &[char] = if self.kind.ends_with("keywords") { &[';', '；'] } else { &[] };
        Ok(ITEM
            .captures_iter(&list.replace(semicolons, ","))
            .map(|item| item.extract::<1>().1[0].trim())
            .filter(|item| !item.is_empty())
            .map(Value::from)
            .collect())
    }
}

/// Whether two list items look like the result of YAML parsing `[1,000]`.
fn is_split_number(first: &Value, second: &Value) -> bool {
    // YAML reads digits with a leading zero as a float or as text.
    let is_group = match second {
        Value::Number(number) if number.is_f64() => {
            number.as_f64().is_some_and(|value| value.fract() == 0.0 && value < 100.0)
        }
        other => {
            let text = text_of(other);
            text == "0" || text.len() == 3 && text.bytes().all(|byte| byte.is_ascii_digit())
        }
    };
    first.as_u64().is_some_and(|number| (1..100).contains(&number)) && is_group
}

/// Finds digits whose comma may be a thousands separator (`1,000`) or a decimal comma (`12,50`).
fn number_with_comma(text: &str) -> Option<&str> {
    static DIGIT_GROUPS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\d+(?:[,，]\d+)+").expect("the pattern is valid"));
    DIGIT_GROUPS.find_iter(text).map(|matched| matched.as_str()).find(|number| {
        let groups: Vec<&str> = number.split([',', '，']).collect();
        groups.len() == 2 || groups[1..].iter().any(|group| group.chars().count() == 3)
    })
}
