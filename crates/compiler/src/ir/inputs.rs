//! The input values of a call, as the caller supplies them.

use super::ToolSet;
use std::path::PathBuf;
use std::sync::Arc;

use cuecard_core::ChatMessage;
use cuecard_core::conversation::Message;
use cuecard_intake::TableLayout;
use cuecard_wire::{encode_chat_message, history};
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

/// The values of one call, keyed by input name.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Inputs(pub(crate) IndexMap<String, InputValue>);

/// A value that has not yet been checked against its input's type.
#[derive(Debug, Clone)]
pub(crate) enum InputValue {
    Json(Value),
    /// Text that will be parsed as the input's type, such as a command-line argument or a CSV cell.
    Unparsed(String),
    Messages(Vec<Message>),
    Files(Vec<Attachment>),
    Chunks(Vec<Retrieved>),
    /// Tools that were validated when they were bound.
    Tools(Arc<ToolSet>),
    /// The result of a step that has not run. A request with one can be measured, but not sent.
    Pending,
}

impl Inputs {
    /// Creates an empty set of inputs.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets an input to a JSON value, which must match the input's type. A value is never
    /// interpreted as a file path.
    pub fn set(self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.set_value(name, InputValue::Json(value.into()))
    }

    /// Sets an input from text that is parsed as the input's type. For example, `2.10` stays text
    /// for a `string`, and becomes a number for a `number`.
    pub fn set_unparsed(self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.set_value(name, InputValue::Unparsed(text.into()))
    }

    /// Sets a `messages` input.
    pub fn messages(self, name: impl Into<String>, messages: Vec<ChatMessage>) -> Self {
        self.conversation(name, messages.into_iter().map(history::from_chat_message).collect())
    }

    /// Sets a `messages` input from messages that are already in the compiler's own format.
    pub fn conversation(self, name: impl Into<String>, messages: Vec<Message>) -> Self {
        self.set_value(name, InputValue::Messages(messages))
    }

    /// Sets a `files` input.
    pub fn files(
        self,
        name: impl Into<String>,
        files: impl IntoIterator<Item = Attachment>,
    ) -> Self {
        self.set_value(name, InputValue::Files(files.into_iter().collect()))
    }

    /// Sets a `chunks` input.
    pub fn chunks(
        self,
        name: impl Into<String>,
        chunks: impl IntoIterator<Item = Retrieved>,
    ) -> Self {
        self.set_value(name, InputValue::Chunks(chunks.into_iter().collect()))
    }

    /// Adds the values of `more`, which replace existing values with the same name.
    pub fn merge(mut self, more: &Self) -> Self {
        self.0.extend(more.0.clone());
        self
    }

    /// Replaces the files of each `files` input with the result of `change`.
    pub fn map_files<E>(
        mut self,
        mut change: impl FnMut(&[Attachment]) -> Result<Vec<Attachment>, E>,
    ) -> Result<Self, E> {
        for input_value in self.0.values_mut() {
            if let InputValue::Files(files) = input_value {
                *files = change(files)?;
            }
        }
        Ok(self)
    }

    /// Returns the values in the format of an inputs file. For an in-memory file, only its name is
    /// included.
    pub fn to_json(&self) -> Map<String, Value> {
        let file = |file: &Attachment| match &file.origin {
            Origin::Path(path) => json!(path.to_string_lossy()),
            // An uploaded file's name must never be read back as a path.
            Origin::Bytes(_) => json!({"uploaded": file.name}),
        };
        let chunk = |Retrieved { text, source, locator, score, fields, .. }: &Retrieved| json!({"text": text, "source": source, "locator": locator, "score": score, "fields": fields});
        let value = |input_value: &InputValue| match input_value {
            InputValue::Json(value) => value.clone(),
            InputValue::Unparsed(text) => json!(text),
            InputValue::Messages(messages) => {
                json!(Vec::from_iter(messages.iter().map(encode_chat_message)))
            }
            InputValue::Tools(set) => json!(set.tools),
            InputValue::Pending => Value::Null,
            InputValue::Files(files) => files.iter().map(file).collect(),
            InputValue::Chunks(chunks) => chunks.iter().map(chunk).collect(),
        };
        self.0.iter().map(|(name, input_value)| (name.clone(), value(input_value))).collect()
    }

    /// Returns whether the values have at most `bytes` of text in total, and no files, chunks or images.
    pub fn is_text_within(&self, bytes: usize) -> bool {
        let size = |value: &InputValue| match value {
            InputValue::Json(value) => Some(json_size(value)),
            InputValue::Unparsed(text) => Some(text.len()),
            InputValue::Messages(messages) => messages.iter().map(message_size).sum(),
            InputValue::Tools(set) => {
                Some(set.tools.iter().map(|tool| json_size(tool.definition())).sum())
            }
            InputValue::Files(_) | InputValue::Chunks(_) | InputValue::Pending => None,
        };
        self.0.values().map(size).sum::<Option<usize>>().is_some_and(|total| total <= bytes)
    }

    /// Returns the files of the input `name`.
    pub fn attachments(&self, name: &str) -> &[Attachment] {
        if let Some(InputValue::Files(files)) = self.0.get(name) { files } else { &[] }
    }

    /// Returns whether the input `name` is given as anything but null or an empty list.
    pub(crate) fn has_value(&self, name: &str) -> bool {
        match self.0.get(name) {
            Some(InputValue::Json(Value::Array(items))) => !items.is_empty(),
            Some(InputValue::Tools(set)) => !set.tools.is_empty(),
            Some(InputValue::Json(Value::Null)) | None => false,
            Some(_) => true,
        }
    }

    /// Returns whether the input `name` is the result of a step that has not run.
    pub(crate) fn is_pending(&self, name: &str) -> bool {
        matches!(self.0.get(name), Some(InputValue::Pending))
    }

    /// Returns whether any input is the result of a step that has not run.
    pub fn has_pending(&self) -> bool {
        self.0.values().any(|value| matches!(value, InputValue::Pending))
    }

    pub(crate) fn set_value(mut self, name: impl Into<String>, input_value: InputValue) -> Self {
        self.0.insert(name.into(), input_value);
        self
    }
}

/// Returns the approximate size of `value` in bytes.
fn json_size(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(json_size).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| key.len() + json_size(field)).sum()
        }
        _ => size_of::<f64>(),
    }
}

/// Returns the bytes of text in `message`, or `None` if it has an image.
fn message_size(message: &Message) -> Option<usize> {
    message.images().next().is_none().then(|| message.text_bytes())
}

/// An entry of a `files` input: a file, a directory, or a glob pattern such as `notes/**/*.md`. It
/// is only read if an active section needs it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Attachment {
    /// The file's path or name. Locators show the shortest suffix that is unique within the call.
    pub name: String,
    /// Where the file's content is stored.
    pub origin: Origin,
    /// A media type that overrides the file extension.
    pub media_type: Option<String>,
    /// The text encoding, if it is not UTF-8.
    pub encoding: Option<String>,
    /// Options for reading a table: its separator, its header line, and whether to include hidden
    /// cells.
    pub layout: TableLayout,
    /// Whether the file was found through a directory or pattern. Such a file is skipped if its
    /// type is unsupported.
    pub is_discovered: bool,
}

/// Where the content of an [`Attachment`] is stored.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    /// On disk, at a file path, a directory or a glob pattern.
    Path(PathBuf),
    /// In memory.
    Bytes(Arc<[u8]>),
}

impl Attachment {
    /// Attaches a file, or all the files in a directory or glob pattern.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self::new(path.to_string_lossy().into_owned(), Origin::Path(path))
    }

    /// Attaches an in-memory file. The extension of `name` determines the format of a text file.
    pub fn bytes(name: impl Into<String>, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self::new(name.into(), Origin::Bytes(bytes.into()))
    }

    fn new(name: String, origin: Origin) -> Self {
        Self {
            name,
            origin,
            media_type: None,
            encoding: None,
            layout: TableLayout::default(),
            is_discovered: false,
        }
    }

    /// Returns the last component of the name.
    pub fn file_name(&self) -> &str {
        cuecard_core::file_name(&self.name)
    }

    /// Sets the media type.
    pub fn media_type(self, media_type: impl Into<String>) -> Self {
        Self { media_type: Some(media_type.into()), ..self }
    }

    /// Includes the hidden sheets, rows and columns of a workbook.
    pub fn include_hidden(self) -> Self {
        Self { layout: TableLayout { include_hidden: true, ..self.layout }, ..self }
    }

    /// Sets the text encoding, using a WHATWG label such as `gbk`.
    pub fn encoding(self, encoding: impl Into<String>) -> Self {
        Self { encoding: Some(encoding.into()), ..self }
    }
}

/// One result from the caller's retriever. It is sent whole or not at all, unless the section has
/// `overflow: truncate`.
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct Retrieved {
    /// The text.
    pub text: String,
    /// The name of the source document, as used in citations.
    pub source: String,
    /// The chunk's location in the source. Default: `chunk:N`, numbered within the source.
    pub locator: Option<String>,
    /// The relevance score. Higher is better.
    pub score: Option<f64>,
    /// The columns that `where`, `each`, `rank_fields` and `stats` can use. They are not sent.
    pub fields: Map<String, Value>,
    /// The chunk's embedding, for `rank_by`.
    pub vector: Option<Arc<[f32]>>,
}

impl Retrieved {
    /// Creates a chunk with only a source and a text.
    pub fn new(source: impl Into<String>, text: impl Into<String>) -> Self {
        Self { source: source.into(), text: text.into(), ..Self::default() }
    }
}
