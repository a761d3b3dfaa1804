//! Transactions, and the few kinds of statement that all queries are made of.

use futures_util::TryStreamExt as _;
use serde_json::Value;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, AnyPool, AssertSqlSafe, FromRow};

use crate::connect::failure;
use crate::schema::{Kind, Table};
use crate::{Location, Result, Store};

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
    open: Option<sqlx::Transaction<'static, Any>>,
    store: Store,
}

impl Store {
    /// A view of one moment, which holds no writer up.
    pub fn read(&self) -> Result<Transaction> {
        self.begin(self.readers(), ["BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"])
    }

    /// A transaction that holds `lock`, once it is its turn.
    pub fn write(&self, lock: Lock<'_>) -> Result<Transaction> {
        // SQLite waits for a lock that is asked for at once, and fails on one that is asked for later.
        let mut transaction = self.begin(
            self.writers(),
            [
                "BEGIN IMMEDIATE",
                "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '120s'",
            ],
        )?;
        transaction.lock(lock)?;
        Ok(transaction)
    }

    fn begin(&self, pool: &AnyPool, [sqlite, postgres]: [&'static str; 2]) -> Result<Transaction> {
        let statement =
            if matches!(self.location(), Location::File(_)) { sqlite } else { postgres };
        let open = self.wait(pool.begin_with(statement)).map_err(|error| match error {
            sqlx::Error::PoolTimedOut => failure("the database does not answer")
                .hint("nothing was changed; try again once it is back"),
            other => failure(other),
        })?;
        Ok(Transaction { open: Some(open), store: self.clone() })
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        // Its connection goes back to the pool by a task of the store's runtime.
        self.store.wait(async { drop(self.open.take()) });
    }
}

/// A statement with `arguments` for its `$1`, `$2` and so on.
pub(crate) fn statement<'q>(sql: &str, arguments: &[Value]) -> Query<'q, Any, AnyArguments> {
    // Every text that is made here is made of constants. Values are only ever bound.
    arguments.iter().fold(sqlx::query(AssertSqlSafe(sql)), |query, argument| match argument {
        Value::String(text) => query.bind(text.clone()),
        Value::Number(number) if number.is_f64() => query.bind(number.as_f64()),
        // Only integers are ever null.
        other => query.bind(other.as_i64()),
    })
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
        let open = self.open.take();
        open.map_or(Ok(()), |open| self.store.wait(open.commit()).map_err(failure))
    }

    /// Hands `take` each row that `sql` gives, as it comes.
    pub(crate) fn each(
        &mut self,
        sql: &str,
        arguments: &[Value],
        mut take: impl FnMut(&AnyRow) -> Result<()>,
    ) -> Result<()> {
        let Some(open) = &mut self.open else { return Ok(()) };
        self.store.wait(async {
            let mut rows = statement(sql, arguments).fetch(&mut **open);
            while let Some(row) = rows.try_next().await.map_err(failure)? {
                take(&row)?;
            }
            Ok(())
        })
    }

    pub(crate) fn run(&mut self, sql: &str, arguments: &[Value]) -> Result<()> {
        self.each(sql, arguments, |_| Ok(()))
    }

    pub(crate) fn rows<T: for<'r> FromRow<'r, AnyRow>>(
        &mut self,
        sql: &str,
        arguments: &[Value],
    ) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each(sql, arguments, |row| {
            T::from_row(row).map(|row| rows.push(row)).map_err(failure)
        })?;
        Ok(rows)
    }

    /// The rows of `select`, which takes `arguments` and ends with a column that is among `names`.
    pub(crate) fn among<T: for<'r> FromRow<'r, AnyRow>>(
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
            // PostgreSQL keeps a statement's types, so a whole number must be a real in every row.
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
