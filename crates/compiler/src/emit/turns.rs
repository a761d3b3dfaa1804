//! What Anthropic's and Gemini's bodies share: system text apart from the turns, turns that alternate,
//! and a tool call's arguments as an object.

use cuecard_core::{Api, Content, ImageUrl, Message, Part, Role, ToolCall};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

/// A part of a message, whether that is plain text or a list.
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

/// The blocks of one side's turn.
pub(super) struct Turn<B> {
    pub(super) is_assistant: bool,
    pub(super) blocks: Vec<B>,
}

/// The blocks of all the system messages, and those of the others in alternating turns.
pub(super) fn gather<'a, B>(
    messages: &'a [Message],
    mut blocks_of: impl FnMut(usize, &'a Message) -> Vec<B>,
) -> (Vec<B>, Vec<Turn<B>>) {
    let (mut system, mut turns) = (Vec::new(), Vec::<Turn<B>>::new());
    for (index, message) in messages.iter().enumerate() {
        let (blocks, is_assistant) = (blocks_of(index, message), message.role == Role::Assistant);
        match turns.last_mut() {
            _ if message.role == Role::System => system.extend(blocks),
            Some(last) if last.is_assistant == is_assistant => last.blocks.extend(blocks),
            _ if blocks.is_empty() => {}
            _ => turns.push(Turn { is_assistant, blocks }),
        }
    }
    (system, turns)
}

/// What `api` attached to an assistant's `message` and wants back.
pub(super) fn replayed(api: Api, message: &Message) -> &[Value] {
    let data = message.provider_data.as_ref().filter(|_| message.role == Role::Assistant);
    data.and_then(|data| data.get(api.replay_key()?)?.as_array()).map_or(&[], Vec::as_slice)
}

/// The arguments of `call` with every digit as written. Text that is no object is put inside one.
pub(super) fn arguments(call: &ToolCall) -> Box<RawValue> {
    let text = call.function.arguments.trim();
    let object =
        text.starts_with('{').then(|| RawValue::from_string(text.to_owned()).ok()).flatten();
    object.unwrap_or_else(|| {
        let wrapped = if text.is_empty() { json!({}) } else { json!({"arguments": text}) };
        to_raw_value(&wrapped).expect("every key is text")
    })
}

/// Sets `key` in the map under `name`, beside what that holds already.
pub(super) fn set_within(fields: &mut Map<String, Value>, name: &str, key: &str, value: Value) {
    if let Value::Object(inner) = fields.entry(name).or_insert_with(|| json!({})) {
        inner.insert(key.to_owned(), value);
    }
}

/// OpenAI's `stop` may be one text, and the others' is always a list.
pub(super) fn stop_sequences(stop: Value) -> Value {
    if stop.is_string() { json!([stop]) } else { stop }
}
