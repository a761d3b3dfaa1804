//! The kinds of chunk: what the budget keeps or drops as one.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::{Image, Locator, Row};

/// A stretch of text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Passage {
    /// Where it is.
    pub locator: Locator,
    /// The line of the file that it starts on, where that is known.
    pub line: Option<usize>,
    /// The headings that it lies under, outermost first.
    pub headings: Vec<Arc<str>>,
    /// The text.
    pub text: String,
    /// Whether the text is one whole JSON object that stands for a row.
    pub is_record: bool,
    /// In JSON, the keys that stand right before it in the file, such as `"password":`. They say what it is.
    pub lead_in: Box<str>,
}

impl Passage {
    /// A passage with no text yet, and nothing known of it but where it is.
    pub fn at(locator: Locator) -> Self {
        Self {
            locator,
            line: None,
            headings: Vec::new(),
            text: String::new(),
            is_record: false,
            lead_in: Box::default(),
        }
    }
}

/// A text that a caller's own retriever found. It is never split again.
#[derive(Debug, Clone, PartialEq)]
pub struct Excerpt {
    /// Where it is in its source.
    pub locator: Locator,
    /// The text.
    pub text: String,
    /// How well the retriever thought that it matches; higher is better.
    pub score: Option<f64>,
    /// What `where`, `each`, `rank_fields` and `stats` see as its columns.
    pub fields: Map<String, Value>,
    /// Its embedding.
    pub vector: Option<Arc<[f32]>>,
    /// Its position among all that the retriever gave, from 0.
    pub position: usize,
}

/// Any one chunk of a source.
#[derive(Debug, Clone, Copy)]
pub enum Item<'a> {
    /// Prose or code.
    Passage(&'a Passage),
    /// A value of JSON.
    Json(&'a Passage),
    /// A row of a table, or a part of a very long one.
    Row(Row<'a>),
    /// What a retriever found.
    Excerpt(&'a Excerpt),
    /// An image.
    Image(&'a Image),
}

impl<'a> Item<'a> {
    /// Where it is.
    pub fn locator(self) -> Locator {
        match self {
            Self::Passage(passage) | Self::Json(passage) => passage.locator.clone(),
            Self::Row(row) => row.locator(),
            Self::Excerpt(excerpt) => excerpt.locator.clone(),
            Self::Image(_) => Locator::Image,
        }
    }

    /// Its text; none for an image.
    pub fn text(self) -> Cow<'a, str> {
        match self {
            Self::Passage(passage) | Self::Json(passage) => passage.text.as_str().into(),
            Self::Row(row) => row.text().into(),
            Self::Excerpt(excerpt) => excerpt.text.as_str().into(),
            Self::Image(_) => "".into(),
        }
    }

    /// The headings that it lies under, outermost first.
    pub fn headings(self) -> &'a [Arc<str>] {
        match self {
            Self::Passage(passage) => &passage.headings,
            Self::Row(row) => &row.table().headings,
            Self::Json(_) | Self::Excerpt(_) | Self::Image(_) => &[],
        }
    }

    pub(crate) fn describe(self, source: &'a str) -> Chunk<'a> {
        let (line, fields, size) = match self {
            Self::Passage(passage) | Self::Json(passage) => (passage.line, None, None),
            Self::Row(row) => {
                let cells = row.shown().map(Value::from);
                let fields = row.table().columns.iter().cloned().zip(cells).collect();
                (Some(row.line).filter(|&line| line > 0), Some(fields), None)
            }
            Self::Excerpt(excerpt) => (None, Some(excerpt.fields.clone()), None),
            Self::Image(image) => (None, None, Some((image.width, image.height))),
        };
        let (locator, headings, text) = (self.locator(), self.headings(), self.text());
        let (width, height) = size.unzip();
        Chunk { source, locator, line, headings, text, fields, width, height }
    }
}

/// A chunk in the form that `inspect` shows.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Chunk<'a> {
    /// The source's name.
    pub source: &'a str,
    /// Where it is.
    pub locator: Locator,
    /// The line of the file, or the row of the sheet, that it starts on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The headings that it lies under.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub headings: &'a [Arc<str>],
    /// The text; empty for an image.
    pub text: Cow<'a, str>,
    /// A row's cells by column.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<Map<String, Value>>,
    /// An image's width, once it is upright.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<u32>,
    /// An image's height, once it is upright.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub height: Option<u32>,
}
