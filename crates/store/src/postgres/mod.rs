//! Connections to PostgreSQL, directly or through a pooler such as PgBouncer.
//!
//! The driver is tokio-postgres rather than sqlx, because it supports channel binding, lets the
//! caller decide which certificates to trust, and runs an unnamed statement in one round trip.

mod parameters;
mod password_file;
mod pool;
mod query;
mod servers;
mod syntax;
mod tls;
mod transaction;
mod watchdog;

use std::sync::Arc;
use std::time::Duration;

pub(crate) use parameters::Parameters;
use pool::Pool;
use serde_json::Value;
use servers::Servers;
use tokio_util::task::TaskTracker;
pub(crate) use transaction::Transaction;
use watchdog::{IDLE_TIMEOUT, LockQueues, TRANSFER_TIMEOUT};

use crate::error::database_error;
use crate::limits::LOCK_TIMEOUT;
use crate::row::Row;
use crate::{Lock, Result};

/// The connection pools for readers and for writers.
pub(crate) struct Database {
    readers: Pool,
    writers: Pool,
    lock_queues: LockQueues,
    /// The connections' tasks and any rollbacks, which closing waits for.
    tasks: TaskTracker,
}

impl Database {
    /// Creates the pools, which connect when they are first used.
    pub(crate) fn new(connection_string: &str) -> Result<Self> {
        let parameters = Parameters::parse(connection_string)?.with_environment()?;
        let servers = Arc::new(Servers::new(parameters)?);
        let tasks = TaskTracker::new();
        Ok(Self {
            readers: Pool::new(&servers, &tasks, Duration::from_secs(1))?,
            // The wait is longer here, because every connection may be held by a writer that is
            // waiting for a stalled replica to be disconnected.
            writers: Pool::new(&servers, &tasks, TRANSFER_TIMEOUT)?,
            lock_queues: LockQueues::default(),
            tasks,
        })
    }

    pub(crate) async fn read(&self) -> Result<Transaction> {
        let transaction = Transaction::reading(self.readers.get().await?, &self.tasks);
        transaction.execute_script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
        Ok(transaction)
    }

    /// Begins a write transaction once no other writer in this process holds or is ahead in the
    /// queue for `lock`. The caller then takes the lock in the database.
    pub(crate) async fn write(&self, lock: Lock<'_>) -> Result<Transaction> {
        let connection = self.writers.get().await?;
        let permit = self.lock_queues.acquire(lock).await?;
        let transaction = Transaction::writing(connection, permit, &self.readers, &self.tasks);
        // The settings are local, because a pooler gives the session to another client afterwards.
        let begin = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; \
             SET LOCAL lock_timeout = {}; \
             SET LOCAL idle_in_transaction_session_timeout = {}",
            LOCK_TIMEOUT.as_millis(),
            IDLE_TIMEOUT.as_millis(),
        );
        transaction.execute_script(&begin).await?;
        Ok(transaction)
    }

    /// Runs one statement that only reads, outside a transaction.
    pub(crate) async fn for_each_row(
        &self,
        sql: &str,
        arguments: &[Value],
        on_row: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let connection = self.readers.get().await?;
        query::for_each_row(&connection, sql, arguments, on_row).await
    }

    /// Checks that the database can store any Unicode text. Other encodings would reject some user
    /// input, and the whole batch of records would be lost with it.
    pub(crate) async fn check_encoding(&self) -> Result<()> {
        self.for_each_row("SELECT current_setting('server_encoding')", &[], |row| {
            match row.try_get::<String>(0).map_err(database_error)?.as_str() {
                "UTF8" | "SQL_ASCII" => Ok(()),
                other => Err(database_error(format!("the database's encoding is {other}"))
                    .hint("create the database with `ENCODING 'UTF8'`")),
            }
        })
        .await
    }

    /// Whether the server is a standby, or the user may only read.
    pub(crate) async fn is_read_only(&self) -> Result<bool> {
        let sql = "SELECT 1 WHERE current_setting('transaction_read_only') = 'on' \
                   OR NOT has_table_privilege('cuecard_store', 'UPDATE')";
        let mut is_read_only = false;
        self.for_each_row(sql, &[], |_| {
            is_read_only = true;
            Ok(())
        })
        .await?;
        Ok(is_read_only)
    }

    pub(crate) async fn close(&self) {
        self.readers.close();
        self.writers.close();
        self.tasks.close();
        self.tasks.wait().await;
    }
}
