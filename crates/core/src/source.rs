//! A file once it has been read: chunks of text, rows of a table or an image.

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::{Diagnostic, Locator, Table};

/// One file, parsed.
#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    /// What citations call it.
    pub name: Arc<str>,
    /// The hash of its bytes.
    pub version: Arc<str>,
    /// What it turned out to be.
    pub media_type: String,
    /// What it holds.
    pub body: Body,
    /// What was odd about it.
    pub warnings: Vec<Diagnostic>,
}

/// What a [`Source`] holds.
#[derive(Debug, Clone, PartialEq)]
pub enum Body {
    /// Text, code or Markdown.
    Passages(Vec<Passage>),
    /// The values that JSON or JSON Lines was cut into.
    Json(Vec<Passage>),
    /// A table.
    Table(Table),
    /// An image.
    Image(Image),
}

/// A stretch of text that is kept or dropped as one.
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
}

/// An image, not decoded.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Image {
    /// Its width in pixels.
    pub width: u32,
    /// Its height in pixels.
    pub height: u32,
    /// The file.
    pub bytes: Arc<[u8]>,
}

/// Any one piece of a [`Source`], in the form that `inspect` shows.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Chunk<'a> {
    /// The source's name.
    pub source: &'a str,
    /// Where it is.
    pub locator: Locator,
    /// The line of the file that it starts on.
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
    /// An image's width.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub width: Option<u32>,
    /// An image's height.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub height: Option<u32>,
}

impl Source {
    /// The number of chunks.
    pub fn len(&self) -> usize {
        match &self.body {
            Body::Passages(passages) | Body::Json(passages) => passages.len(),
            Body::Table(table) => table.len(),
            Body::Image(_) => 1,
        }
    }

    /// Whether there is no chunk, as in an empty text file.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Where the chunk at `index` is.
    pub fn locator(&self, index: usize) -> Locator {
        match &self.body {
            Body::Passages(passages) | Body::Json(passages) => passages[index].locator.clone(),
            Body::Table(_) => Locator::Row(index + 1),
            Body::Image(_) => Locator::Image,
        }
    }

    /// The text of the chunk at `index`; none for an image.
    pub fn text(&self, index: usize) -> Cow<'_, str> {
        match &self.body {
            Body::Passages(passages) | Body::Json(passages) => Cow::Borrowed(&passages[index].text),
            Body::Table(table) => Cow::Owned(table.row(index).text()),
            Body::Image(_) => Cow::Borrowed(""),
        }
    }

    /// Every chunk, in source order.
    pub fn chunks(&self) -> impl Iterator<Item = Chunk<'_>> {
        (0..self.len()).map(|index| {
            let mut chunk = Chunk {
                source: &self.name,
                locator: self.locator(index),
                line: None,
                headings: &[],
                text: self.text(index),
                fields: None,
                width: None,
                height: None,
            };
            match &self.body {
                Body::Passages(passages) | Body::Json(passages) => {
                    chunk.line = passages[index].line;
                    chunk.headings = &passages[index].headings;
                }
                Body::Table(table) => {
                    let row = table.row(index);
                    let cells = row.cells().map(Value::from);
                    chunk.line = Some(row.line);
                    chunk.fields = Some(table.columns.iter().cloned().zip(cells).collect());
                }
                Body::Image(image) => {
                    (chunk.width, chunk.height) = (Some(image.width), Some(image.height));
                }
            }
            chunk
        })
    }
}
