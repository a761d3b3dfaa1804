//! Transactions, and the few kinds of statement that all queries are made of.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::connect::{Database, failure};
use crate::row::Row;
use crate::schema::{Kind, Table};
use crate::{Location, Result, Store, postgres, sqlite};

/// Rows in one statement. SQLite finds each parameter by a search of all, so more would be slower.
pub(crate) const BATCH: usize = 64;

/// What a writer has to itself until it commits. On SQLite that is always the whole store.
#[derive(Debug, Clone, Copy)]
pub enum Lock<'a> {
    /// Versions, labels, the log and the set of experiments.
    Registry,
    /// One experiment, with its units and their feedback.
    Experiment(&'a str),
    /// The feedback of one call or unit, by its scope.
    Feedback(&'a str),
    /// Nothing: it only adds rows.
    Nothing,
}

/// A view of the store. What it writes is dropped unless it is committed.
pub struct Transaction {
    /// None only once it has ended.
    open: Option<Open>,
    store: Store,
}

enum Open {
    Sqlite(sqlite::Transaction),
    Postgres(postgres::Transaction),
}

impl Store {
    /// A view of one moment, which holds no writer up.
    pub fn read(&self) -> Result<Transaction> {
        let open = match self.database() {
            Database::Sqlite(database) => Open::Sqlite(self.wait(database.read())?),
            Database::Postgres(database) => Open::Postgres(self.wait(database.read())?),
        };
        Ok(Transaction { open: Some(open), store: self.clone() })
    }

    /// A transaction that holds `lock`, once it is its turn.
    pub fn write(&self, lock: Lock<'_>) -> Result<Transaction> {
        let open = match self.database() {
            Database::Sqlite(database) => Open::Sqlite(self.wait(database.write())?),
            Database::Postgres(database) => Open::Postgres(self.wait(database.write(lock))?),
        };
        let mut transaction = Transaction { open: Some(open), store: self.clone() };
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
        let take = |row| {
            found = Some(row);
            Ok(())
        };
        match self.database() {
            Database::Sqlite(database) => {
                self.wait(sqlite::each(&database.readers, sql, arguments, take))?;
            }
            Database::Postgres(database) => self.wait(database.each(sql, arguments, take))?,
        }
        found.map(Row::into_tuple).transpose().map_err(failure)
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // Its connection goes back to the pool by a task of the store's runtime.
        self.store.wait(async { drop(self.open.take()) });
    }
}

/// `$3, $4, $5`: so many places after those that are `taken`.
fn places(taken: usize, count: usize) -> String {
    Vec::from_iter((1..=count).map(|place| format!("${}", taken + place))).join(", ")
}

impl Transaction {
    /// Takes `lock` as well. An experiment's comes last, and several go by their ids.
    pub fn lock(&mut self, lock: Lock<'_>) -> Result<()> {
        match lock {
            _ if matches!(self.location(), Location::File(_)) => Ok(()),
            Lock::Registry => self.run("SELECT 1 FROM cuecard_store FOR UPDATE", &[]),
            Lock::Experiment(id) => {
                self.run("SELECT 1 FROM cuecard_experiments WHERE id = $1 FOR UPDATE", &[id.into()])
            }
            Lock::Feedback(scope) => self.run(
                "SELECT 1 FROM pg_advisory_xact_lock(hashtextextended($1, 0))",
                &[scope.into()],
            ),
            Lock::Nothing => Ok(()),
        }
    }

    /// Where its store is.
    pub fn location(&self) -> &Location {
        self.store.location()
    }

    /// Makes all that it wrote durable, or none of it.
    pub fn commit(mut self) -> Result<()> {
        match self.open.take() {
            Some(Open::Sqlite(open)) => self.store.wait(open.commit()).map_err(failure),
            Some(Open::Postgres(open)) => self.store.wait(open.commit()),
            None => Ok(()),
        }
    }

    /// Hands `take` each row that `sql` gives, as it comes.
    pub(crate) fn each(
        &mut self,
        sql: &str,
        arguments: &[Value],
        take: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        match &mut self.open {
            Some(Open::Sqlite(open)) => {
                self.store.wait(sqlite::each(&mut **open, sql, arguments, take))
            }
            Some(Open::Postgres(open)) => self.store.wait(open.each(sql, arguments, take)),
            None => Ok(()),
        }
    }

    /// Runs several statements that have no arguments.
    pub(crate) fn run_script(&mut self, script: &'static str) -> Result<()> {
        match &mut self.open {
            Some(Open::Sqlite(open)) => self.store.wait(sqlite::run_script(open, script)),
            Some(Open::Postgres(open)) => self.store.wait(open.run_script(script)),
            None => Ok(()),
        }
    }

    pub(crate) fn run(&mut self, sql: &str, arguments: &[Value]) -> Result<()> {
        self.each(sql, arguments, |_| Ok(()))
    }

    pub(crate) fn rows<T: DeserializeOwned>(
        &mut self,
        sql: &str,
        arguments: &[Value],
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, arguments, |row| {
            rows.push(row.into_tuple().map_err(failure)?);
            Ok(())
        })?;
        Ok(rows)
    }

    /// The rows of `select`, which takes `arguments` and ends with a column that is among `names`.
    pub(crate) fn among<T: DeserializeOwned>(
        &mut self,
        select: &str,
        arguments: &[Value],
        names: &[impl AsRef<str>],
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        for batch in names.chunks(BATCH) {
            let all = Vec::from_iter(
                arguments.iter().cloned().chain(batch.iter().map(|name| name.as_ref().into())),
            );
            rows.extend(
                self.rows(
                    &format!("{select} IN ({})", places(arguments.len(), batch.len())),
                    &all,
                )?,
            );
        }
        Ok(rows)
    }

    /// Adds `rows`, each of which has the table's columns in order. One whose key is there already is an
    /// error, unless it `replaces` that.
    pub(crate) fn put(
        &mut self,
        table: &Table,
        rows: &[impl AsRef<[Value]>],
        replaces: bool,
    ) -> Result<()> {
        let (names, width) = (table.names(), table.columns.len());
        let (key, rest) = names.split_at(table.key);
        let updates = Vec::from_iter(rest.iter().map(|name| format!("{name} = excluded.{name}")));
        let conflict = if replaces {
            format!(" ON CONFLICT ({}) DO UPDATE SET {}", key.join(", "), updates.join(", "))
        } else {
            String::new()
        };
        for batch in rows.chunks(BATCH) {
            let tuples = Vec::from_iter(
                (0..batch.len()).map(|row| format!("({})", places(row * width, width))),
            );
            let sql = format!(
                "INSERT INTO cuecard_{} ({}) VALUES {}{conflict}",
                table.name,
                names.join(", "),
                tuples.join(", ")
            );
            // An export may write a real as a whole number, even one too large for an integer.
            let typed = |(value, (_, kind)): (&Value, &(_, Kind))| match kind {
                Kind::Real => value.as_f64().into(),
                Kind::Text | Kind::Integer => value.clone(),
            };
            let values: Vec<Value> = batch
                .iter()
                .flat_map(|row| row.as_ref().iter().zip(table.columns).map(typed))
                .collect();
            self.run(&sql, &values)?;
        }
        Ok(())
    }
}

/// The values of a row or of a statement's places.
macro_rules! values {
    ($($value:expr),* $(,)?) => { [$(serde_json::json!($value)),*] };
}
pub(crate) use values;
