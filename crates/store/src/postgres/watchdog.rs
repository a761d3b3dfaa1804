//! Keeps a replica that is frozen or unreachable from blocking the other writers.
//!
//! - The server ends a write transaction that is idle for [`IDLE_TIMEOUT`]. A live process sends a
//!   [`heartbeat`], so that slow work such as an import from a pipe is not mistaken for a stall.
//! - That timeout does not run while a statement or its result is in transit. A blocked writer
//!   therefore terminates the session of a lock holder that is stuck in a transfer.
//! - [`LockQueues`] makes a process request each lock on one connection at a time. Otherwise each
//!   waiting connection of a frozen replica would get the lock in turn and have to time out.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use tokio::sync::{Mutex as Queue, OwnedMutexGuard};
use tokio::time::{sleep, timeout};
use tokio_postgres::types::Type;

use super::pool::{Connection, Pool};
use super::query::query_error;
use crate::error::database_error;
use crate::limits::LOCK_TIMEOUT;
use crate::{Lock, Result};

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// Long enough for a busy machine to miss a few heartbeats.
pub(super) const IDLE_TIMEOUT: Duration = Duration::from_secs(5);

/// How long a statement that blocks others may be in transit. A slow link needs it for large rows.
pub(super) const TRANSFER_TIMEOUT: Duration = Duration::from_secs(10);

/// A prefix for every statement of a writer, so that only cuecard's sessions are ever terminated.
pub(super) const WRITER_TAG: &str = "/* cuecard writer */ ";

const END_STALLED_SESSIONS: &str = "
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE starts_with(query, $1) AND usename = session_user AND datname = current_database()
      AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')
      AND query_start < now() - make_interval(secs => $2)
      AND pid IN (
        SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity WHERE wait_event_type = 'Lock'
      )";

/// Shows the server that the transaction on `connection` is alive, until the task is aborted.
pub(super) async fn heartbeat(connection: Arc<Connection>, readers: Pool) {
    while !connection.is_closed() {
        sleep(HEARTBEAT_INTERVAL).await;
        let mut ping = pin!(connection.batch_execute(""));
        // The ping is queued behind the current statement, so a late answer means that it is blocked.
        while timeout(HEARTBEAT_INTERVAL, &mut ping).await.is_err() {
            // If this fails, the blocked statement still has its lock timeout.
            end_stalled_sessions(&readers).await.unwrap_or_default();
        }
    }
}

async fn end_stalled_sessions(readers: &Pool) -> Result<()> {
    let connection = readers.get().await?;
    let seconds = TRANSFER_TIMEOUT.as_secs_f64();
    let ended = connection
        .query_typed(END_STALLED_SESSIONS, &[(&WRITER_TAG, Type::TEXT), (&seconds, Type::FLOAT8)])
        .await;
    ended.map(drop).map_err(query_error)
}

/// Permission to request a lock from the database. Dropping it lets the next writer proceed.
pub(super) type LockPermit = OwnedMutexGuard<()>;

/// A queue for each lock that a writer of this process holds or waits for.
#[derive(Default)]
pub(super) struct LockQueues(Mutex<BTreeMap<String, Weak<Queue<()>>>>);

impl LockQueues {
    pub(super) async fn acquire(&self, lock: Lock<'_>) -> Result<Option<LockPermit>> {
        let name = match lock {
            Lock::Registry => "registry".to_owned(),
            Lock::Experiment(id) => format!("experiment {id}"),
            Lock::Feedback(scope) => format!("feedback {scope}"),
            Lock::Totals => "totals".to_owned(),
            Lock::Nothing => return Ok(None),
        };
        let permit = timeout(LOCK_TIMEOUT, self.queue(name).lock_owned()).await;
        permit.map(Some).map_err(|_| database_error("another writer has held a lock for too long"))
    }

    fn queue(&self, name: String) -> Arc<Queue<()>> {
        let mut queues = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        queues.retain(|_, queue| queue.strong_count() > 0);
        if let Some(queue) = queues.get(&name).and_then(Weak::upgrade) {
            return queue;
        }
        let queue = Arc::default();
        queues.insert(name, Arc::downgrade(&queue));
        queue
    }
}
