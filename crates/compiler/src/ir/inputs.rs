//! One call's data, and its check against the inputs that a prompt declares.

use std::path::PathBuf;
use std::sync::Arc;

use cuecard_core::Message;
use cuecard_intake::TableLayout;
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

/// The values of one call, by the names of a prompt's inputs.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Inputs(pub(crate) IndexMap<String, InputValue>);

#[derive(Debug, Clone)]
pub(crate) enum InputValue {
    Json(Value),
    /// Text that is to be read as the input's type.
    Typed(String),
    Messages(Vec<Message>),
    Files(Vec<Attachment>),
    Chunks(Vec<Retrieved>),
}

impl Inputs {
    /// No inputs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets an input to a JSON value, which must be of the input's type. No value is ever taken
    /// for a path.
    pub fn set(self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.with(name, InputValue::Json(value.into()))
    }

    /// Sets an input from text as a person types it, to be read as the input's type: `2.10` is that
    /// text for a `string`, and a number for a `number`.
    pub fn set_typed(self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.with(name, InputValue::Typed(text.into()))
    }

    /// Sets a `messages` input.
    pub fn messages(self, name: impl Into<String>, messages: Vec<Message>) -> Self {
        self.with(name, InputValue::Messages(messages))
    }

    /// Sets a `files` input.
    pub fn files(
        self,
        name: impl Into<String>,
        files: impl IntoIterator<Item = Attachment>,
    ) -> Self {
        self.with(name, InputValue::Files(files.into_iter().collect()))
    }

    /// Sets a `chunks` input.
    pub fn chunks(
        self,
        name: impl Into<String>,
        chunks: impl IntoIterator<Item = Retrieved>,
    ) -> Self {
        self.with(name, InputValue::Chunks(chunks.into_iter().collect()))
    }

    /// Its own values and those of `more`, which win where both have one.
    pub fn and(mut self, more: &Self) -> Self {
        self.0.extend(more.0.clone());
        self
    }

    /// With the files of each `files` input replaced by what `change` makes of them.
    pub fn map_files<E>(
        mut self,
        mut change: impl FnMut(&[Attachment]) -> Result<Vec<Attachment>, E>,
    ) -> Result<Self, E> {
        for given in self.0.values_mut() {
            if let InputValue::Files(files) = given {
                *files = change(files)?;
            }
        }
        Ok(self)
    }

    /// In the form of an inputs file. A file that has no path is only named.
    pub fn to_json(&self) -> Map<String, Value> {
        let file = |file: &Attachment| match &file.origin {
            Origin::Path(path) => json!(path.to_string_lossy()),
            // A name that came from outside must never be read back as a path.
            Origin::Bytes(_) => json!({"uploaded": file.name}),
        };
        let chunk = |Retrieved { text, source, locator, score, fields, .. }: &Retrieved| json!({"text": text, "source": source, "locator": locator, "score": score, "fields": fields});
        let value = |given: &InputValue| match given {
            InputValue::Json(value) => value.clone(),
            InputValue::Typed(text) => json!(text),
            InputValue::Messages(messages) => json!(messages),
            InputValue::Files(files) => files.iter().map(file).collect(),
            InputValue::Chunks(chunks) => chunks.iter().map(chunk).collect(),
        };
        self.0.iter().map(|(name, given)| (name.clone(), value(given))).collect()
    }

    /// The files of the input `name`.
    pub fn attachments(&self, name: &str) -> &[Attachment] {
        if let Some(InputValue::Files(files)) = self.0.get(name) { files } else { &[] }
    }

    pub(crate) fn with(mut self, name: impl Into<String>, given: InputValue) -> Self {
        self.0.insert(name.into(), given);
        self
    }
}

/// A file, a folder or a pattern such as `notes/**/*.md`, in a `files` input. It is not read until a section that is sent needs it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Attachment {
    /// Its path or name. Locators show as much of it as tells it from the call's other files.
    pub name: String,
    /// Where its bytes are.
    pub origin: Origin,
    /// A media type that overrides its extension.
    pub media_type: Option<String>,
    /// The encoding of its text, where that is not UTF-8.
    pub encoding: Option<String>,
    /// How it is read, if it is a table: its separator, its header, and whether hidden cells count.
    pub layout: TableLayout,
    /// Whether it was found in a folder or by a pattern, and so is passed over if it is of a kind
    /// that cannot be sent.
    pub is_found: bool,
}

/// Where the bytes of an [`Attachment`] are.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Origin {
    /// In a file, or in those of a folder or a pattern.
    Path(PathBuf),
    /// In memory.
    Bytes(Arc<[u8]>),
}

impl Attachment {
    /// The file at `path`, or the files of that folder or pattern.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        Self::new(path.to_string_lossy().into_owned(), Origin::Path(path))
    }

    /// A file in memory. The extension of `name` tells a text format.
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
            is_found: false,
        }
    }

    /// The last part of its name.
    pub fn file_name(&self) -> &str {
        cuecard_core::file_name(&self.name)
    }

    /// Declares its media type.
    pub fn media_type(self, media_type: impl Into<String>) -> Self {
        Self { media_type: Some(media_type.into()), ..self }
    }

    /// Reads the hidden sheets, rows and columns of a workbook too.
    pub fn include_hidden(self) -> Self {
        Self { layout: TableLayout { include_hidden: true, ..self.layout }, ..self }
    }

    /// Names its encoding, by a WHATWG label such as `gbk`.
    pub fn encoding(self, encoding: impl Into<String>) -> Self {
        Self { encoding: Some(encoding.into()), ..self }
    }
}

/// One result of a caller's own retriever. It is sent whole or not at all.
#[derive(Debug, Clone, Default, PartialEq)]
#[must_use]
pub struct Retrieved {
    /// The text.
    pub text: String,
    /// What citations call the document that it is from.
    pub source: String,
    /// Where in that it is. Default: `chunk:N`, counted within the source.
    pub locator: Option<String>,
    /// How well it matches; higher is better.
    pub score: Option<f64>,
    /// What `where`, `each`, `rank_fields` and `stats` see as its columns. They are not sent.
    pub fields: Map<String, Value>,
    /// Its embedding, for `rank_by`.
    pub vector: Option<Arc<[f32]>>,
}

impl Retrieved {
    /// A chunk of `source` with nothing known of it but its text.
    pub fn new(source: impl Into<String>, text: impl Into<String>) -> Self {
        Self { source: source.into(), text: text.into(), ..Self::default() }
    }
}
