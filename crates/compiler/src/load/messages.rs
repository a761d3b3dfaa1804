//! Parses the messages of a `messages` input.

use cuecard_core::{Code, Content, Diagnostic, Message};
use serde::Deserialize as _;
use serde_json::Value;

/// The message keys that cuecard interprets. `provider_data` may not override them.
pub(crate) const KEYS: [&str; 7] =
    ["role", "content", "name", "tool_calls", "tool_call_id", "provider_data", "refusal"];

pub(crate) fn turn_error(code: Code, input: &str, index: usize, what: &str) -> Diagnostic {
    Diagnostic::error(code, format!("in `{input}`, turn {}: {what}", index + 1))
}

pub(super) fn parse(
    input: &str,
    turns: &[Value],
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Message>, Diagnostic> {
    let mut unsent: Vec<&str> = Vec::new();
    let mut messages = Vec::with_capacity(turns.len());
    for (index, turn) in turns.iter().enumerate() {
        let mut message = Message::deserialize(turn).map_err(|error| {
            turn_error(Code::InputType, input, index, &error.to_string())
                .hint("a message is a map with `role` (user, assistant or tool) and `content`; a tool call's `arguments` are JSON text")
        })?;
        // An assistant's refusal is treated as the content of its message.
        message.content =
            message.content.or(turn["refusal"].as_str().map(|text| Content::Text(text.into())));
        messages.push(message);
        for (key, value) in turn.as_object().into_iter().flatten() {
            // A response serialized by an SDK has many keys that are null or empty.
            let is_empty = value.is_null() || value.as_array().is_some_and(Vec::is_empty);
            if !is_empty
                && !KEYS.contains(&key.as_str())
                && !unsent.contains(&key.as_str())
                && unsent.len() < 10
            {
                unsent.push(key);
            }
        }
    }
    if !unsent.is_empty() {
        let message =
            format!("messages of `{input}` have keys that are not sent: `{}`", unsent.join("`, `"));
        let hint = "put fields that must be sent back to the provider inside `provider_data`";
        warnings.push(Diagnostic::warning(Code::UnsentKeys, message).hint(hint));
    }
    Ok(messages)
}
