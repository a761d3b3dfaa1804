//! `where`: which rows of a table, or records of JSON, are in the call at all.
//!
//! It fails closed. What is not a row never passes, and a column that is not there is an error,
//! since `row.custmer != "x"` would otherwise let every row through.

use std::sync::Arc;

use cuecard_core::{Body, Diagnostic, Source, is_same_column};
use indexmap::IndexMap;
use minijinja::value::{Object, Serde, Value};
use serde_json::value::RawValue;

use crate::inputs::typed_scalar;
use crate::render::{Condition, Field, Scope};

/// The indexes of the chunks of `source` for which `condition` holds.
pub(super) fn passing(
    source: &Arc<Source>,
    condition: &Condition,
    scope: &Scope<'_>,
) -> Result<Vec<u32>, Diagnostic> {
    let holds = condition.on_rows(scope)?;
    let mut passing = Vec::new();
    let mut test = |index: usize, row: Value| {
        let passes = holds(row).map_err(|error| {
            let message = format!("{}#{}: {}", source.name, source.locator(index), error.message);
            Diagnostic { code: "where-failed", message, ..error }.hint(
                "save the column in a plain form, or clean it in `where`, as in \
                 `row.price | replace(',', '') > 100`",
            )
        })?;
        passing.extend(passes.then_some(index as u32));
        Ok::<(), Diagnostic>(())
    };
    // The fields that no row has been seen to have.
    let mut unseen: Vec<&Field> =
        condition.fields.iter().filter(|field| !field.is_guarded).collect();
    let unknown = |field: &Field, columns: &mut dyn Iterator<Item = &String>| {
        let message = format!("{} has no column `{}`", source.name, field.path.join("."));
        let unknown = Diagnostic::error("unknown-column", message).at(condition.place());
        match &field.path[..] {
            [name] => unknown.suggest(name, columns.map(String::as_str)),
            _ => unknown.hint("check its spelling; if every row may lack it, add `| default(…)`"),
        }
    };
    match &source.body {
        Body::Table(table) => {
            let position = |field: &Field| {
                find(&table.columns, &field.path[0]).filter(|_| field.path.len() == 1)
            };
            if let Some(field) = unseen.iter().find(|field| position(field).is_none()) {
                return Err(unknown(field, &mut table.columns.iter()));
            }
            let known = condition
                .fields
                .iter()
                .filter_map(|field| Some((field.path[0].clone(), position(field)?)));
            let shared = Arc::new(Columns { source: source.clone(), known: known.collect() });
            for index in 0..table.len() {
                test(index, Value::from_object(TableRow { columns: shared.clone(), index }))?;
            }
        }
        Body::Json(values) => {
            let mut first_keys = None;
            for (index, value) in values.iter().enumerate().filter(|(_, one)| one.is_record) {
                let record = Record(serde_json::from_str(&value.text).unwrap_or_default());
                first_keys.get_or_insert_with(|| record.0.keys().cloned().collect::<Vec<_>>());
                let row = Value::from_object(record);
                unseen.retain(|field| !has(&row, field));
                test(index, row)?;
            }
            if let (Some(field), Some(keys)) = (unseen.first(), first_keys) {
                return Err(unknown(field, &mut keys.iter()));
            }
        }
        _ if source.is_empty() => {}
        Body::Passages(_) | Body::Image(_) => {
            let message = format!("`where` tests rows, and {} has none", source.name);
            return Err(Diagnostic::error("where-failed", message)
                .hint(
                    "it applies to CSV, TSV, JSON and JSON Lines; give other files their own input",
                )
                .at(condition.place()));
        }
    }
    Ok(passing)
}

fn has(row: &Value, field: &Field) -> bool {
    let found = field.path.iter().try_fold(row.clone(), |owner, key| owner.get_attr(key));
    found.is_ok_and(|value| !value.is_undefined())
}

/// The position of the column `name`: spelt exactly so, or else the only one that is the same name.
fn find<'a>(columns: impl IntoIterator<Item = &'a String> + Clone, name: &str) -> Option<usize> {
    columns.clone().into_iter().position(|column| column == name).or_else(|| {
        let mut alike =
            columns.into_iter().enumerate().filter(|(_, column)| is_same_column(column, name));
        alike.next().filter(|_| alike.next().is_none()).map(|(position, _)| position)
    })
}

#[derive(Debug)]
struct Columns {
    source: Arc<Source>,
    /// The columns that the condition names, looked up once for all rows.
    known: Vec<(String, usize)>,
}

#[derive(Debug)]
struct TableRow {
    columns: Arc<Columns>,
    index: usize,
}

impl Object for TableRow {
    fn get_value(self: &Arc<Self>, name: &Value) -> Option<Value> {
        self.get_value_by_str(name.as_str()?)
    }

    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        let Body::Table(table) = &self.columns.source.body else { return None };
        let known = self.columns.known.iter().find(|(known, _)| known == name);
        let column = known.map(|(_, column)| *column).or_else(|| find(&table.columns, name))?;
        Some(table.row(self.index).cell(column).unwrap_or_default().into())
    }
}

/// A JSON object whose members are parsed only when they are asked for.
#[derive(Debug)]
struct Record(IndexMap<String, Box<RawValue>>);

impl Object for Record {
    fn get_value(self: &Arc<Self>, name: &Value) -> Option<Value> {
        let json = self.0[find(self.0.keys(), name.as_str()?)?].get();
        let value = match json.starts_with(|c: char| c == '-' || c.is_ascii_digit()) {
            // As a float, one long id would equal its neighbours.
            true => typed_scalar(json),
            false => serde_json::from_str(json).ok()?,
        };
        Some(Serde(value).into())
    }
}
