//! The type-checked value of an input.

use std::borrow::Cow;
use std::sync::Arc;

use cuecard_core::conversation::Message;
use cuecard_wire::history::to_chat_message;
use minijinja::value::Serde;
use serde_json::Value;

use crate::index::IndexedSource;
use crate::ir::{Attachment, ToolSet};

/// An input's value, checked against its declared type.
#[derive(Debug)]
pub(crate) enum BoundValue<'a> {
    /// An omitted optional input. Templates see it as undefined.
    Absent,
    /// A string, number, boolean, date or other JSON value.
    Value(Cow<'a, Value>),
    Messages(Cow<'a, [Message]>),
    Tools(Arc<ToolSet>),
    Files(Cow<'a, [Attachment]>),
    Chunks(Vec<Arc<IndexedSource>>),
    Vector(Arc<[f32]>),
}

impl BoundValue<'_> {
    /// Returns the value that templates and conditions see. For files, that is their names.
    pub(crate) fn to_value(&self) -> minijinja::Value {
        match self {
            Self::Absent => minijinja::Value::UNDEFINED,
            Self::Value(value) => Serde(value).into(),
            Self::Messages(messages) => {
                Serde(Vec::from_iter(messages.iter().map(to_chat_message))).into()
            }
            Self::Tools(set) => Serde(&set.tools).into(),
            Self::Vector(vector) => Serde(vector).into(),
            Self::Chunks(sources) => Serde(
                sources.iter().flat_map(|indexed| indexed.source.chunks()).collect::<Vec<_>>(),
            )
            .into(),
            Self::Files(files) => {
                files.iter().map(|file| file.file_name().to_owned()).collect::<Vec<_>>().into()
            }
        }
    }

    /// Returns the strings in the value, for use as a ranking query.
    pub(crate) fn texts(&self) -> Vec<Cow<'_, str>> {
        fn leaves(value: &Value) -> Vec<Cow<'_, str>> {
            match value {
                Value::String(text) => vec![text.into()],
                Value::Number(number) => vec![number.to_string().into()],
                Value::Array(items) => items.iter().flat_map(leaves).collect(),
                Value::Object(members) => members.values().flat_map(leaves).collect(),
                Value::Null | Value::Bool(_) => Vec::new(),
            }
        }
        match self {
            Self::Value(value) => leaves(value),
            Self::Messages(messages) => {
                messages.iter().flat_map(Message::texts).map(Cow::from).collect()
            }
            Self::Tools(set) => set.tools.iter().flat_map(|tool| leaves(tool.function())).collect(),
            Self::Absent | Self::Files(_) | Self::Chunks(_) | Self::Vector(_) => Vec::new(),
        }
    }
}
