//! Selects the parts of a response that a check reads.
//!
//! A response has content in its text and in the arguments of its tool calls, and either may
//! contain JSON escapes. A check that forbids something reads all of it. A check that requires
//! something reads the arguments only if there is no text, so that a tool call cannot make up for a
//! wrong answer.

use std::sync::LazyLock;

use cuecard_core::ToolCall;
use regex::{Captures, Regex};
use serde_json::Value;

use super::text_of;

/// JSON inside a JSON string has its escapes escaped. Deeper nesting than this is not seen in practice.
const MAX_ESCAPE_DEPTH: usize = 4;

/// The part of a response that one check applies to.
pub(super) struct ResponseText<'a> {
    /// The response's text, or the text of the check's `field`.
    pub(super) text: &'a str,
    /// The response's tool calls. This is empty if the check has a `field`.
    pub(super) tool_calls: &'a [ToolCall],
    /// Whether the check fails when it finds what it looks for.
    pub(super) is_negated: bool,
}

impl ResponseText<'_> {
    /// Returns the text and, if the check reads them, the values of the tool call arguments.
    pub(super) fn parts(&self) -> Vec<String> {
        if self.tool_calls.is_empty() || !(self.is_negated || self.text.is_empty()) {
            return vec![self.text.to_owned()];
        }
        let mut values = Vec::new();
        for call in self.tool_calls {
            match serde_json::from_str(&call.function.arguments) {
                // Skip the parameter names, which come from the tool's author and not from the
                // model.
                Ok(Value::Object(arguments)) => {
                    for argument in arguments.values() {
                        self.collect_scalars(argument, &mut values);
                    }
                }
                _ => values.push(call.function.arguments.clone()),
            }
        }
        if !self.is_negated {
            return vec![values.join("\n")];
        }
        values.insert(0, self.text.to_owned());
        values
    }

    fn collect_scalars(&self, value: &Value, scalars: &mut Vec<String>) {
        match value {
            Value::Null => {}
            Value::Array(items) => {
                for item in items {
                    self.collect_scalars(item, scalars);
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    if self.is_negated {
                        scalars.push(key.clone());
                    }
                    self.collect_scalars(field, scalars);
                }
            }
            scalar => scalars.push(text_of(scalar).into_owned()),
        }
    }

    /// Returns the strings to search: each part as written, and again with its JSON escapes
    /// decoded.
    pub(super) fn searchable_texts(&self, is_json: impl Fn() -> bool) -> Vec<String> {
        let mut texts = Vec::new();
        for mut part in self.parts() {
            for _ in 0..MAX_ESCAPE_DEPTH {
                // In prose, a backslash is more likely part of a path.
                let may_be_json = part.contains('"') || part.contains("\\u");
                if !part.contains('\\') || !(self.is_negated && may_be_json || is_json()) {
                    break;
                }
                let decoded = decode_escapes(&part, |_| true);
                texts.push(std::mem::replace(&mut part, decoded));
            }
            texts.push(part);
        }
        texts
    }

    /// Formats the text and every tool call for an LLM judge. Text that is JSON stays valid JSON.
    pub(super) fn transcript(&self) -> String {
        let needs_no_escape = |c: char| !c.is_control() && c != '"' && c != '\\';
        let mut lines = Vec::new();
        if !self.text.is_empty() {
            lines.push(decode_escapes(self.text, needs_no_escape));
        }
        for call in self.tool_calls {
            let arguments = decode_escapes(&call.function.arguments, |_| true);
            lines.push(format!("Tool call: {}({arguments})", call.function.name));
        }
        lines.join("\n")
    }
}

/// Replaces each JSON escape in `text` by its character, if `should_decode` accepts that character.
fn decode_escapes(text: &str, should_decode: impl Fn(char) -> bool) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        // The first alternative is a surrogate pair, which stands for one character.
        Regex::new(
            r#"\\u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|\\u[[:xdigit:]]{4}|\\["\\/bfnrt]"#,
        )
        .expect("the pattern is valid")
    });
    let decode = |escape: &Captures<'_>| match serde_json::from_str(&format!("\"{}\"", &escape[0]))
    {
        Ok(character) if should_decode(character) => character.to_string(),
        _ => escape[0].to_owned(),
    };
    ESCAPE.replace_all(text, decode).into_owned()
}
