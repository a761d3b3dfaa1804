//! Converts a value to the declared type of its input.

use std::borrow::Cow;

use cuecard_core::{Code, Diagnostic};
use serde::Deserialize as _;
use serde_json::Value;

use super::{InputDeclaration, InputType, chunks, messages};
use crate::ir::{Given, Moment, exact_json, typed_scalar};
use crate::template::Bound;

/// The mistake in an input's `default`, if there is one.
pub(crate) fn check_default(input: &InputDeclaration) -> Option<Diagnostic> {
    let mistake = convert(input, input.default.as_ref()?, &mut Vec::new()).err()?;
    Some(Diagnostic { message: format!("wrong `default`: {}", mistake.message), ..mistake })
}

pub(crate) fn absent<'a>(kind: InputType) -> Bound<'a> {
    match kind {
        InputType::Messages => Bound::Messages(Cow::Borrowed(&[])),
        InputType::Tools => Bound::Tools(Vec::new()),
        InputType::Files => Bound::Files(Cow::Borrowed(&[])),
        InputType::Chunks => Bound::Chunks(Vec::new()),
        _ => Bound::Absent,
    }
}

pub(crate) fn convert<'a>(
    input: &InputDeclaration,
    given: &'a Given,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Bound<'a>, Diagnostic> {
    use InputType as T;
    let mistyped = |what: &str| {
        let message = format!("the input `{}` is `{}`, but {what}", input.name, input.kind);
        Diagnostic::error(Code::InputType, message).at(input.place.clone())
    };
    let retrieved = |found: Result<&[_], &String>| {
        let sources = found.map_err(String::clone).and_then(chunks::sources);
        sources.map(Bound::Chunks).map_err(|what| mistyped(&what).hint(expected(T::Chunks)))
    };
    let value = match (given, input.kind) {
        (Given::Files(files), T::Files) => return Ok(Bound::Files(files.into())),
        (Given::Chunks(found), T::Chunks) => return retrieved(Ok(found)),
        (Given::Chunks(_), _) => return Err(mistyped("it was given chunks")),
        (Given::Messages(turns), T::Messages) => return Ok(Bound::Messages(turns.into())),
        (Given::Files(_), _) => {
            return Err(mistyped("it was given files").hint("declare it as `files`"));
        }
        (Given::Messages(_), _) => return Err(mistyped("it was given messages")),
        (Given::Json(value), _) => Cow::Borrowed(value),
        (Given::Typed(text), T::String | T::Text | T::Datetime | T::Files) => {
            Cow::Owned(text.as_str().into())
        }
        (Given::Typed(text), _) if text.starts_with(['[', '{']) => {
            Cow::Owned(exact_json(text).unwrap_or_else(|| text.as_str().into()))
        }
        (Given::Typed(text), _) => Cow::Owned(typed_scalar(text)),
    };
    match (input.kind, &*value) {
        (T::Json, _)
        | (T::String | T::Text, Value::String(_))
        | (T::Number, Value::Number(_))
        | (T::Boolean, Value::Bool(_)) => Ok(Bound::Value(value)),
        (T::Datetime, Value::String(text)) => Moment::parse(text.trim())
            .map(|time| {
                Bound::Value(Cow::Owned(
                    time.clock().strftime("%Y-%m-%d %H:%M:%S").to_string().into(),
                ))
            })
            .ok_or_else(|| {
                mistyped("its text is no clear date").hint("write it as 2027-01-31T09:30:00")
            }),
        (T::Messages, Value::Array(turns)) => {
            messages::parse(&input.name, turns, warnings).map(|turns| Bound::Messages(turns.into()))
        }
        (T::Tools, Value::Array(_)) => Vec::deserialize(&*value)
            .map(Bound::Tools)
            .map_err(|error| mistyped(&error.to_string())),
        (T::Files, Value::Array(files)) if files.is_empty() => Ok(absent(T::Files)),
        (T::Chunks, Value::Array(found)) => retrieved(chunks::parse(found).as_deref()),
        (T::Vector, Value::Array(items)) => chunks::vector(items)
            .map(Bound::Vector)
            .ok_or_else(|| mistyped("not all of it is numbers")),
        (T::Messages | T::Tools | T::Chunks | T::Vector, Value::String(text))
            if text.starts_with('[') =>
        {
            let fault = serde_json::from_str::<serde::de::IgnoredAny>(text)
                .err()
                .map(|error| format!(" that is not JSON: {error}"));
            Err(mistyped(&format!("it was given text{}", fault.unwrap_or_default()))
                .hint(expected(input.kind)))
        }
        (kind, other) => {
            Err(mistyped(&format!("it was given {}", describe(other))).hint(expected(kind)))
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

fn expected(kind: InputType) -> &'static str {
    match kind {
        InputType::String | InputType::Text | InputType::Json => "give it text, in quotes",
        InputType::Number => "give it a number such as 1234.5, or declare an id as `string`",
        InputType::Boolean => "give it `true` or `false`",
        InputType::Datetime => "give it text such as 2027-01-31T09:30:00",
        InputType::Messages => "give it a list of messages, each with `role` and `content`",
        InputType::Tools => "give it a list of tools in OpenAI's shape",
        InputType::Chunks => {
            "give it a list of maps, each with `text`, `source` and any of `locator`, `score`, `fields` and `vector`"
        }
        InputType::Vector => "give it a list of numbers",
        InputType::Files => "give it one file or a list of files",
    }
}
