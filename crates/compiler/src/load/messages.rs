//! Parses the messages of a `messages` input.

use cuecard_core::conversation::Message;
use cuecard_core::{Code, Diagnostic};
use cuecard_wire::decode_chat_message;
use serde_json::Value;

/// Returns an error about the message at `index` of the input called `input`.
pub(crate) fn turn_error(code: Code, input: &str, index: usize, what: &str) -> Diagnostic {
    Diagnostic::error(code, format!("in `{input}`, turn {}: {what}", index + 1))
}

/// Returns the error for a message that does not have the format of a history.
pub(crate) fn malformed_turn(input: &str, index: usize, what: &str) -> Diagnostic {
    turn_error(Code::InputType, input, index, what).hint(
        "a message is a map with `role` (user, assistant or tool) and `content`; a tool call's `arguments` are JSON text",
    )
}

/// Parses the JSON messages that were given for the input called `input`.
pub fn parse_messages(input: &str, turns: &[Value]) -> Result<Vec<Message>, Diagnostic> {
    let mut messages = Vec::with_capacity(turns.len());
    for (index, turn) in turns.iter().enumerate() {
        let message = decode_chat_message(turn);
        messages.push(message.map_err(|error| malformed_turn(input, index, &error.to_string()))?);
    }
    Ok(messages)
}
