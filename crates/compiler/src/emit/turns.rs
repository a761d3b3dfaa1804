//! Conversions that the Anthropic and Gemini encoders share. Both APIs need the system text
//! separate from the turns, alternating roles, and tool call arguments as an object.

use cuecard_core::{Api, Content, ImageUrl, Message, Part, Role, ToolCall};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

/// One part of a message's content, which is either a string or a list of parts.
#[derive(Clone, Copy)]
pub(super) enum Piece<'a> {
    Text(&'a str),
    Image(&'a ImageUrl),
}

pub(super) fn pieces(message: &Message) -> Vec<Piece<'_>> {
    if let Some(Content::Text(text)) = &message.content {
        return vec![Piece::Text(text)];
    }
    let parts = message.parts().iter();
    parts
        .map(|part| match part {
            Part::Text { text } => Piece::Text(text),
            Part::ImageUrl { image_url } => Piece::Image(image_url),
        })
        .collect()
}

/// The blocks of one user or assistant turn.
pub(super) struct Turn<B> {
    pub(super) is_assistant: bool,
    pub(super) blocks: Vec<B>,
}

/// Returns the blocks of all system messages, and those of the other messages merged into
/// alternating turns.
pub(super) fn gather<'a, B>(
    messages: &'a [Message],
    mut blocks_of: impl FnMut(usize, &'a Message) -> Vec<B>,
) -> (Vec<B>, Vec<Turn<B>>) {
    let mut system = Vec::new();
    let mut turns = Vec::<Turn<B>>::new();
    for (index, message) in messages.iter().enumerate() {
        let blocks = blocks_of(index, message);
        let is_assistant = message.role == Role::Assistant;
        match turns.last_mut() {
            _ if message.role == Role::System => system.extend(blocks),
            Some(last) if last.is_assistant == is_assistant => last.blocks.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => turns.push(Turn { is_assistant, blocks }),
        }
    }
    (system, turns)
}

/// Returns the data that `api` attached to an assistant `message` and expects back.
pub(super) fn replayed(api: Api, message: &Message) -> &[Value] {
    if message.role != Role::Assistant {
        return &[];
    }
    let data = message.provider_data.as_ref();
    data.and_then(|data| data.get(api.provider_data_key()?)?.as_array()).map_or(&[], Vec::as_slice)
}

/// Returns the arguments of `call` with numbers exactly as written. Text that is not a JSON object
/// is wrapped in one.
pub(super) fn arguments(call: &ToolCall) -> Box<RawValue> {
    let text = call.function.arguments.trim();
    let object =
        text.starts_with('{').then(|| RawValue::from_string(text.to_owned()).ok()).flatten();
    object.unwrap_or_else(|| {
        let wrapped = if text.is_empty() { json!({}) } else { json!({"arguments": text}) };
        to_raw_value(&wrapped).expect("every key is text")
    })
}

/// Sets `key` in the nested map `name`, keeping its other entries.
pub(super) fn set_within(fields: &mut Map<String, Value>, name: &str, key: &str, value: Value) {
    if let Value::Object(inner) = fields.entry(name).or_insert_with(|| json!({})) {
        inner.insert(key.to_owned(), value);
    }
}

/// Converts OpenAI's `stop`, which may be a single string, to the list that other APIs require.
pub(super) fn stop_sequences(stop: Value) -> Value {
    if stop.is_string() { json!([stop]) } else { stop }
}
