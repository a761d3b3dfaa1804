//! A whole store as JSON Lines: a head, a line for each row, and a tail that shows nothing is missing.

use std::io::{BufRead, Write};

use cuecard_core::{Code, Diagnostic};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::row::Row;
use crate::schema::{Kind, TABLES, TEXTS, Table};
use crate::transaction::BATCH;
use crate::{Lock, Result, Store, migration};

#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Line {
    Row { table: String, row: Map<String, Value> },
    Head { cuecard_store: i64 },
    Tail { rows: u64 },
}

fn as_json(table: &Table, row: Row) -> Map<String, Value> {
    table.names().into_iter().map(String::from).zip(row.0).collect()
}

/// The cells of `row` in order, if it has just the table's columns, each of its kind.
fn as_cells(table: &Table, mut row: Map<String, Value>) -> Option<Vec<Value>> {
    let cell = |(name, kind): &(&str, Kind)| {
        row.remove(*name).filter(|value| match kind {
            Kind::Text => value.is_string(),
            Kind::Integer => value.is_i64() || value.is_null(),
            Kind::Real => value.is_number(),
        })
    };
    let cells = table.columns.iter().map(cell).collect::<Option<_>>();
    cells.filter(|_| row.is_empty())
}

impl Store {
    /// Writes the store as it is at one moment to `out`, and gives the number of rows. A text that
    /// has expired by `now` is left out.
    pub fn export(&self, now: i64, out: &mut dyn Write) -> Result<u64> {
        let unwritten = |error: std::io::Error| {
            Diagnostic::error(Code::Io, format!("cannot write the export: {error}"))
        };
        let mut write = |line: Line| {
            let written = serde_json::to_writer(&mut *out, &line)
                .map_err(Into::into)
                .and_then(|()| out.write_all(b"\n"));
            written.map_err(unwritten)
        };
        let (mut view, mut rows) = (self.read()?, 0);
        write(Line::Head { cuecard_store: migration::VERSION })?;
        for table in TABLES {
            let (names, is_texts) = (table.names(), table.name == TEXTS.name);
            let sql = format!(
                "SELECT {} FROM cuecard_{} {} ORDER BY {}",
                names.join(", "),
                table.name,
                if is_texts { "WHERE expires_at > $1" } else { "" },
                names[..table.key].join(", ")
            );
            view.each(&sql, is_texts.then(|| now.into()).as_slice(), |row| {
                rows += 1;
                write(Line::Row { table: table.name.to_owned(), row: as_json(table, row) })
            })?;
        }
        write(Line::Tail { rows })?;
        out.flush().map(|()| rows).map_err(unwritten)
    }

    /// Fills the store, which must be empty, with all of an export or with none. Gives the number of rows.
    pub fn import(&self, export: &mut dyn BufRead) -> Result<u64> {
        let mut change = self.write(Lock::Registry)?;
        for table in TABLES {
            if !change
                .rows::<(i64,)>(
                    &format!("SELECT CAST(1 AS BIGINT) FROM cuecard_{} LIMIT 1", table.name),
                    &[],
                )?
                .is_empty()
            {
                let message = format!(
                    "{} is not empty, and an import would mix two histories",
                    self.location()
                );
                return Err(Diagnostic::error(Code::StoreNotEmpty, message)
                    .hint("set CUECARD_STORE to a new file or database"));
            }
        }
        let damaged = |number: usize, what: &str| {
            Diagnostic::error(
                Code::InvalidExport,
                format!("line {number} of the export {what}; nothing was imported"),
            )
        };
        let (mut batches, mut rows, mut last) = (TABLES.map(|_| Vec::new()), 0, (0, false));
        for (text, number) in export.lines().zip(1..) {
            let text =
                text.map_err(|error| damaged(number, &format!("cannot be read ({error})")))?;
            let is_ended = last.1;
            match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
                _ if text.trim().is_empty() => continue,
                Ok(Line::Head { cuecard_store }) if last.0 == 0 => {
                    migration::check(cuecard_store, "the export")?;
                }
                Ok(Line::Row { table, row }) if last.0 > 0 && !is_ended => {
                    let index = TABLES.iter().position(|known| known.name == table);
                    let cells =
                        index.and_then(|index| Some((index, as_cells(TABLES[index], row)?)));
                    let (index, cells) =
                        cells.ok_or_else(|| damaged(number, "is no row of a store"))?;
                    batches[index].push(cells);
                    rows += 1;
                    if batches[index].len() == BATCH {
                        change.put(TABLES[index], &std::mem::take(&mut batches[index]), false)?;
                    }
                }
                Ok(Line::Tail { rows: said }) if last.0 > 0 && said == rows => last.1 = true,
                Ok(Line::Tail { rows: said }) => {
                    return Err(damaged(
                        number,
                        &format!("counts {said} rows, and there are {rows}"),
                    ));
                }
                _ => return Err(damaged(number, "is not what `cuecard export` writes")),
            }
            last.0 = number;
        }
        if !last.1 {
            return Err(damaged(last.0, "is its last, so the file is cut short"));
        }
        for (table, batch) in TABLES.into_iter().zip(batches) {
            change.put(table, &batch, false)?;
        }
        change.commit().map(|()| rows)
    }
}
