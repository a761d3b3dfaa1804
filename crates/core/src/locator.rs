//! Where in its source a piece came from, in a form that a model can cite.

use std::fmt;

use serde::{Serialize, Serializer};

/// A position that is unique within its source. Every number counts from 1.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Locator {
    /// A text that is one chunk: `document`.
    Document,
    /// An image: `image`.
    Image,
    /// A range of lines, both ends included: `lines:3-9`.
    Lines(usize, usize),
    /// A data row of a table, or a record of JSON Lines: `row:1742`.
    Row(usize),
    /// A path into JSON: `$.items[3]`.
    Path(String),
    /// A message of a history: `turn:4`.
    Turn(usize),
    /// A share of something too large for one chunk: `lines:7-7/part:2`.
    Part(Box<Locator>, usize),
}

impl Locator {
    /// Names the run that starts here and ends at `last`: `row:5-12`, `$.a..$.d`.
    pub fn through(&self, last: &Self) -> String {
        match (self, last) {
            _ if self == last => self.to_string(),
            (Self::Lines(first, _), Self::Lines(_, last)) => format!("lines:{first}-{last}"),
            (Self::Row(_), Self::Row(last)) | (Self::Turn(_), Self::Turn(last)) => {
                format!("{self}-{last}")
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
            Self::Path(path) => f.write_str(path),
            Self::Turn(turn) => write!(f, "turn:{turn}"),
            Self::Part(whole, part) => write!(f, "{whole}/part:{part}"),
        }
    }
}

impl Serialize for Locator {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
