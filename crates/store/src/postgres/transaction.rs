//! A transaction on a pooled connection, which is rolled back unless it is committed.

use std::sync::Arc;

use serde_json::Value;
use tokio::task::AbortHandle;
use tokio_util::task::TaskTracker;

use super::pool::{Connection, Pool};
use super::query::{self, query_failure};
use super::watchdog::{self, Turn, WRITER_TAG};
use crate::Result;
use crate::row::Row;

pub(crate) struct Transaction {
    connection: Arc<Connection>,
    /// Only a transaction that writes has a heartbeat, because a reader blocks no one.
    heartbeat: Option<AbortHandle>,
    turn: Option<Turn>,
    tasks: TaskTracker,
    is_committed: bool,
}

impl Transaction {
    /// Takes over a connection on which the caller is about to begin a read-only transaction.
    pub(super) fn reading(connection: Connection, tasks: &TaskTracker) -> Self {
        Self {
            connection: Arc::new(connection),
            heartbeat: None,
            turn: None,
            tasks: tasks.clone(),
            is_committed: false,
        }
    }

    /// Like [`Self::reading`], for a transaction that takes locks.
    pub(super) fn writing(
        connection: Connection,
        turn: Option<Turn>,
        readers: &Pool,
        tasks: &TaskTracker,
    ) -> Self {
        let mut transaction = Self::reading(connection, tasks);
        let heartbeat = watchdog::heartbeat(Arc::clone(&transaction.connection), readers.clone());
        transaction.heartbeat = Some(tasks.spawn(heartbeat).abort_handle());
        transaction.turn = turn;
        transaction
    }

    pub(crate) async fn each(
        &self,
        sql: &str,
        arguments: &[Value],
        take: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let tag = if self.heartbeat.is_some() { WRITER_TAG } else { "" };
        query::each(&self.connection, &format!("{tag}{sql}"), arguments, take).await
    }

    /// Runs several statements that have no arguments.
    pub(crate) async fn run_script(&self, script: &str) -> Result<()> {
        self.connection.batch_execute(script).await.map_err(query_failure)
    }

    pub(crate) async fn commit(mut self) -> Result<()> {
        self.run_script("COMMIT").await?;
        self.is_committed = true;
        Ok(())
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if let Some(heartbeat) = &self.heartbeat {
            heartbeat.abort();
        }
        if self.is_committed {
            return;
        }
        let connection = Arc::clone(&self.connection);
        let turn = self.turn.take();
        self.tasks.spawn(async move {
            // A rollback fails only on a broken connection, which the pool then discards.
            connection.batch_execute("ROLLBACK").await.unwrap_or_default();
            drop(turn);
        });
    }
}
