//! Removes the fields of a history that are not sent, and rejects content that a history cannot have.
//!
//! Applications keep their own keys on messages, and providers reject keys that they do not know. So only
//! `provider_data` and the unknown fields of a tool call, which came from a provider, are sent.

use std::borrow::Cow;

use cuecard_core::conversation::{Block, BlockKind, Extra, Message};
use cuecard_core::{Code, Diagnostic, Role};
use cuecard_wire::history::PROVIDER_DATA;
use indexmap::IndexSet;
use serde_json::Value;

use crate::load::messages::{malformed_turn, turn_error};

/// The message keys that cuecard interprets. `provider_data` may not override them.
const INTERPRETED_KEYS: [&str; 7] =
    ["role", "content", "name", "tool_calls", "tool_call_id", PROVIDER_DATA, "refusal"];

/// The most keys that a warning lists.
const MAX_LISTED_KEYS: usize = 10;

const CONTENT_FORMAT: &str = "`content` must be text, or a list of `text` and `image_url` parts";

/// Removes the unknown fields of `turns` that are not sent. Returns a warning that lists those that had a value.
pub(super) fn remove(
    input: &str,
    turns: &mut Cow<'_, [Message]>,
) -> Result<Option<Diagnostic>, Diagnostic> {
    let mut unsent = IndexSet::new();
    for index in 0..turns.len() {
        if turns[index].as_plain_text().is_some() {
            continue;
        }
        check_provider_data(&turns[index])
            .map_err(|what| turn_error(Code::InputType, input, index, &what))?;
        if turns[index].role == Role::Tool {
            check_tool_message(input, index, &turns[index])?;
        }
        if !is_clean(&turns[index]) {
            clean(&mut turns.to_mut()[index], &mut unsent)
                .map_err(|what| malformed_turn(input, index, &what))?;
        }
    }
    if unsent.is_empty() {
        return Ok(None);
    }
    let listed = Vec::from_iter(unsent.into_iter().take(MAX_LISTED_KEYS)).join("`, `");
    let message = format!("messages of `{input}` have keys that are not sent: `{listed}`");
    let hint = "put fields that must be sent back to the provider inside `provider_data`";
    Ok(Some(Diagnostic::warning(Code::UnsentKeys, message).hint(hint)))
}

fn check_tool_message(input: &str, index: usize, message: &Message) -> Result<(), Diagnostic> {
    if message.extra.notation.has_alternate_name {
        return Err(malformed_turn(input, index, "the role `function` is not supported"));
    }
    if message.extra.populated_keys().any(|key| key == "tool_calls") {
        return Err(turn_error(
            Code::HistoryToolPair,
            input,
            index,
            "a tool message cannot call tools",
        ));
    }
    Ok(())
}

fn check_provider_data(message: &Message) -> Result<(), String> {
    let data = match message.extra.get(PROVIDER_DATA) {
        None | Some(Value::Null) => return Ok(()),
        Some(Value::Object(data)) => data,
        Some(_) => return Err(format!("`{PROVIDER_DATA}` must be a map")),
    };
    match data.keys().find(|key| INTERPRETED_KEYS.contains(&key.as_str())) {
        Some(key) => Err(format!("`{PROVIDER_DATA}` may not set `{key}`")),
        None => Ok(()),
    }
}

/// Returns whether [`clean`] would leave `message` as it is. Most messages are clean, and need no copy.
fn is_clean(message: &Message) -> bool {
    let is_clean_block = |block: &Block| match &block.kind {
        BlockKind::Text(_) | BlockKind::Image(_) => {
            block.extra.fields().is_none() && block.cache.is_none()
        }
        BlockKind::ToolUse(call) => !call.is_custom && block.extra.get("function").is_none(),
        _ => false,
    };
    let notation = message.extra.notation;
    !notation.has_alternate_name
        && !notation.omits_content
        && message.extra.fields().is_none_or(|fields| fields.keys().all(|key| key == PROVIDER_DATA))
        && message.content().all(is_clean_block)
}

/// Removes the unknown fields of `message`, and adds their keys to `unsent`.
fn clean(message: &mut Message, unsent: &mut IndexSet<String>) -> Result<(), String> {
    // `developer` is sent as `system`, because the two cannot be mixed.
    message.extra.notation.has_alternate_name = false;
    message.extra.notation.omits_content = false;
    for key in message.extra.populated_keys() {
        match key {
            "content" => return Err(CONTENT_FORMAT.to_owned()),
            "name" => return Err("`name` must be text".to_owned()),
            "tool_calls" => return Err(
                "each tool call must have an `id`, and a `function` with `name` and `arguments`"
                    .to_owned(),
            ),
            PROVIDER_DATA | "refusal" => {}
            _ => drop(unsent.insert(key.to_owned())),
        }
    }
    let mut fields = message.extra.take_fields();
    if let Some(data) = fields.shift_remove(PROVIDER_DATA) {
        message.extra.insert(PROVIDER_DATA, data);
    }
    // An assistant's refusal is treated as the content of its message.
    if let Some(Value::String(refusal)) = fields.shift_remove("refusal")
        && message.texts().next().is_none()
    {
        message.blocks.insert(0, Block::text(refusal));
    }
    for block in message.content_mut() {
        clean_block(block, unsent)?;
    }
    Ok(())
}

fn clean_block(block: &mut Block, unsent: &mut IndexSet<String>) -> Result<(), String> {
    let mut removed = Extra::default();
    match &block.kind {
        BlockKind::Text(_) | BlockKind::Image(_) => removed.set_fields(block.extra.take_fields()),
        BlockKind::ToolUse(call) if !call.is_custom => {
            let mut fields = block.extra.take_fields();
            removed.set_fields(fields.shift_remove_entry("function").into_iter().collect());
            block.extra.set_fields(fields);
        }
        BlockKind::ToolUse(_) => return Err("only calls of functions are supported".to_owned()),
        _ => return Err(CONTENT_FORMAT.to_owned()),
    }
    for key in removed.populated_keys() {
        match (key, removed.get(key)) {
            ("function" | "image_url", Some(Value::Object(inner))) => {
                let populated = inner.iter().filter(|(_, value)| !value.is_null());
                unsent.extend(populated.map(|(inner_key, _)| format!("{key}.{inner_key}")));
            }
            _ => drop(unsent.insert(key.to_owned())),
        }
    }
    if block.cache.take().is_some() {
        unsent.insert("cache_control".to_owned());
    }
    Ok(())
}
