//! Reads rows with named fields from a table, a workbook, JSON Lines or a JSON array.

use cuecard_compiler::{Attachment, Document, Inputs, Origin};
use cuecard_core::{Code, Diagnostic, Error, Item, RowKind, Source, find_column, format_list};
use cuecard_intake::{JsonSplit, RowBlocks};
use serde_json::{Map, Value};
use std::io::{BufRead, BufReader};

use super::inspection::check_expansion;
use crate::Result;
use crate::config::Options;
use crate::files::disk::io_error;
use crate::runtime::{Runtime, describe_file};

/// The rows of one file.
#[derive(Debug)]
pub struct Records(Source);

/// One row of a file.
pub struct Record {
    /// The file name and line number, for error messages.
    pub location: String,
    /// The row's fields. Cells and JSON numbers keep their original text.
    pub fields: Map<String, Value>,
    /// The same fields as prompt inputs, which are converted to the types that the prompt declares.
    pub inputs: Inputs,
    /// The row's source text, if it is JSON.
    pub json: Option<Document>,
}

impl Runtime {
    /// Reads the rows of `file`. Fails if it has a duplicate column or key.
    pub fn records(&self, file: &Attachment, options: &Options) -> Result<Records> {
        let limits = &self.settings().limits;
        let read = |file: &cuecard_intake::File<'_>| {
            cuecard_intake::read(file, JsonSplit::Records(&[]), limits)
        };
        let source = self.environment(options, None).with_file(file, file.file_name(), read)?;
        Records::new(source)
    }

    /// Reads the rows of `file` a block at a time, so that a CSV or JSON Lines file may have any size.
    pub fn record_blocks<'a>(
        &self,
        file: &'a Attachment,
        options: &'a Options,
    ) -> Result<impl Iterator<Item = Result<Records>> + Send + use<'a>> {
        let limits = *self.settings().check_attachment_access(file)?;
        let reader: Box<dyn BufRead + Send> = match &file.origin {
            Origin::Path(path) => {
                let opened = std::fs::File::open(path)
                    .map_err(|error| io_error("read", &file.name, &error))?;
                Box::new(BufReader::new(opened))
            }
            Origin::Bytes(bytes) => Box::new(&bytes[..]),
        };
        let blocks =
            RowBlocks::new(describe_file(file, file.file_name(), &[], options), reader, limits);
        Ok(blocks.map(|source| Records::new(source?)))
    }
}

impl Records {
    fn new(source: Source) -> Result<Self> {
        // A duplicate is only a warning in a prompt, which gets every cell. Here one of the two would be lost.
        let is_duplicate = |warning: &&Diagnostic| {
            matches!(warning.code, Code::DuplicateColumn | Code::DuplicateKey)
        };
        if let Some(duplicate) = source.warnings.iter().find(is_duplicate) {
            let field =
                if duplicate.code == Code::DuplicateKey { "key in one object" } else { "column" };
            let message = format!("{} has the same {field} twice", source.name);
            let error =
                Diagnostic::error(Code::NotRecords, message).hint("give each field a unique name");
            return Err(Error::from(error).with_warnings([duplicate.clone()]));
        }
        // Every record has a field for each column, however few cells its row has.
        check_expansion(&source, |row| row.table().columns.len())?;
        Ok(Self(source))
    }

    /// Returns the warnings from parsing the file.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.0.warnings
    }

    /// Iterates over the position of each row, for use with [`Self::get`].
    pub fn positions(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|&index| match self.0.item(index) {
            Item::Row(row) => !row.is_continued() && row.kind() != RowKind::RepeatedHeader,
            _ => true,
        })
    }

    /// Returns whether the item at `position` is JSON, or a row of a table with a column for any of `names`. A workbook
    /// may also have other sheets, and notes.
    pub fn may_have_any<'n>(
        &self,
        position: usize,
        mut names: impl Iterator<Item = &'n str>,
    ) -> bool {
        match self.0.item(position) {
            Item::Row(row) => names.any(|name| find_column(&row.table().columns, name).is_some()),
            item => matches!(item, Item::Json(_)),
        }
    }

    /// Returns the row at `position`. Fails if it is not a valid row with named fields.
    pub fn get(&self, position: usize) -> Result<Record, Diagnostic> {
        let name = &self.0.name;
        let item = self.0.item(position);
        let (line, json, inputs) = match item {
            Item::Row(row) => {
                let cells =
                    row.table().columns.iter().zip(row.cells().chain(std::iter::repeat("")));
                let inputs = cells
                    .fold(Inputs::new(), |inputs, (name, cell)| inputs.set_unparsed(name, cell));
                ((row.line > 0).then_some(row.line), None, Some(inputs))
            }
            Item::Json(json) => (
                json.line,
                Some(Document::new(name, &json.text)),
                Inputs::from_json_record(&json.text),
            ),
            _ => (None, None, None),
        };
        let location = match line {
            Some(line) => format!("{name}, line {line}"),
            None => format!("{name}, {}", item.locator()),
        };
        if let Item::Row(row) = item
            && row.kind() == RowKind::TooManyCells
        {
            return Err(Diagnostic::error(
                Code::NotRecords,
                format!("{location}: this row has more cells than the header"),
            )
            .hint("put quotes around a cell that contains the separator"));
        }
        let Some(inputs) = inputs else {
            let message = format!("{location}: this is not a row with named fields");
            let hint = "use a table with a header, or one JSON object per line, in a file that ends in .csv, .xlsx or .jsonl";
            return Err(Diagnostic::error(Code::NotRecords, message).hint(hint));
        };
        Ok(Record { location, fields: inputs.to_json(), inputs, json })
    }
}

/// Looks up the field `name`. If there is no exact match, it matches loosely, as for a table's column names.
pub fn find_field<'a>(fields: &'a Map<String, Value>, name: &str) -> Option<&'a Value> {
    fields.get(name).or_else(|| {
        let names: Vec<_> = fields.keys().collect();
        fields.values().nth(find_column(names, name)?)
    })
}

impl Record {
    /// Looks up a field as [`find_field`] does, and returns it as trimmed text. A null gives an empty string.
    pub fn text(&self, name: &str) -> Option<String> {
        Some(match find_field(&self.fields, name)? {
            Value::String(text) => text.trim().to_owned(),
            Value::Null => String::new(),
            other => other.to_string(),
        })
    }

    /// Lists the field names, for use in an error message.
    pub fn field_names(&self) -> String {
        let names: Vec<_> = self.fields.keys().map(|name| format!("`{name}`")).collect();
        format_list(&names)
    }
}
