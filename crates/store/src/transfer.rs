//! Exports and imports a whole store as JSON Lines.
//!
//! An export has a header with the schema version, one line for each row, and a footer with the
//! number of rows, which lets an import detect a truncated file.

use std::io::{self, BufRead, Write};

use cuecard_core::{Code, Diagnostic};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::row::Row;
use crate::schema::{ColumnType, EXPORTED_TABLES, RESPONSES, TEXTS, Table};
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
        write_line(out, &Line::Header { cuecard_store: migration::VERSION })?;
        for table in EXPORTED_TABLES {
            if table.name == RESPONSES.name && !migration::has_response_ids(&mut transaction)? {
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
        for (text, line_number) in export.lines().zip(1..) {
            let text = text
                .map_err(|error| invalid_line(line_number, &format!("cannot be read ({error})")))?;
            if text.trim().is_empty() {
                continue;
            }
            let has_header = last_line_number > 0;
            match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
                Ok(Line::Header { cuecard_store }) if !has_header => {
                    migration::check_version(cuecard_store, "the export")?;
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
                        transaction.insert(table, &batch, OnConflict::Fail)?;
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
            transaction.insert(table, &batch, OnConflict::Fail)?;
        }
        transaction.commit()?;
        Ok(row_count)
    }
}

fn check_empty(transaction: &mut Transaction) -> Result<()> {
    for table in EXPORTED_TABLES {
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
