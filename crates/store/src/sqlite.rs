//! Connections to a SQLite file.

use std::path::Path;
use std::time::{Duration, Instant};

use futures_util::TryStreamExt as _;
use serde_json::Value;
use sqlx::sqlite::{SqliteConnectOptions, SqlitePoolOptions, SqliteRow, SqliteSynchronous};
use sqlx::{
    AssertSqlSafe, ConnectOptions as _, Row as _, Sqlite, SqliteExecutor, SqlitePool,
    TypeInfo as _, ValueRef as _,
};

use crate::Result;
use crate::error::database_error;
use crate::limits::{LOCK_TIMEOUT, POOL_SIZE};
use crate::row::Row;

// Result codes, from https://sqlite.org/rescode.html.
const SQLITE_BUSY: i32 = 5;
const SQLITE_READONLY: i32 = 8;

pub(crate) type Transaction = sqlx::Transaction<'static, Sqlite>;

/// The connection pools for readers and for writers.
pub(crate) struct Database {
    pub(crate) readers: SqlitePool,
    pub(crate) writers: SqlitePool,
}

impl Database {
    /// Creates the pools, which connect when they are first used.
    pub(crate) fn new(path: &Path) -> Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(std::path::absolute(path).map_err(database_error)?)
            .create_if_missing(true)
            .busy_timeout(LOCK_TIMEOUT)
            // Flush each commit to disk before acknowledging it, and overwrite deleted data.
            .synchronous(SqliteSynchronous::Full)
            .pragma("secure_delete", "ON")
            .disable_statement_logging();
        let pool = SqlitePoolOptions::new()
            .max_connections(POOL_SIZE.into())
            .acquire_timeout(LOCK_TIMEOUT)
            .test_before_acquire(false);
        Ok(Self {
            readers: pool.clone().connect_lazy_with(options.clone()),
            writers: pool.connect_lazy_with(options),
        })
    }

    pub(crate) async fn read(&self) -> Result<Transaction> {
        self.readers.begin().await.map_err(database_error)
    }

    pub(crate) async fn write(&self) -> Result<Transaction> {
        // SQLite waits for a write lock that is requested when the transaction begins, but fails
        // immediately if the lock is requested later.
        self.writers.begin_with("BEGIN IMMEDIATE").await.map_err(database_error)
    }

    /// With a write-ahead log, readers and the writer never wait for each other. Enabling it
    /// ignores the busy timeout, so this retries.
    pub(crate) async fn enable_write_ahead_log(&self) -> Result<()> {
        let start = Instant::now();
        loop {
            match sqlx::raw_sql("PRAGMA journal_mode = WAL").execute(&self.writers).await {
                Err(error) if has_code(&error, SQLITE_BUSY) && start.elapsed() < LOCK_TIMEOUT => {
                    tokio::time::sleep(Duration::from_millis(5)).await;
                }
                outcome => return outcome.map(drop).map_err(database_error),
            }
        }
    }

    pub(crate) async fn is_read_only(&self) -> Result<bool> {
        let empty_write = sqlx::raw_sql("UPDATE cuecard_store SET version = version WHERE false");
        match empty_write.execute(&self.writers).await {
            Ok(_) => Ok(false),
            Err(error) if has_code(&error, SQLITE_READONLY) => Ok(true),
            Err(error) => Err(database_error(error)),
        }
    }

    /// Closes both pools, which merges the write-ahead log into the database file.
    pub(crate) async fn close(&self) {
        self.readers.close().await;
        self.writers.close().await;
    }
}

fn has_code(error: &sqlx::Error, primary_code: i32) -> bool {
    let code = error.as_database_error().and_then(|error| error.code()?.parse::<i32>().ok());
    // The low byte of an extended code is its primary code.
    code.is_some_and(|code| code & 0xff == primary_code)
}

/// Runs `sql` with `arguments` bound to `$1`, `$2` and so on, and calls `on_row` for each row.
pub(crate) async fn for_each_row(
    executor: impl SqliteExecutor<'_>,
    sql: &str,
    arguments: &[Value],
    mut on_row: impl FnMut(Row) -> Result<()>,
) -> Result<()> {
    // This is safe from SQL injection: statements are built from constants, and values are always
    // bound.
    let mut query = sqlx::query(AssertSqlSafe(sql));
    for argument in arguments {
        query = match argument {
            Value::String(text) => query.bind(text.as_str()),
            Value::Number(number) if number.is_f64() => query.bind(number.as_f64()),
            other => query.bind(other.as_i64()),
        };
    }
    let mut rows = query.fetch(executor);
    while let Some(row) = rows.try_next().await.map_err(database_error)? {
        let cells: sqlx::Result<_> = (0..row.len()).map(|index| cell(&row, index)).collect();
        on_row(Row(cells.map_err(database_error)?))?;
    }
    Ok(())
}

/// Runs several statements that have no arguments.
pub(crate) async fn execute_script(
    transaction: &mut Transaction,
    script: &'static str,
) -> Result<()> {
    sqlx::raw_sql(script).execute(&mut **transaction).await.map(drop).map_err(database_error)
}

fn cell(row: &SqliteRow, index: usize) -> sqlx::Result<Value> {
    let raw = row.try_get_raw(index)?;
    if raw.is_null() {
        return Ok(Value::Null);
    }
    match raw.type_info().name() {
        "INTEGER" => row.try_get::<i64, _>(index).map(Value::from),
        "REAL" => row.try_get::<f64, _>(index).map(Value::from),
        _ => row.try_get::<String, _>(index).map(Value::from),
    }
}
