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

use crate::connect::{LOCK_TIMEOUT, failure};
use crate::row::Row;
use crate::{Lock, Result};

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
            // Every connection may belong to a writer that waits for a stalled replica to be cut off.
            writers: Pool::new(&servers, &tasks, TRANSFER_TIMEOUT)?,
            lock_queues: LockQueues::default(),
            tasks,
        })
    }

    pub(crate) async fn read(&self) -> Result<Transaction> {
        let transaction = Transaction::reading(self.readers.get().await?, &self.tasks);
        transaction.run_script("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
        Ok(transaction)
    }

    /// Begins a transaction that is next in this process to ask for `lock`.
    pub(crate) async fn write(&self, lock: Lock<'_>) -> Result<Transaction> {
        let connection = self.writers.get().await?;
        let turn = self.lock_queues.wait_for_turn(lock).await?;
        let transaction = Transaction::writing(connection, turn, &self.readers, &self.tasks);
        // The settings are local, because a pooler gives the session to another client afterwards.
        let begin = format!(
            "BEGIN ISOLATION LEVEL READ COMMITTED; \
             SET LOCAL lock_timeout = {}; \
             SET LOCAL idle_in_transaction_session_timeout = {}",
            LOCK_TIMEOUT.as_millis(),
            IDLE_TIMEOUT.as_millis(),
        );
        transaction.run_script(&begin).await?;
        Ok(transaction)
    }

    /// Runs one statement that only reads, outside a transaction.
    pub(crate) async fn each(
        &self,
        sql: &str,
        arguments: &[Value],
        take: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let connection = self.readers.get().await?;
        query::each(&connection, sql, arguments, take).await
    }

    /// Any other encoding would refuse some user's text, and with it the whole batch of records.
    pub(crate) async fn check_encoding(&self) -> Result<()> {
        self.each("SELECT current_setting('server_encoding')", &[], |row| {
            match row.try_get::<String>(0).map_err(failure)?.as_str() {
                "UTF8" | "SQL_ASCII" => Ok(()),
                other => Err(failure(format!("the database's encoding is {other}"))
                    .hint("create one with `ENCODING 'UTF8'`")),
            }
        })
        .await
    }

    /// Whether the server is a standby, or the user may only read.
    pub(crate) async fn is_read_only(&self) -> Result<bool> {
        let sql = "SELECT 1 WHERE current_setting('transaction_read_only') = 'on' \
                   OR NOT has_table_privilege('cuecard_store', 'UPDATE')";
        let mut is_read_only = false;
        self.each(sql, &[], |_| {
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
