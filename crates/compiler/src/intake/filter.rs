//! `where`: which rows of a table, or records of JSON, are in the call at all.
//!
//! It fails closed. What is not a row never passes, and a column that is not there is an error,
//! since `row.custmer != "x"` would otherwise let every row through.

use std::collections::BTreeSet;
use std::sync::Arc;

use cuecard_core::{Body, Diagnostic, Source};
use indexmap::IndexMap;
use minijinja::value::{Object, Serde, Value};
use serde_json::value::RawValue;

use crate::inputs::typed_scalar;
use crate::render::{Condition, Scope};

/// The indexes of the chunks of `source` for which `condition` holds.
pub(super) fn passing(
    source: &Arc<Source>,
    condition: &Condition,
    scope: &Scope<'_>,
) -> Result<Vec<u32>, Diagnostic> {
    let holds = condition.on_rows(scope)?;
    let (mut passing, mut columns) = (Vec::new(), BTreeSet::new());
    let mut test = |index: usize, row: Value| {
        let passes = holds(row).map_err(|error| {
            let message = format!("{}#{}: {}", source.name, source.locator(index), error.message);
            Diagnostic { code: "where-failed", message, ..error }
                .hint("save the column in a plain form, or convert it in `where` with a filter")
        })?;
        passing.extend(passes.then_some(index as u32));
        Ok::<(), Diagnostic>(())
    };
    match &source.body {
        Body::Table(table) => {
            check_columns(source, condition, &table.columns)?;
            let known = condition
                .columns()
                .filter_map(|name| Some((name.into(), find(&table.columns, name)?)));
            let shared = Arc::new(Columns { source: source.clone(), known: known.collect() });
            for index in 0..table.len() {
                test(index, Value::from_object(TableRow { columns: shared.clone(), index }))?;
            }
        }
        Body::Passages(passages) if !passages.is_empty() && source.media_type.contains("json") => {
            for (index, passage) in passages.iter().enumerate().filter(|(_, one)| one.is_record) {
                let record = Record(serde_json::from_str(&passage.text).unwrap_or_default());
                for key in record.0.keys() {
                    if !columns.contains(key) {
                        columns.insert(key.clone());
                    }
                }
                test(index, Value::from_object(record))?;
            }
            if !columns.is_empty() {
                check_columns(source, condition, &Vec::from_iter(columns))?;
            }
        }
        _ if source.is_empty() => {}
        _ => {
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

fn check_columns(
    source: &Source,
    condition: &Condition,
    columns: &[String],
) -> Result<(), Diagnostic> {
    match condition.columns().find(|name| find(columns, name).is_none()) {
        None => Ok(()),
        Some(name) => Err(Diagnostic::error(
            "unknown-column",
            format!("{} has no column `{name}`", source.name),
        )
        .suggest(name, columns.iter().map(String::as_str))
        .at(condition.place())),
    }
}

/// The position of the column `name`: spelt exactly so, or else the only one that differs in just
/// its letter case and separators, as `Order ID` does from `order_id`.
fn find<'a>(columns: impl IntoIterator<Item = &'a String> + Clone, name: &str) -> Option<usize> {
    let letters = |name: &str| -> String {
        name.chars()
            .filter(|c| !matches!(c, ' ' | '_' | '-'))
            .flat_map(char::to_lowercase)
            .collect()
    };
    columns.clone().into_iter().position(|column| column == name).or_else(|| {
        let wanted = letters(name);
        let mut alike =
            columns.into_iter().enumerate().filter(|(_, column)| letters(column) == wanted);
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
