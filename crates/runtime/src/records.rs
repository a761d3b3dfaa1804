//! Rows with named fields, from a table, a workbook, JSON Lines or a JSON list, as people save them.

use cuecard_compiler::{Attachment, Document, Inputs};
use cuecard_core::{Code, Diagnostic, Error, Item, RowKind, Source, find_column, format_list};
use cuecard_intake::Grain;
use serde_json::{Map, Value};

use crate::Result;
use crate::inspection::check_expansion;
use crate::options::Options;
use crate::runtime::Runtime;

/// The rows of one file.
#[derive(Debug)]
pub struct Records(Source);

/// One of them.
pub struct Record {
    /// The file and the line, for a message.
    pub place: String,
    /// Its fields. A cell, and a number of JSON, is the text that was typed.
    pub fields: Map<String, Value>,
    /// The same, to be read as the types of a prompt's inputs.
    pub inputs: Inputs,
    /// Its text, if it is JSON.
    pub json: Option<Document>,
}

impl Runtime {
    pub fn records(&self, file: &Attachment, options: &Options) -> Result<Records> {
        let limits = &self.settings().limits;
        let read = |file: &cuecard_intake::File<'_>| {
            cuecard_intake::read(file, Grain::Records(&[]), limits)
        };
        let source = self.host(options, None).with_file(file, file.file_name(), read)?;
        // A prompt is given every cell, but here one of the two would be passed over.
        if let Some(repeat) = source
            .warnings
            .iter()
            .find(|warning| matches!(warning.code, Code::DuplicateColumn | Code::DuplicateKey))
        {
            let field =
                if repeat.code == Code::DuplicateKey { "key in one object" } else { "column" };
            let message = format!("{} has the same {field} twice", source.name);
            let error = Diagnostic::error(Code::NotRecords, message)
                .hint("give each field a name of its own");
            return Err(Error::from(error).with_warnings([repeat.clone()]));
        }
        // Every record has a field for each column, however few cells its row has.
        check_expansion(&source, |row| row.table().columns.len())?;
        Ok(Records(source))
    }
}

impl Records {
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    /// The position of each row, for [`Self::get`].
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len())
            .filter(|&index| !matches!(self.0.item(index), Item::Row(row) if row.is_continued() || row.kind() == RowKind::RepeatedHeader))
    }

    pub fn get(&self, position: usize) -> Result<Record, Diagnostic> {
        let (name, item) = (&self.0.name, self.0.item(position));
        let (line, json, inputs) = match item {
            Item::Row(row) => {
                let cells =
                    row.table().columns.iter().zip(row.cells().chain(std::iter::repeat("")));
                (
                    Some(row.line).filter(|&line| line > 0),
                    None,
                    Some(cells.fold(Inputs::new(), |all, (name, cell)| all.set_typed(name, cell))),
                )
            }
            Item::Json(json) => (
                json.line,
                Some(Document::new(name, &json.text)),
                Inputs::from_json_record(&json.text),
            ),
            _ => (None, None, None),
        };
        let place = line.map_or_else(
            || format!("{name}, {}", item.locator()),
            |line| format!("{name}, line {line}"),
        );
        if let Item::Row(row) = item
            && row.kind() == RowKind::TooManyCells
        {
            return Err(Diagnostic::error(
                Code::NotRecords,
                format!("{place}: this row has more cells than the header"),
            )
            .hint("put quotes around a cell that holds the separator"));
        }
        match inputs {
            Some(inputs) => Ok(Record { place, fields: inputs.to_json(), inputs, json }),
            None => Err(Diagnostic::error(Code::NotRecords, format!("{place}: this is not a row with named fields"))
                .hint("use a table with a header, or one JSON object a line, in a file that ends in .csv, .xlsx or .jsonl")),
        }
    }
}

/// The field `name` of `fields`, however it is spelt.
pub fn field<'a>(fields: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    fields
        .get(name)
        .or_else(|| fields.values().nth(find_column(Vec::from_iter(fields.keys()), name)?))
}

impl Record {
    /// The field `name`, however it is spelt, as text with no space at either end. A null is empty.
    pub fn text(&self, name: &str) -> Option<String> {
        Some(match field(&self.fields, name)? {
            Value::String(text) => text.trim().to_owned(),
            Value::Null => String::new(),
            other => other.to_string(),
        })
    }

    /// The names of its fields, for a message.
    pub fn names(&self) -> String {
        format_list(&Vec::from_iter(self.fields.keys().map(|name| format!("`{name}`"))))
    }
}
