//! Reads the columns of a chunk by name.

use std::borrow::Cow;

use cuecard_core::{Item, Source, SourceBlock, find_column};
use indexmap::IndexMap;
use serde_json::value::RawValue;

use crate::cells::{Notation, Origin};

/// The columns of a chunk that is not a row. In `each`, every chunk has them in addition to its
/// other columns.
pub(crate) const BUILT_IN_COLUMNS: [&str; 4] = ["text", "source", "locator", "score"];

/// The members of a JSON object, each parsed on demand.
pub(crate) type Members = IndexMap<String, Box<RawValue>>;

/// Returns the members of `item` if it is a JSON record, and otherwise an empty map.
pub(crate) fn members(item: Item<'_>) -> Members {
    match item {
        Item::Json(value) if value.is_record => {
            serde_json::from_str(&value.text).unwrap_or_default()
        }
        _ => Members::default(),
    }
}

/// Returns whether `item` is a row, a whole JSON record or a retrieved chunk.
pub(crate) fn has_columns(item: Item<'_>) -> bool {
    matches!(item, Item::Row(_) | Item::Excerpt(_))
        || matches!(item, Item::Json(value) if value.is_record)
}

pub(crate) fn column_names(item: Item<'_>) -> Vec<String> {
    match item {
        Item::Row(row) => row.table().columns.clone(),
        Item::Excerpt(excerpt) => {
            excerpt.fields.keys().cloned().chain(BUILT_IN_COLUMNS.map(String::from)).collect()
        }
        _ => members(item).into_keys().collect(),
    }
}

/// Returns the text of `item` in the column `name`, or `None` if it has no such column. A null
/// becomes an empty string.
pub(crate) fn column<'a>(item: Item<'a>, name: &str) -> Option<Cow<'a, str>> {
    let text = |json: &str| match json {
        "null" => String::new(),
        _ => serde_json::from_str(json).unwrap_or_else(|_| json.to_owned()),
    };
    match item {
        Item::Row(row) => {
            Some(row.shown().nth(find_column(&row.table().columns, name)?).unwrap_or_default())
        }
        Item::Excerpt(excerpt) => match find_column(excerpt.fields.keys(), name) {
            Some(position) => {
                Some(text(&excerpt.fields.values().nth(position)?.to_string()).into())
            }
            None if name == "score" => Some(excerpt.score?.to_string().into()),
            None => BUILT_IN_COLUMNS
                .contains(&name)
                .then(|| if name == "text" { item.text() } else { "".into() }),
        },
        _ => {
            let members = members(item);
            Some(text(members[find_column(members.keys(), name)?].get()).into())
        }
    }
}

/// Returns the full cell in the column `name`, even if the row was split. For a table, `position`
/// is the column's index, if known.
pub(crate) fn whole_cell<'a>(
    item: Item<'a>,
    name: &str,
    position: Option<usize>,
) -> Option<Cow<'a, str>> {
    match (item, position) {
        (Item::Row(row), Some(position)) => Some(row.cell(position).unwrap_or_default().into()),
        _ => column(item, name),
    }
}

/// Infers the notation of the column `name` from the chunks at `indexes`, which must be in one
/// block.
pub(crate) fn notation(
    source: &Source,
    indexes: impl Iterator<Item = usize> + Clone,
    name: &str,
) -> Notation {
    let table =
        indexes.clone().next().and_then(|first| source.blocks()[source.block_of(first)].as_table());
    let position = table.and_then(|table| find_column(&table.columns, name));
    let origin = match table {
        Some(table) if table.has_semicolons => Origin::Semicolons,
        Some(_) => Origin::Table,
        None => Origin::Code,
    };
    let records = indexes.map(|index| source.item(index)).filter(|&item| is_record(item));
    Notation::of(records.filter_map(|item| whole_cell(item, name, position)), origin)
}

/// Returns whether `item` is a data record. Row continuations, footers and repeated headers are
/// not.
pub(crate) fn is_record(item: Item<'_>) -> bool {
    match item {
        Item::Row(row) => !row.is_continued() && row.kind().is_record(),
        _ => has_columns(item),
    }
}

/// Whether any chunk of `source` has the column `name`.
pub(crate) fn source_has_column(source: &Source, name: &str) -> bool {
    source.blocks().iter().enumerate().any(|(position, block)| match block {
        SourceBlock::Table(table) => find_column(&table.columns, name).is_some(),
        _ => source.chunk_range(position).any(|index| column(source.item(index), name).is_some()),
    })
}
