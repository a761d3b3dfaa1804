//! Decides which texts of a reply a check reads.
//!
//! A reply says things in its text and in the arguments of its tool calls, and JSON may spell either
//! with escapes. A check that forbids something reads all of that. A check that requires something
//! reads the arguments only if there is no text, so that a tool call cannot make up for a wrong answer.

use std::sync::LazyLock;

use cuecard_core::ToolCall;
use regex::{Captures, Regex};
use serde_json::Value;

use super::text_of;

/// JSON inside a JSON string has its escapes escaped. Deeper nesting than this is not seen in practice.
const MAX_ESCAPE_DEPTH: usize = 4;

/// The part of a reply that one check is about.
pub(super) struct ReplyText<'a> {
    /// The reply's text, or that of the check's `field`.
    pub(super) text: &'a str,
    /// The reply's tool calls, which are none for a check of one field.
    pub(super) tool_calls: &'a [ToolCall],
    /// Whether the check fails when it finds what it looks for.
    pub(super) is_negated: bool,
}

impl ReplyText<'_> {
    /// The text and, if the check reads them, the values of the tool calls' arguments.
    pub(super) fn parts(&self) -> Vec<String> {
        if self.tool_calls.is_empty() || !(self.is_negated || self.text.is_empty()) {
            return vec![self.text.to_owned()];
        }
        let mut values = Vec::new();
        for call in self.tool_calls {
            match serde_json::from_str(&call.function.arguments) {
                // The parameters' names are the tool author's words, not the model's.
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

    /// The texts that a search looks through: each part as written, and with its JSON escapes decoded.
    pub(super) fn searched(&self, is_json: impl Fn() -> bool) -> Vec<String> {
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

    /// The text and every tool call, as a judge is shown them. Text that is JSON stays valid JSON.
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

/// Replaces each JSON escape in `text` by its character, if `is_wanted` accepts that character.
fn decode_escapes(text: &str, is_wanted: impl Fn(char) -> bool) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        // The first alternative is a surrogate pair, which stands for one character.
        Regex::new(
            r#"\\u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|\\u[[:xdigit:]]{4}|\\["\\/bfnrt]"#,
        )
        .expect("the pattern is valid")
    });
    let decode = |escape: &Captures<'_>| match serde_json::from_str(&format!("\"{}\"", &escape[0]))
    {
        Ok(character) if is_wanted(character) => character.to_string(),
        _ => escape[0].to_owned(),
    };
    ESCAPE.replace_all(text, decode).into_owned()
}
