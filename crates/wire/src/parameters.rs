//! Helpers for translating request parameters. Every translation goes through the names that Chat
//! Completions uses, so each protocol needs only two conversions.

use serde_json::{Map, Value, json};

use crate::encoder::Encoder;

/// Whether and how the model must use tools.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolChoice<'a> {
    /// The model decides.
    Auto,
    /// The model must not call a tool.
    None,
    /// The model must call at least one tool.
    Required,
    /// The model must call the tool with this name.
    Named(&'a str),
}

impl<'a> ToolChoice<'a> {
    /// Reads a `tool_choice` parameter in OpenAI's or Anthropic's format.
    pub fn parse(choice: &'a Value) -> Option<Self> {
        if let Some(name) = choice.get("function").unwrap_or(choice)["name"].as_str() {
            return Some(Self::Named(name));
        }
        match choice.get("type").unwrap_or(choice).as_str()? {
            "auto" => Some(Self::Auto),
            "none" => Some(Self::None),
            "required" | "any" => Some(Self::Required),
            _ => None,
        }
    }

    /// Returns the choice in the format of Chat Completions.
    pub(crate) fn to_chat(self) -> Value {
        match self {
            Self::Auto => "auto".into(),
            Self::None => "none".into(),
            Self::Required => "required".into(),
            Self::Named(name) => json!({"type": "function", "function": {"name": name}}),
        }
    }
}

/// A parameter's Chat Completions name, and its path in another protocol, with dots between the keys.
pub(crate) type Rename = (&'static str, &'static str);

/// Moves the parameters in `renames` from their Chat Completions names to their paths.
pub(crate) fn rename_from_chat(fields: &mut Map<String, Value>, renames: &[Rename]) {
    for (chat_name, path) in renames.iter().filter(|(chat_name, path)| chat_name != path) {
        if let Some(value) = fields.shift_remove(*chat_name) {
            set_path(fields, path, value);
        }
    }
}

/// Takes the parameters in `renames` out of `fields`, and returns them under their Chat Completions names.
pub(crate) fn rename_to_chat(
    fields: &mut Map<String, Value>,
    renames: &[Rename],
) -> Map<String, Value> {
    let take =
        |(chat_name, path): &Rename| Some(((*chat_name).to_owned(), take_path(fields, path)?));
    renames.iter().filter_map(take).collect()
}

/// Sets the value at a dotted `path`, keeping the other fields of each object on the way.
pub(crate) fn set_path(fields: &mut Map<String, Value>, path: &str, value: Value) {
    match path.split_once('.') {
        None => drop(fields.insert(path.to_owned(), value)),
        Some((key, rest)) => {
            if let Value::Object(inner) = fields.entry(key).or_insert_with(|| json!({})) {
                set_path(inner, rest, value);
            }
        }
    }
}

/// Removes and returns the value at a dotted `path`, unless it is null.
pub(crate) fn take_path(fields: &mut Map<String, Value>, path: &str) -> Option<Value> {
    match path.split_once('.') {
        None => fields.shift_remove(path).filter(|value| !value.is_null()),
        Some((key, rest)) => take_path(fields.get_mut(key)?.as_object_mut()?, rest),
    }
}

/// Records each parameter in `fields` that still has a value as lost.
pub(crate) fn lose_remaining(encoder: &mut Encoder, fields: &Map<String, Value>) {
    for (key, value) in fields {
        let is_empty = match value {
            Value::Array(items) => items.is_empty(),
            Value::Object(inner) => inner.is_empty(),
            other => other.is_null(),
        };
        if !is_empty {
            encoder.lose_field(key);
        }
    }
}

/// Converts OpenAI's `stop`, which may be a single string, to the list that other protocols require.
pub(crate) fn stop_sequences(stop: Value) -> Value {
    if stop.is_string() { json!([stop]) } else { stop }
}

/// Returns the `response_format` of Chat Completions that enforces `schema`.
pub(crate) fn schema_format(schema: &Value) -> Value {
    json!({"type": "json_schema", "json_schema": {"name": "response", "schema": schema}})
}
