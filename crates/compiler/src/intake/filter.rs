//! Applies `where` to table rows, JSON records and retrieved chunks.
//!
//! The filter fails closed. Content that is not a row never passes, and neither does a table that
//! lacks the tested columns. A column that exists nowhere is an error, since a typo like
//! `row.custmer != "x"` would otherwise let every row through. A row whose cells may be in the
//! wrong columns is also an error.

use std::sync::Arc;

use cuecard_core::{
    Code, Diagnostic, Item, RowKind, Source, SourceBlock, find_column, is_same_column,
};
use minijinja::Value;
use serde::Deserializer as _;
use serde::de::{IgnoredAny, MapAccess, Visitor};

use super::unknown_column;
use crate::index::IndexedSource;
use crate::index::columns::has_columns;
use crate::template::{Condition, Field, Rows, Scope};

/// Returns the indexes of the chunks for which `condition` is true.
pub(super) fn passing(
    indexed: &Arc<IndexedSource>,
    condition: &Condition,
    scope: &Scope<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<u32>, Diagnostic> {
    let source = &indexed.source;
    let holds = condition.row_predicate(scope)?;
    let is_rowless =
        |block: &SourceBlock| matches!(block, SourceBlock::Passages(_) | SourceBlock::Image(_));
    if !source.is_empty() && source.blocks().iter().all(is_rowless) {
        let message = format!("`where` tests rows, and {} has none", source.name);
        return Err(Diagnostic::error(Code::WhereFailed, message)
            .hint("it applies to tables, JSON and chunks; give other files their own input")
            .at(condition.location()));
    }
    let required_fields = || condition.fields.iter().filter(|field| !field.is_guarded);
    // Track the fields not yet seen in any row, and the tables that lack a field.
    let mut unseen: Vec<&Field> = required_fields().collect();
    let mut tables_lacking_field = Vec::new();
    let has_repeated_keys =
        source.warnings.iter().any(|warning| warning.code == Code::DuplicateKey);
    let mut passing = Vec::new();
    let mut is_tested = false;
    for (position, block) in
        source.blocks().iter().enumerate().filter(|(_, block)| !is_rowless(block))
    {
        if let SourceBlock::Table(table) = block {
            let has_column = |field: &Field| {
                field.path.len() == 1 && find_column(&table.columns, &field.path[0]).is_some()
            };
            if let Some(field) = required_fields().find(|field| !has_column(field)) {
                tables_lacking_field.push((table, field));
                continue;
            }
            unseen.clear();
            is_tested = true;
        }
        let rows = Rows::for_filtering(
            indexed,
            position,
            condition.fields.iter().map(|field| &field.path[0]),
        );
        let mut passes = false;
        for index in source.chunk_range(position).filter(|&index| has_columns(source.item(index))) {
            if !is_testable(source, index, condition, has_repeated_keys)? {
                continue;
            }
            if !matches!(source.item(index), Item::Row(row) if row.is_continued()) {
                let row = rows.value(index);
                unseen.retain(|field| !has_field(&row, field));
                // A chunk that lacks a tested field does not pass.
                if matches!(block, SourceBlock::Excerpts(_))
                    && !required_fields().all(|field| has_field(&row, field))
                {
                    continue;
                }
                passes = holds(row).map_err(|error| {
                    let message = format!(
                        "{}#{}: {}",
                        source.name,
                        source.item(index).locator(),
                        error.message
                    );
                    Diagnostic { code: Code::WhereFailed, message, ..error }.hint(
                        "save the column in a plain form, or clean it in `where`, as in \
                         `row.price | replace(',', '') > 100`",
                    )
                })?;
            }
            is_tested |= !matches!(block, SourceBlock::Excerpts(_));
            if passes {
                passing.push(index as u32);
            }
        }
    }
    let missing = if is_tested {
        unseen.first().copied()
    } else {
        tables_lacking_field.first().map(|(_, field)| *field)
    };
    if let Some(field) = missing {
        let unknown = unknown_column(&[source], &field.path.join(".")).at(condition.location());
        let hint = "check its spelling; if every row may lack it, add `| default(…)`";
        return Err(if field.path.len() > 1 { unknown.hint(hint) } else { unknown });
    }
    for (table, field) in tables_lacking_field {
        let Some(location) = &table.locator else { continue };
        let name = &source.name;
        let column = field.path.join(".");
        let message =
            format!("{name}#{location} has no column `{column}`, so none of it passes `where`");
        warnings.push(Diagnostic::warning(Code::NoRows, message));
    }
    Ok(passing)
}

/// Returns whether the chunk at `index` is a record that `condition` can be tested on.
///
/// # Errors
/// Fails if it is unclear which of the record's values belongs to a tested column. Sending the
/// record could leak another user's data, and omitting it could lose the caller's.
fn is_testable(
    source: &Source,
    index: usize,
    condition: &Condition,
    has_repeated_keys: bool,
) -> Result<bool, Diagnostic> {
    let item = source.item(index);
    let (line, cause, hint) = match item {
        Item::Row(row) => {
            let Some(cause) = row.kind().misalignment() else { return Ok(row.kind().is_record()) };
            let hint = match row.kind() {
                // A line with one cell is a heading or a comment between records.
                RowKind::TooFewCells if row.filled_cells().count() == 1 => return Ok(false),
                RowKind::OtherHeader => {
                    "save each table as a file of its own, or give both the same column names"
                }
                RowKind::UnnamedCell => {
                    "move its cells under their columns, or give the last column a name"
                }
                _ => {
                    "give the row one cell for each column, with quotes around a cell that holds the separator"
                }
            };
            (row.line, cause, hint)
        }
        Item::Json(record) if has_repeated_keys && repeats_tested_key(&record.text, condition) => (
            record.line.unwrap_or(0),
            "the record has a tested key twice",
            "give each key one value",
        ),
        _ => return Ok(true),
    };
    let line = if line > 0 { format!(" (line {line})") } else { String::new() };
    let message = format!(
        "{}#{}{line}: `where` cannot tell which value is in which column: {cause}",
        source.name,
        item.locator()
    );
    Err(Diagnostic::error(Code::WhereFailed, message).hint(hint).at(condition.location()))
}

fn repeats_tested_key(record: &str, condition: &Condition) -> bool {
    /// Collects the keys of an object, repeats included.
    struct Keys;

    impl<'de> Visitor<'de> for Keys {
        type Value = Vec<String>;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Vec<String>, A::Error> {
            let mut keys = Vec::new();
            while let Some((key, IgnoredAny)) = members.next_entry()? {
                keys.push(key);
            }
            Ok(keys)
        }
    }

    let keys = serde_json::Deserializer::from_str(record).deserialize_map(Keys).unwrap_or_default();
    let is_repeated =
        |field: &Field| keys.iter().filter(|key| is_same_column(key, &field.path[0])).count() > 1;
    condition.fields.iter().any(is_repeated)
}

fn has_field(row: &Value, field: &Field) -> bool {
    let nested = field.path.iter().try_fold(row.clone(), |owner, key| owner.get_attr(key));
    nested.is_ok_and(|value| !value.is_undefined())
}
