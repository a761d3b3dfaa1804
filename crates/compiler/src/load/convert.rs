//! Converts a value to the declared type of its input.

use std::borrow::Cow;

use cuecard_core::{Code, Diagnostic};
use serde::Deserialize as _;
use serde_json::Value;

use super::{InputDeclaration, InputType, Prompt, chunks, messages};
use crate::ir::{InputValue, Inputs, Timestamp, ToolSet, exact_json, parse_scalar};
use crate::template::BoundValue;

/// Returns an error if an input's `default` does not match its type.
pub(crate) fn check_default(input: &InputDeclaration) -> Option<Diagnostic> {
    let error = convert(input, input.default.as_ref()?).err()?;
    Some(Diagnostic { message: format!("invalid `default`: {}", error.message), ..error })
}

/// Returns the value of an omitted input of type `kind`.
pub(crate) fn omitted_value<'a>(kind: InputType) -> BoundValue<'a> {
    match kind {
        InputType::Messages => BoundValue::Messages(Cow::Borrowed(&[])),
        InputType::Tools => BoundValue::Tools(ToolSet::new(Vec::new())),
        InputType::Files => BoundValue::Files(Cow::Borrowed(&[])),
        InputType::Chunks => BoundValue::Chunks(Vec::new()),
        _ => BoundValue::Absent,
    }
}

/// Converts `input_value` to the type of `input`, or explains the mismatch.
pub(crate) fn convert<'a>(
    input: &InputDeclaration,
    input_value: &'a InputValue,
) -> Result<BoundValue<'a>, Diagnostic> {
    use InputType as T;
    let type_error = |what: &str| {
        let message = format!("the input `{}` is `{}`, but {what}", input.name, input.kind);
        Diagnostic::error(Code::InputType, message).at(input.location.clone())
    };
    let to_chunks = |items: Result<&[_], &String>| {
        let sources = items.map_err(String::clone).and_then(chunks::sources);
        sources.map(BoundValue::Chunks).map_err(|what| type_error(&what).hint(type_hint(T::Chunks)))
    };
    let value = match (input_value, input.kind) {
        (InputValue::Files(files), T::Files) => return Ok(BoundValue::Files(files.into())),
        (InputValue::Chunks(items), T::Chunks) => return to_chunks(Ok(items)),
        (InputValue::Tools(set), T::Tools) => return Ok(BoundValue::Tools(set.clone())),
        (InputValue::Pending, kind) => return Ok(omitted_value(kind)),
        (InputValue::Tools(_), _) => return Err(type_error("it was given tools")),
        (InputValue::Chunks(_), _) => return Err(type_error("it was given chunks")),
        (InputValue::Messages(turns), T::Messages) => {
            return Ok(BoundValue::Messages(turns.into()));
        }
        (InputValue::Files(_), _) => {
            return Err(type_error("it was given files").hint("declare it as `files`"));
        }
        (InputValue::Messages(_), _) => return Err(type_error("it was given messages")),
        (InputValue::Json(value), _) => Cow::Borrowed(value),
        (InputValue::Unparsed(text), T::String | T::Text | T::Datetime | T::Files) => {
            Cow::Owned(text.as_str().into())
        }
        (InputValue::Unparsed(text), _) if text.starts_with(['[', '{']) => {
            Cow::Owned(exact_json(text).unwrap_or_else(|| text.as_str().into()))
        }
        (InputValue::Unparsed(text), _) => Cow::Owned(parse_scalar(text)),
    };
    match (input.kind, &*value) {
        (T::Json, _)
        | (T::String | T::Text, Value::String(_))
        | (T::Number, Value::Number(_))
        | (T::Boolean, Value::Bool(_)) => Ok(BoundValue::Value(value)),
        (T::Datetime, Value::String(text)) => Timestamp::parse(text.trim())
            .map(|time| {
                BoundValue::Value(Cow::Owned(
                    time.local_datetime().strftime("%Y-%m-%d %H:%M:%S").to_string().into(),
                ))
            })
            .ok_or_else(|| {
                type_error("its text is not an unambiguous date")
                    .hint("write it as 2027-01-31T09:30:00")
            }),
        (T::Messages, Value::Array(turns)) => messages::parse_messages(&input.name, turns)
            .map(|turns| BoundValue::Messages(turns.into())),
        (T::Tools, Value::Array(_)) => Vec::deserialize(&*value)
            .map(|tools| BoundValue::Tools(ToolSet::new(tools)))
            .map_err(|error| type_error(&error.to_string())),
        (T::Files, Value::Array(files)) if files.is_empty() => Ok(omitted_value(T::Files)),
        (T::Chunks, Value::Array(items)) => to_chunks(chunks::parse(items).as_deref()),
        (T::Vector, Value::Array(items)) => chunks::vector(items)
            .map(BoundValue::Vector)
            .ok_or_else(|| type_error("it contains values that are not numbers")),
        (T::Messages | T::Tools | T::Chunks | T::Vector, Value::String(text))
            if text.starts_with('[') =>
        {
            let syntax_error = serde_json::from_str::<serde::de::IgnoredAny>(text)
                .err()
                .map(|error| format!(" that is not JSON: {error}"));
            Err(type_error(&format!("it was given text{}", syntax_error.unwrap_or_default()))
                .hint(type_hint(input.kind)))
        }
        (kind, other) => {
            Err(type_error(&format!("it was given {}", describe(other))).hint(type_hint(kind)))
        }
    }
}

fn describe(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a map",
    }
}

fn type_hint(kind: InputType) -> &'static str {
    match kind {
        InputType::String | InputType::Text | InputType::Json => "give it text, in quotes",
        InputType::Number => "give it a number such as 1234.5, or declare an id as `string`",
        InputType::Boolean => "give it `true` or `false`",
        InputType::Datetime => "give it text such as 2027-01-31T09:30:00",
        InputType::Messages => "give it a list of messages, each with `role` and `content`",
        InputType::Tools => "give it a list of tools in OpenAI's format",
        InputType::Chunks => {
            "give it a list of maps, each with `text`, `source` and any of `locator`, `score`, `fields` and `vector`"
        }
        InputType::Vector => "give it a list of numbers",
        InputType::Files => "give it one file or a list of files",
    }
}

impl Inputs {
    /// Returns the tools that are given for `input`. An invalid value is left for the call to report.
    pub(super) fn tools(&self, input: &InputDeclaration) -> Vec<cuecard_core::Tool> {
        match self.0.get(&*input.name).map(|value| convert(input, value)) {
            Some(Ok(BoundValue::Tools(set))) => set.tools.clone(),
            _ => Vec::new(),
        }
    }

    /// Validates and hashes the tools among these inputs of `prompt`, so that later calls need not. An invalid value
    /// is left for the call to report.
    pub fn with_prepared_tools(mut self, prompt: &Prompt) -> Self {
        for input in prompt.inputs.iter().filter(|input| input.kind == InputType::Tools) {
            if let Some(value) = self.0.get_mut(&*input.name)
                && let Ok(BoundValue::Tools(set)) = convert(input, value)
            {
                *value = InputValue::Tools(set);
            }
        }
        self
    }
}
