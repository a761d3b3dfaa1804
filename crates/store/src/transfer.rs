//! Exports and imports a whole store as JSON Lines.
//!
//! An export has a header with the schema version, one line for each row, and a footer with the
//! number of rows, which lets an import detect a truncated file.

use std::io::{self, BufRead, Write};

use cuecard_core::{Code, Diagnostic};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::calls::call_row;
use crate::error::database_error;
use crate::row::Row;
use crate::schema::{CALLS, ColumnType, EXPORTED_TABLES, TEXTS, Table, UNIT_KEYS, USAGE};
use crate::transaction::{BATCH_SIZE, OnConflict};
use crate::{Lock, Result, Store, Transaction, migration};

/// One line of an export.
#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Line {
    Row { table: String, row: Map<String, Value> },
    Header { cuecard_store: i64 },
    Footer { rows: u64 },
}

impl Store {
    /// Writes a consistent snapshot of the store to `out`, and returns the number of rows. Call
    /// texts that have expired by `now` are omitted.
    pub fn export(&self, now: i64, out: &mut dyn Write) -> Result<u64> {
        let mut transaction = self.read()?;
        let mut row_count = 0;
        // A read-only store may be older than this release.
        let version = migration::schema_version(&mut transaction)?.unwrap_or(migration::VERSION);
        write_line(out, &Line::Header { cuecard_store: version })?;
        for table in EXPORTED_TABLES {
            if table.since_version() > version {
                continue;
            }
            let names = table.column_names();
            let can_expire = table.name == TEXTS.name;
            let sql = format!(
                "SELECT {} FROM cuecard_{} {} ORDER BY {}",
                names.join(", "),
                table.name,
                if can_expire { "WHERE expires_at > $1" } else { "" },
                names[..table.key_len].join(", ")
            );
            let arguments: &[Value] = if can_expire { &[now.into()] } else { &[] };
            transaction.for_each_row(&sql, arguments, |row| {
                row_count += 1;
                let row = row_to_json(table, row);
                write_line(out, &Line::Row { table: table.name.to_owned(), row })
            })?;
        }
        write_line(out, &Line::Footer { rows: row_count })?;
        out.flush().map_err(|error| write_error(&error))?;
        Ok(row_count)
    }

    /// Imports an export atomically into this store, which must be empty. Returns the number of rows.
    pub fn import(&self, export: &mut dyn BufRead) -> Result<u64> {
        let mut transaction = self.write(Lock::Registry)?;
        check_empty(&mut transaction)?;

        let mut batches = EXPORTED_TABLES.map(|_| Vec::new());
        let mut row_count = 0;
        let mut last_line_number = 0;
        let mut has_footer = false;
        let mut has_usage = false;
        for (text, line_number) in export.lines().zip(1..) {
            let text = text
                .map_err(|error| invalid_line(line_number, &format!("cannot be read ({error})")))?;
            if text.trim().is_empty() {
                continue;
            }
            let has_header = last_line_number > 0;
            match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
                Ok(Line::Header { cuecard_store }) if !has_header => {
                    has_usage = migration::check_version(cuecard_store, "the export")?
                        >= USAGE.since_version();
                }
                Ok(Line::Row { table, row }) if has_header && !has_footer => {
                    let invalid_row = || invalid_line(line_number, "is not a valid row");
                    let index = EXPORTED_TABLES.iter().position(|known| known.name == table);
                    let index = index.ok_or_else(invalid_row)?;
                    let table = EXPORTED_TABLES[index];
                    batches[index].push(json_to_cells(table, row).ok_or_else(invalid_row)?);
                    row_count += 1;
                    if batches[index].len() == BATCH_SIZE {
                        let batch = std::mem::take(&mut batches[index]);
                        import_rows(&mut transaction, table, batch, has_usage)?;
                    }
                }
                Ok(Line::Footer { rows }) if has_header && rows == row_count => has_footer = true,
                Ok(Line::Footer { rows }) => {
                    let problem = format!("reports {rows} rows, but the export has {row_count}");
                    return Err(invalid_line(line_number, &problem));
                }
                _ => return Err(invalid_line(line_number, "is not what `cuecard export` writes")),
            }
            last_line_number = line_number;
        }
        if !has_footer {
            let problem = "is the last line but not a footer, so the file is truncated";
            return Err(invalid_line(last_line_number, problem));
        }
        for (table, batch) in EXPORTED_TABLES.into_iter().zip(batches) {
            import_rows(&mut transaction, table, batch, has_usage)?;
        }
        transaction.commit()?;
        Ok(row_count)
    }
}

/// Inserts `rows` of an export. Unless the export `has_usage` totals of its own, its calls are added to them.
fn import_rows(
    transaction: &mut Transaction,
    table: &Table,
    rows: Vec<Vec<Value>>,
    has_usage: bool,
) -> Result<()> {
    if table.name != CALLS.name {
        let on_conflict =
            if table.name == UNIT_KEYS.name { OnConflict::Skip } else { OnConflict::Fail };
        return transaction.insert(table, &rows, on_conflict);
    }
    let calls = rows.into_iter().map(|cells| Row(cells).into_tuple().map(call_row));
    let calls: Vec<_> = calls.collect::<serde_json::Result<_>>().map_err(database_error)?;
    let facts = transaction.insert_calls(calls.iter(), OnConflict::Fail)?;
    if has_usage { Ok(()) } else { transaction.add_usage(&facts) }
}

fn check_empty(transaction: &mut Transaction) -> Result<()> {
    // A server creates a key for user IDs as soon as it starts.
    for table in EXPORTED_TABLES.into_iter().filter(|table| table.name != UNIT_KEYS.name) {
        let sql = format!("SELECT CAST(1 AS BIGINT) FROM cuecard_{} LIMIT 1", table.name);
        if !transaction.query::<(i64,)>(&sql, &[])?.is_empty() {
            let location = transaction.location();
            let message = format!("{location} is not empty, and an import needs an empty store");
            return Err(Diagnostic::error(Code::StoreNotEmpty, message)
                .hint("set CUECARD_STORE to a new file or database"));
        }
    }
    Ok(())
}

fn row_to_json(table: &Table, row: Row) -> Map<String, Value> {
    table.column_names().into_iter().map(String::from).zip(row.0).collect()
}

/// Returns the cells of `row` in column order, or `None` unless it has exactly the table's columns
/// with the right types.
fn json_to_cells(table: &Table, mut row: Map<String, Value>) -> Option<Vec<Value>> {
    let take_cell = |(name, column_type): &(&str, ColumnType)| {
        row.remove(*name).filter(|value| match column_type {
            ColumnType::Text => value.is_string(),
            ColumnType::Integer => value.is_i64() || value.is_null(),
            ColumnType::Real => value.is_number(),
        })
    };
    let cells = table.columns.iter().map(take_cell).collect::<Option<_>>()?;
    row.is_empty().then_some(cells)
}

fn write_line(out: &mut dyn Write, line: &Line) -> Result<()> {
    serde_json::to_writer(&mut *out, line).map_err(|error| write_error(&error.into()))?;
    out.write_all(b"\n").map_err(|error| write_error(&error))
}

fn write_error(error: &io::Error) -> Diagnostic {
    Diagnostic::error(Code::Io, format!("cannot write the export: {error}"))
}

fn invalid_line(line_number: usize, problem: &str) -> Diagnostic {
    let message = format!("line {line_number} of the export {problem}; nothing was imported");
    Diagnostic::error(Code::InvalidExport, message)
}
