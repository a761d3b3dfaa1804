//! Parses the messages of a `messages` input.

use cuecard_core::conversation::{Message, Protocol};
use cuecard_core::{Code, Diagnostic};
use cuecard_wire::{decode_chat_message, history};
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
    let protocols = Vec::from_iter(turns.iter().map(history::protocol_of));
    let mut index = 0;
    for run in protocols.chunk_by(|a, b| a == b && *a == Protocol::Responses) {
        let malformed = |problem: String| malformed_turn(input, index, &problem);
        match run[0] {
            Protocol::Chat => messages.push(
                decode_chat_message(&turns[index]).map_err(|error| malformed(error.to_string()))?,
            ),
            protocol => messages.extend(
                history::decode_items(protocol, &turns[index..index + run.len()])
                    .map_err(malformed)?,
            ),
        }
        index += run.len();
    }
    Ok(messages)
}
