//! A transaction on a pooled connection, which is rolled back unless it is committed.

use std::sync::Arc;

use serde_json::Value;
use tokio::task::AbortHandle;
use tokio_util::task::TaskTracker;

use super::pool::{Connection, Pool};
use super::query::{self, query_error};
use super::watchdog::{self, LockPermit, WRITER_TAG};
use crate::Result;
use crate::row::Row;

pub(crate) struct Transaction {
    connection: Arc<Connection>,
    /// Only a transaction that writes has a heartbeat, because a reader blocks no one.
    heartbeat: Option<AbortHandle>,
    permit: Option<LockPermit>,
    tasks: TaskTracker,
    is_committed: bool,
}

impl Transaction {
    /// Takes over a connection on which the caller is about to begin a read-only transaction.
    pub(super) fn reading(connection: Connection, tasks: &TaskTracker) -> Self {
        Self {
            connection: Arc::new(connection),
            heartbeat: None,
            permit: None,
            tasks: tasks.clone(),
            is_committed: false,
        }
    }

    /// Like [`Self::reading`], for a transaction that takes locks.
    pub(super) fn writing(
        connection: Connection,
        permit: Option<LockPermit>,
        readers: &Pool,
        tasks: &TaskTracker,
    ) -> Self {
        let mut transaction = Self::reading(connection, tasks);
        let heartbeat = watchdog::heartbeat(Arc::clone(&transaction.connection), readers.clone());
        transaction.heartbeat = Some(tasks.spawn(heartbeat).abort_handle());
        transaction.permit = permit;
        transaction
    }

    pub(crate) async fn for_each_row(
        &self,
        sql: &str,
        arguments: &[Value],
        on_row: impl FnMut(Row) -> Result<()>,
    ) -> Result<()> {
        let tag = if self.heartbeat.is_some() { WRITER_TAG } else { "" };
        query::for_each_row(&self.connection, &format!("{tag}{sql}"), arguments, on_row).await
    }

    /// Runs several statements that have no arguments.
    pub(crate) async fn execute_script(&self, script: &str) -> Result<()> {
        self.connection.batch_execute(script).await.map_err(query_error)
    }

    pub(crate) async fn commit(mut self) -> Result<()> {
        self.execute_script("COMMIT").await?;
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
        let permit = self.permit.take();
        self.tasks.spawn(async move {
            // A rollback fails only on a broken connection, which the pool then discards.
            connection.batch_execute("ROLLBACK").await.unwrap_or_default();
            drop(permit);
        });
    }
}
