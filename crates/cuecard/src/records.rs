//! Rows with named fields, from a table, a workbook, JSON Lines or a JSON list, as people save them.

use cuecard_compiler::{Attachment, exact_json};
use cuecard_core::{Diagnostic, Item, Source, find_column, listed};
use cuecard_intake::Grain;
use serde_json::{Map, Value};

use crate::{Engine, Options, Result};

/// The rows of one file.
pub(crate) struct Records(Source);

/// One of them. A table's cells are text, and a number of JSON that would lose digits is too.
pub(crate) struct Record {
    /// The file and the line, for a message.
    pub(crate) place: String,
    pub(crate) fields: Map<String, Value>,
}

impl Engine {
    pub(crate) fn records(&self, file: &Attachment, options: &Options) -> Result<Records> {
        let limits = &self.settings().limits;
        let read = |file: &cuecard_intake::File<'_>| {
            cuecard_intake::read(file, Grain::Records(&[]), limits)
        };
        Ok(Records(self.host(options, None).with_file(file, file.file_name(), read)?))
    }
}

impl Records {
    /// The hash of the file.
    pub(crate) fn version(&self) -> &str {
        &self.0.version
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Result<Record, Diagnostic>> {
        let name = &self.0.name;
        (0..self.0.len()).filter_map(move |index| {
            let item = self.0.item(index);
            let (line, fields) = match item {
                Item::Row(row) if row.is_continued() => return None,
                Item::Row(row) => {
                    let cells = row.cells().chain(std::iter::repeat("")).map(Value::from);
                    (Some(row.line).filter(|&line| line > 0), Some(row.table().columns.iter().cloned().zip(cells).collect()))
                }
                Item::Json(json) => (json.line, exact_json(&json.text).and_then(|value| value.as_object().cloned())),
                _ => (None, None),
            };
            let place = line.map_or_else(|| format!("{name}, {}", item.locator()), |line| format!("{name}, line {line}"));
            Some(match fields {
                Some(fields) => Ok(Record { place, fields }),
                None => Err(Diagnostic::error("not-records", format!("{place}: this is not a row with named fields"))
                    .hint("use a table with a header, or one JSON object a line, in a file that ends in .csv, .xlsx or .jsonl")),
            })
        })
    }
}

impl Record {
    /// The field `name`, however it is spelt, as text with no space at either end. A null is empty.
    pub(crate) fn text(&self, name: &str) -> Option<String> {
        let keys = Vec::from_iter(self.fields.keys());
        Some(match self.fields.values().nth(find_column(keys.iter().copied(), name)?)? {
            Value::String(text) => text.trim().to_owned(),
            Value::Null => String::new(),
            other => other.to_string(),
        })
    }

    /// The names of its fields, for a message.
    pub(crate) fn names(&self) -> String {
        listed(&Vec::from_iter(self.fields.keys().map(|name| format!("`{name}`"))))
    }
}
