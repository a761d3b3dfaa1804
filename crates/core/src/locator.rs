//! The position of a chunk in its source, in a form that a model can cite.

use std::fmt;
use std::sync::Arc;

use serde::{Serialize, Serializer};

/// A position that is unique within its source. All numbers start at 1.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Locator {
    /// A whole document that fits in one chunk: `document`.
    Document,
    /// An image: `image`.
    Image,
    /// An inclusive range of lines: `lines:3-9`.
    Lines(usize, usize),
    /// A data row of a table, or a record of JSON Lines: `row:1742`.
    Row(usize),
    /// A path into JSON: `$.items[3]`.
    Path(String),
    /// A message in a conversation history: `turn:4`.
    Turn(usize),
    /// A page of a PDF: `page:12`.
    Page(usize),
    /// A slide: `slide:3`.
    Slide(usize),
    /// A file of an e-book, in reading order: `chapter:4`.
    Chapter(usize),
    /// A cell of a notebook: `cell:7`.
    Cell(usize),
    /// A file that is attached to an e-mail: `attachment:2`.
    Attachment(usize),
    /// The headers of an e-mail: `headers`.
    Headers,
    /// The paragraph of a document that a chunk starts with: `paragraph:40`.
    Paragraph(usize),
    /// A table of a document or a sheet: `table:2`.
    Table(usize),
    /// A sheet of a workbook: `sheet:Orders`.
    Sheet(Arc<str>),
    /// A locator in free text, such as one that the caller's retriever supplied.
    Custom(String),
    /// One part of something that is too large for a single chunk: `part:2`.
    Part(usize),
    /// One position inside another: `sheet:Orders/row:5`.
    Within(Box<[Locator; 2]>),
}

impl Locator {
    /// Returns the position `inner` nested inside this position.
    #[must_use]
    pub fn join(self, inner: Self) -> Self {
        Self::Within(Box::new([self, inner]))
    }

    /// Returns the part number, if this locates one part of something that was split.
    pub fn part(&self) -> Option<usize> {
        match self {
            Self::Part(number) => Some(*number),
            Self::Within(levels) => levels[1].part(),
            _ => None,
        }
    }

    /// Returns whether the locator contains text from its source, such as a sheet name or a JSON key.
    pub fn contains_source_text(&self) -> bool {
        match self {
            Self::Path(_) | Self::Sheet(_) | Self::Custom(_) => true,
            Self::Within(levels) => levels.iter().any(Self::contains_source_text),
            _ => false,
        }
    }

    /// Formats the range from this locator to `last`, such as `row:5-12` or `$.a..$.d`.
    pub fn format_range(&self, last: &Self) -> String {
        match (self, last) {
            _ if self == last => self.to_string(),
            (Self::Lines(first, _), Self::Lines(_, last)) => format!("lines:{first}-{last}"),
            (Self::Row(_), Self::Row(last))
            | (Self::Turn(_), Self::Turn(last))
            | (Self::Page(_), Self::Page(last))
            | (Self::Cell(_), Self::Cell(last))
            | (Self::Slide(_), Self::Slide(last)) => format!("{self}-{last}"),
            (Self::Within(first), Self::Within(last))
                if first[0] == last[0] && matches!(first[1], Self::Row(_)) =>
            {
                format!("{}/{}", first[0], first[1].format_range(&last[1]))
            }
            _ => format!("{self}..{last}"),
        }
    }
}

impl fmt::Display for Locator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Document => f.write_str("document"),
            Self::Image => f.write_str("image"),
            Self::Lines(first, last) => write!(f, "lines:{first}-{last}"),
            Self::Row(row) => write!(f, "row:{row}"),
            Self::Path(text) | Self::Custom(text) => f.write_str(text),
            Self::Turn(turn) => write!(f, "turn:{turn}"),
            Self::Page(page) => write!(f, "page:{page}"),
            Self::Slide(slide) => write!(f, "slide:{slide}"),
            Self::Chapter(chapter) => write!(f, "chapter:{chapter}"),
            Self::Cell(cell) => write!(f, "cell:{cell}"),
            Self::Attachment(attachment) => write!(f, "attachment:{attachment}"),
            Self::Headers => f.write_str("headers"),
            Self::Paragraph(paragraph) => write!(f, "paragraph:{paragraph}"),
            Self::Table(table) => write!(f, "table:{table}"),
            Self::Sheet(name) => write!(f, "sheet:{name}"),
            Self::Part(part) => write!(f, "part:{part}"),
            Self::Within(levels) => write!(f, "{}/{}", levels[0], levels[1]),
        }
    }
}

impl Serialize for Locator {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
