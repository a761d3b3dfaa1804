//! The kinds of chunk. A chunk is the unit of a source that is kept or dropped to fit the token budget.

use std::borrow::Cow;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::{Image, Locator, Row};

/// A chunk of text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Passage {
    /// The position in the source.
    pub locator: Locator,
    /// The line of the file on which the passage starts, if known.
    pub line: Option<usize>,
    /// The enclosing headings, outermost first.
    pub headings: Vec<Arc<str>>,
    /// The text.
    pub text: String,
    /// Whether the text is a complete JSON object that represents a row.
    pub is_record: bool,
    /// For JSON, the keys directly before the value in the file, such as `"password":`. They show what
    /// kind of value it is.
    pub preceding_keys: Box<str>,
}

impl Passage {
    /// Creates an empty passage at `locator`.
    pub fn at(locator: Locator) -> Self {
        Self {
            locator,
            line: None,
            headings: Vec::new(),
            text: String::new(),
            is_record: false,
            preceding_keys: Box::default(),
        }
    }
}

/// A chunk supplied by the caller's retriever. It is never split further.
#[derive(Debug, Clone, PartialEq)]
pub struct Excerpt {
    /// The position in the source.
    pub locator: Locator,
    /// The text.
    pub text: String,
    /// The retriever's relevance score. Higher is better.
    pub score: Option<f64>,
    /// The fields that `where`, `each`, `rank_fields` and `stats` treat as columns.
    pub fields: Map<String, Value>,
    /// The embedding of the text.
    pub vector: Option<Arc<[f32]>>,
    /// The zero-based position among all of the retriever's results.
    pub position: usize,
}

/// A reference to a chunk of any kind.
#[derive(Debug, Clone, Copy)]
pub enum Item<'a> {
    /// Prose or code.
    Passage(&'a Passage),
    /// A JSON value.
    Json(&'a Passage),
    /// A row of a table, or a part of a very long one.
    Row(Row<'a>),
    /// An excerpt from a retriever.
    Excerpt(&'a Excerpt),
    /// An image.
    Image(&'a Image),
}

impl<'a> Item<'a> {
    /// Returns the position in the source.
    pub fn locator(self) -> Locator {
        match self {
            Self::Passage(passage) | Self::Json(passage) => passage.locator.clone(),
            Self::Row(row) => row.locator(),
            Self::Excerpt(excerpt) => excerpt.locator.clone(),
            Self::Image(image) => image.locator.clone(),
        }
    }

    /// Returns the text, which is empty for an image.
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Passage(passage) | Self::Json(passage) => passage.text.as_str().into(),
            Self::Row(row) => row.text().into(),
            Self::Excerpt(excerpt) => excerpt.text.as_str().into(),
            Self::Image(_) => "".into(),
        }
    }

    /// Returns the enclosing headings, outermost first.
    pub fn headings(self) -> &'a [Arc<str>] {
        match self {
            Self::Passage(passage) => &passage.headings,
            Self::Row(row) => &row.table().headings,
            Self::Json(_) | Self::Excerpt(_) | Self::Image(_) => &[],
        }
    }

    /// Converts the chunk to the form that `inspect` shows. `source` is the name of its source.
    pub(crate) fn describe(self, source: &'a str) -> Chunk<'a> {
        let mut chunk = Chunk {
            source,
            locator: self.locator(),
            line: None,
            headings: self.headings(),
            text: self.text(),
            fields: None,
            header_rows: &[],
            width: None,
            height: None,
        };
        match self {
            Self::Passage(passage) | Self::Json(passage) => chunk.line = passage.line,
            Self::Row(row) => {
                let cells = row.shown().map(Value::from);
                chunk.fields = Some(row.table().columns.iter().cloned().zip(cells).collect());
                chunk.line = (row.line > 0).then_some(row.line);
                if row.is_first() {
                    chunk.header_rows = &row.table().header_rows;
                }
            }
            Self::Excerpt(excerpt) => chunk.fields = Some(excerpt.fields.clone()),
            Self::Image(image) => {
                chunk.width = Some(image.width);
                chunk.height = Some(image.height);
            }
        }
        chunk
    }
}

/// A chunk in the form that `inspect` shows.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Chunk<'a> {
    /// The source's name.
    pub source: &'a str,
    /// The position in the source.
    #[schemars(with = "String")]
    pub locator: Locator,
    /// The line of the file, or the row of the sheet, on which the chunk starts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The enclosing headings.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub headings: &'a [Arc<str>],
    /// The text, which is empty for an image.
    pub text: Cow<'a, str>,
    /// A row's cells by column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<Map<String, Value>>,
    /// The rows of a table's header as they are printed, on its first chunk.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub header_rows: &'a [Vec<String>],
    /// An image's width, after applying the EXIF orientation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<u32>,
    /// An image's height, after applying the EXIF orientation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub height: Option<u32>,
}
