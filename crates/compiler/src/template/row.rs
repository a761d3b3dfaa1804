//! Exposes a chunk as the `row` variable of `where` and `each`.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use cuecard_core::{Item, find_column};
use minijinja::value::{Enumerator, Object, Serde, Value};

use crate::cells::Notation;
use crate::index::IndexedSource;
use crate::index::columns::{
    BUILT_IN_COLUMNS, Members, column_names, has_columns, members, notation, whole_cell,
};
use crate::ir::{exact_json, parse_scalar};

/// Returns the notation of the tested column in which `row` contains `text`.
pub(crate) fn notation_in_row(row: &Value, text: &str) -> Option<Notation> {
    let row = row.downcast_object_ref::<RowValue>()?;
    let Rows { indexed, tested, chunks, .. } = &*row.rows;
    let has_text = |column: &&TestedColumn| {
        whole_cell(row.item(), &column.name, column.position)
            .is_some_and(|cell| cell.trim() == text.trim())
    };
    let of_column = |column: &TestedColumn| {
        *column.notation.get_or_init(|| notation(&indexed.source, chunks.clone(), &column.name))
    };
    // Several tested cells may contain this text, so keep only what their notations agree on.
    tested.iter().filter(has_text).map(of_column).reduce(Notation::shared_with)
}

/// Converts the chunks of one source to template values.
#[derive(Debug)]
pub(crate) struct Rows {
    indexed: Arc<IndexedSource>,
    tested: Vec<TestedColumn>,
    /// The indexes of the chunks that are tested.
    chunks: Range<usize>,
    /// True for `each`, which sees the built-in columns and unmodified cells.
    is_for_printing: bool,
}

/// A column that `where` tests, with data that is computed once for all its cells.
#[derive(Debug)]
struct TestedColumn {
    name: String,
    /// The column's index, if it is in a table.
    position: Option<usize>,
    notation: OnceLock<Notation>,
}

impl Rows {
    /// Creates rows for a `where` that tests the columns `names` of the block at index `block`.
    pub(crate) fn for_filtering<'a>(
        indexed: &Arc<IndexedSource>,
        block: usize,
        names: impl Iterator<Item = &'a String>,
    ) -> Arc<Self> {
        let table = indexed.source.blocks()[block].as_table();
        let column = |name: &String| TestedColumn {
            name: name.clone(),
            position: table.and_then(|table| find_column(&table.columns, name)),
            notation: OnceLock::new(),
        };
        let tested = names.map(column).collect();
        let chunks = indexed.source.chunk_range(block);
        Arc::new(Self { indexed: indexed.clone(), tested, chunks, is_for_printing: false })
    }

    /// Creates rows for `each`.
    pub(crate) fn for_printing(indexed: &Arc<IndexedSource>) -> Arc<Self> {
        Arc::new(Self {
            indexed: indexed.clone(),
            tested: Vec::new(),
            chunks: 0..0,
            is_for_printing: true,
        })
    }

    pub(crate) fn value(self: &Arc<Self>, index: usize) -> Value {
        Value::from_object(RowValue { rows: self.clone(), index, members: OnceLock::new() })
    }
}

/// One chunk as a template object. Its cells are converted only when they are read.
#[derive(Debug)]
struct RowValue {
    rows: Arc<Rows>,
    index: usize,
    members: OnceLock<Members>,
}

impl RowValue {
    fn item(&self) -> Item<'_> {
        self.rows.indexed.source.item(self.index)
    }

    fn cell(&self, name: &str) -> Option<Value> {
        match self.item() {
            Item::Row(row) => {
                let tested = self.rows.tested.iter().find(|column| column.name == name);
                let column = tested
                    .and_then(|column| column.position)
                    .or_else(|| find_column(&row.table().columns, name))?;
                let cell = row.cell(column).unwrap_or_default();
                // Some exports pad their cells inside the quotes.
                Some(if self.rows.is_for_printing { cell } else { cell.trim() }.into())
            }
            Item::Excerpt(excerpt) => Some(
                Serde(excerpt.fields.values().nth(find_column(excerpt.fields.keys(), name)?)?)
                    .into(),
            ),
            item => {
                let members = self.members.get_or_init(|| members(item));
                let json = members[find_column(members.keys(), name)?].get();
                let is_number = json.starts_with(|c: char| c == '-' || c.is_ascii_digit());
                let value = if is_number {
                    // As floats, distinct long IDs would be equal, and 89.90 would print as 89.9.
                    let number = parse_scalar(json);
                    let prints_as_written = || {
                        let printed = number.to_string();
                        printed == json
                    };
                    if !self.rows.is_for_printing || prints_as_written() {
                        number
                    } else {
                        json.into()
                    }
                } else if self.rows.is_for_printing && json.starts_with(['[', '{']) {
                    exact_json(json)?
                } else {
                    serde_json::from_str(json).ok()?
                };
                Some(Serde(value).into())
            }
        }
    }

    fn built_in_column(&self, name: &str) -> Option<Value> {
        let item = match self.item() {
            Item::Excerpt(excerpt) if name == "score" => return excerpt.score.map(Value::from),
            item @ Item::Excerpt(_) => item,
            _ if !self.rows.is_for_printing => return None,
            Item::Row(row) => Item::Row(row.whole()),
            item => item,
        };
        match name {
            "text" => Some(item.text().trim_end_matches('\n').into()),
            "source" => Some((*self.rows.indexed.source.name).into()),
            "locator" => Some(item.locator().to_string().into()),
            _ => None,
        }
    }
}

impl Object for RowValue {
    fn get_value(self: &Arc<Self>, name: &Value) -> Option<Value> {
        self.get_value_by_str(name.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        self.cell(name).or_else(|| self.built_in_column(name))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let names = if has_columns(self.item()) {
            column_names(self.item())
        } else {
            BUILT_IN_COLUMNS.map(String::from).into()
        };
        let present = names.into_iter().filter(|name| self.get_value_by_str(name).is_some());
        Enumerator::Values(present.map(Value::from).collect())
    }
}
