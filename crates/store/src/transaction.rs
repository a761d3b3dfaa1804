//! Transactions, and the basic statements that all queries are built from.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::database_error;
#[cfg(feature = "postgres")]
use crate::postgres;
use crate::row::Row;
use crate::schema::{ColumnType, Table};
use crate::store::Database;
use crate::{Location, Lock, Result, Store, sqlite};

/// The maximum number of rows in one statement. SQLite looks up each parameter with a linear
/// search, so larger batches are slower.
pub(crate) const BATCH_SIZE: usize = 64;

const ADVISORY_LOCK: &str = "SELECT 1 FROM pg_advisory_xact_lock(hashtextextended($1, 0))";

/// What an insert does when a row with the same primary key already exists.
#[derive(Clone, Copy)]
pub(crate) enum OnConflict {
    Fail,
    Replace,
    /// The new row is left out.
    Skip,
    /// The last column of the new row is added to that of the old one.
    Add,
}

/// A database transaction. It is rolled back on drop unless it has been committed.
pub struct Transaction {
    /// This is `None` only after the transaction has ended.
    inner: Option<DriverTransaction>,
    store: Store,
}

enum DriverTransaction {
    Sqlite(sqlite::Transaction),
    #[cfg(feature = "postgres")]
    Postgres(postgres::Transaction),
}

impl Store {
    /// Begins a read transaction, which sees a consistent snapshot and does not block writers.
    pub fn read(&self) -> Result<Transaction> {
        let inner = match self.database() {
            Database::Sqlite(database) => DriverTransaction::Sqlite(self.wait(database.read())?),
            #[cfg(feature = "postgres")]
            Database::Postgres(database) => {
                DriverTransaction::Postgres(self.wait(database.read())?)
            }
        };
        Ok(Transaction { inner: Some(inner), store: self.clone() })
    }

    /// Begins a write transaction, and waits until it holds `lock`.
    pub fn write(&self, lock: Lock<'_>) -> Result<Transaction> {
        let inner = match self.database() {
            Database::Sqlite(database) => DriverTransaction::Sqlite(self.wait(database.write())?),
            #[cfg(feature = "postgres")]
            Database::Postgres(database) => {
                DriverTransaction::Postgres(self.wait(database.write(lock))?)
            }
        };
        let mut transaction = Transaction { inner: Some(inner), store: self.clone() };
        transaction.lock(lock)?;
        Ok(transaction)
    }

    /// Reads at most one row, without the round trips of a transaction.
    pub(crate) fn read_row<T: DeserializeOwned>(
        &self,
        sql: &str,
        arguments: &[Value],
    ) -> Result<Option<T>> {
        let mut found = None;
        let on_row = |row| {
            found = Some(row);
            Ok(())
        };
        match self.database() {
            Database::Sqlite(database) => {
                self.wait(sqlite::for_each_row(&database.readers, sql, arguments, on_row))?;
            }
            #[cfg(feature = "postgres")]
            Database::Postgres(database) => {
                self.wait(database.for_each_row(sql, arguments, on_row))?;
            }
        }
        found.map(Row::into_tuple).transpose().map_err(database_error)
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // The connection is returned to the pool by a task, which needs the store's runtime.
        self.store.wait(async { drop(self.inner.take()) });
    }
}

/// Formats `count` placeholders that follow the first `offset`, such as `$3, $4, $5`.
fn placeholders(offset: usize, count: usize) -> String {
    (1..=count).map(|number| format!("${}", offset + number)).collect::<Vec<_>>().join(", ")
}

impl Transaction {
    /// Takes an additional lock. To avoid deadlocks, take experiment locks last and in order of ID.
    pub fn lock(&mut self, lock: Lock<'_>) -> Result<()> {
        // A SQLite write transaction already locks the whole database.
        if matches!(self.location(), Location::File(_)) {
            return Ok(());
        }
        match lock {
            Lock::Registry => self.execute("SELECT 1 FROM cuecard_store FOR UPDATE", &[]),
            Lock::Experiment(id) => self.execute(
                "SELECT 1 FROM cuecard_experiments WHERE id = $1 FOR UPDATE",
                &[id.into()],
            ),
            Lock::Feedback(scope) => self.execute(ADVISORY_LOCK, &[scope.into()]),
            Lock::Totals => self.execute(ADVISORY_LOCK, &["totals".into()]),
            Lock::Nothing => Ok(()),
        }
    }

    /// Returns the location of the store.
    pub fn location(&self) -> &Location {
        self.store.location()
    }

    /// Commits the transaction atomically and durably.
    pub fn commit(mut self) -> Result<()> {
        match self.inner.take() {
            Some(DriverTransaction::Sqlite(inner)) => {
                self.store.wait(inner.commit()).map_err(database_error)
            }
            #[cfg(feature = "postgres")]
            Some(DriverTransaction::Postgres(inner)) => self.store.wait(inner.commit()),
            None => Ok(()),
        }
    }

    /// Runs `sql`, and calls `on_row` for each row as it arrives.
    pub(crate) fn for_each_row(
        &mut self,
        sql: &str,
        arguments: &[Value],
        on_row: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        match &mut self.inner {
            Some(DriverTransaction::Sqlite(inner)) => {
                self.store.wait(sqlite::for_each_row(&mut **inner, sql, arguments, on_row))
            }
            #[cfg(feature = "postgres")]
            Some(DriverTransaction::Postgres(inner)) => {
                self.store.wait(inner.for_each_row(sql, arguments, on_row))
            }
            None => Ok(()),
        }
    }

    /// Runs several statements that have no arguments.
    pub(crate) fn execute_script(&mut self, script: &'static str) -> Result<()> {
        match &mut self.inner {
            Some(DriverTransaction::Sqlite(inner)) => {
                self.store.wait(sqlite::execute_script(inner, script))
            }
            #[cfg(feature = "postgres")]
            Some(DriverTransaction::Postgres(inner)) => {
                self.store.wait(inner.execute_script(script))
            }
            None => Ok(()),
        }
    }

    /// Runs `sql`, and discards any rows that it returns.
    pub(crate) fn execute(&mut self, sql: &str, arguments: &[Value]) -> Result<()> {
        self.for_each_row(sql, arguments, |_| Ok(()))
    }

    /// Runs `sql`, and converts each row to the tuple `T`.
    pub(crate) fn query<T: DeserializeOwned>(
        &mut self,
        sql: &str,
        arguments: &[Value],
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.for_each_row(sql, arguments, |row| {
            rows.push(row.into_tuple().map_err(database_error)?);
            Ok(())
        })?;
        Ok(rows)
    }

    /// Runs `select` with `IN (keys)` appended, in batches. `select` takes `arguments`, and must end
    /// with the name of the column to compare.
    pub(crate) fn query_in<T: DeserializeOwned>(
        &mut self,
        select: &str,
        arguments: &[Value],
        keys: &[impl AsRef<str>],
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        for batch in keys.chunks(BATCH_SIZE) {
            let sql = format!("{select} IN ({})", placeholders(arguments.len(), batch.len()));
            let key_values = batch.iter().map(|key| key.as_ref().into());
            let all_arguments: Vec<_> = arguments.iter().cloned().chain(key_values).collect();
            rows.extend(self.query(&sql, &all_arguments)?);
        }
        Ok(rows)
    }

    /// Deletes the rows of `table` whose `column` is one of `keys`.
    pub(crate) fn delete_in(
        &mut self,
        table: &Table,
        column: &str,
        keys: &[impl AsRef<str>],
    ) -> Result<()> {
        let delete = format!("DELETE FROM cuecard_{} WHERE {column}", table.name);
        self.query_in::<()>(&delete, &[], keys).map(drop)
    }

    /// Inserts `rows` in batches. Each row has a value for each of the table's columns, in order.
    pub(crate) fn insert(
        &mut self,
        table: &Table,
        rows: &[impl AsRef<[Value]>],
        on_conflict: OnConflict,
    ) -> Result<()> {
        let names = table.column_names();
        let width = names.len();
        let conflict_clause = match on_conflict {
            OnConflict::Fail => String::new(),
            OnConflict::Skip => " ON CONFLICT DO NOTHING".to_owned(),
            OnConflict::Add => {
                let key = names[..table.key_len].join(", ");
                let sum = names[width - 1];
                format!(
                    " ON CONFLICT ({key}) DO UPDATE SET {sum} = cuecard_{}.{sum} + excluded.{sum}",
                    table.name
                )
            }
            OnConflict::Replace => {
                let (key, rest) = names.split_at(table.key_len);
                let updates: Vec<_> =
                    rest.iter().map(|name| format!("{name} = excluded.{name}")).collect();
                format!(" ON CONFLICT ({}) DO UPDATE SET {}", key.join(", "), updates.join(", "))
            }
        };
        for batch in rows.chunks(BATCH_SIZE) {
            let tuples: Vec<_> = (0..batch.len())
                .map(|row| format!("({})", placeholders(row * width, width)))
                .collect();
            let sql = format!(
                "INSERT INTO cuecard_{} ({}) VALUES {}{conflict_clause}",
                table.name,
                names.join(", "),
                tuples.join(", ")
            );
            let mut arguments = Vec::with_capacity(batch.len() * width);
            for row in batch {
                for (value, (_, column_type)) in row.as_ref().iter().zip(table.columns) {
                    arguments.push(match column_type {
                        // An export may write a float as a whole number, even one that is too
                        // large for an integer.
                        ColumnType::Real => value.as_f64().into(),
                        ColumnType::Text | ColumnType::Integer => value.clone(),
                    });
                }
            }
            self.execute(&sql, &arguments)?;
        }
        Ok(())
    }
}

/// Builds an array of JSON values, for use as a row or as the arguments of a statement.
macro_rules! values {
    ($($value:expr),* $(,)?) => { [$(serde_json::json!($value)),*] };
}
pub(crate) use values;
