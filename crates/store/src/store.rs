//! The handle to an open store, which owns its connection pools.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::background::Background;
use crate::error::database_error;
#[cfg(feature = "postgres")]
use crate::postgres;
use crate::{Location, Result, sqlite};

const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

/// An open store. Clones share the same connections, which close when the last clone is dropped.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

/// The connections of a store.
pub(crate) enum Database {
    Sqlite(sqlite::Database),
    #[cfg(feature = "postgres")]
    Postgres(postgres::Database),
}

struct Shared {
    database: Database,
    location: Location,
    background: Background,
}

impl Drop for Shared {
    fn drop(&mut self) {
        let close = async {
            match &self.database {
                Database::Sqlite(database) => database.close().await,
                #[cfg(feature = "postgres")]
                Database::Postgres(database) => database.close().await,
            }
        };
        let closing = async { tokio::time::timeout(CLOSE_TIMEOUT, close).await };
        // A timeout is ignored, because committed data is already durable.
        self.background.wait(closing).unwrap_or_default();
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location().fmt(f)
    }
}

impl Store {
    /// Creates the connection pools, which connect when they are first used.
    pub(crate) fn connect_lazily(location: &Location) -> Result<Self> {
        let background = Background::start().map_err(database_error)?;
        let database = background.wait(async {
            match location {
                Location::File(path) => sqlite::Database::new(path).map(Database::Sqlite),
                #[cfg(feature = "postgres")]
                Location::Postgres(text) => postgres::Database::new(text).map(Database::Postgres),
                #[cfg(not(feature = "postgres"))]
                Location::Postgres(_) => Err(crate::error::postgres_disabled()),
            }
        })?;
        Ok(Self(Arc::new(Shared { database, location: location.clone(), background })))
    }

    /// Returns the location of the store.
    pub fn location(&self) -> &Location {
        &self.0.location
    }

    pub(crate) fn database(&self) -> &Database {
        &self.0.database
    }

    /// Blocks the calling thread until `future` completes.
    pub(crate) fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        self.0.background.wait(future)
    }
}
