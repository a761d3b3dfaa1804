//! A pool of connections, each of which is checked before it is reused.

use std::sync::Arc;
use std::time::Duration;

use cuecard_core::Diagnostic;
use deadpool::managed::{self, Metrics, PoolError, RecycleError, RecycleResult};
use tokio::time::timeout;
use tokio_postgres::Client;
use tokio_util::task::TaskTracker;

use super::servers::Servers;
use crate::Result;
use crate::error::database_error;
use crate::limits::POOL_SIZE;

/// A connection that has not been handed out for this long is replaced. Load balancers drop idle
/// connections silently, Azure's after four minutes.
const MAX_IDLE: Duration = Duration::from_secs(180);

/// A connection that takes longer than this to answer a ping is replaced.
const PING_TIMEOUT: Duration = Duration::from_secs(2);

/// A connection, which returns to its pool when it is dropped.
pub(super) type Connection = managed::Object<Manager>;

#[derive(Clone)]
pub(super) struct Pool {
    connections: managed::Pool<Manager>,
    acquire_timeout: Duration,
}

impl Pool {
    /// Creates a pool. Getting a connection times out after the time needed to try every host, plus
    /// `queue_time`.
    pub(super) fn new(
        servers: &Arc<Servers>,
        tasks: &TaskTracker,
        queue_time: Duration,
    ) -> Result<Self> {
        let manager = Manager { servers: Arc::clone(servers), tasks: tasks.clone() };
        let connections = managed::Pool::builder(manager).max_size(POOL_SIZE.into()).build();
        Ok(Self {
            connections: connections.map_err(database_error)?,
            acquire_timeout: servers.total_timeout() + queue_time,
        })
    }

    pub(super) async fn get(&self) -> Result<Connection> {
        match timeout(self.acquire_timeout, self.connections.get()).await {
            Ok(Ok(connection)) => Ok(connection),
            Ok(Err(PoolError::Backend(diagnostic))) => Err(diagnostic),
            Ok(Err(_)) | Err(_) => Err(database_error("the database does not answer")
                .hint("nothing was changed; try again when the database is available")),
        }
    }

    pub(super) fn close(&self) {
        self.connections.close();
    }
}

/// Opens connections for a pool, and checks them before reuse.
pub(super) struct Manager {
    servers: Arc<Servers>,
    tasks: TaskTracker,
}

impl managed::Manager for Manager {
    type Type = Client;
    type Error = Diagnostic;

    async fn create(&self) -> Result<Client> {
        self.servers.connect(&self.tasks).await
    }

    async fn recycle(&self, client: &mut Client, metrics: &Metrics) -> RecycleResult<Diagnostic> {
        if metrics.last_used() > MAX_IDLE {
            return Err(RecycleError::message("the connection was idle for too long"));
        }
        match timeout(PING_TIMEOUT, client.batch_execute("")).await {
            Ok(Ok(())) => Ok(()),
            Ok(Err(_)) | Err(_) => Err(RecycleError::message("the connection does not answer")),
        }
    }
}
