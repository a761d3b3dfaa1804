//! Opens and closes a store.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use cuecard_core::{Code, Diagnostic};

use crate::background::Background;
use crate::{Location, Result, migration, postgres, sqlite};

/// How long a write waits for others, such as an import, before it fails.
pub(crate) const LOCK_TIMEOUT: Duration = Duration::from_secs(120);

/// The size of a pool. Readers and writers have one each, so that writers who wait for a lock keep
/// no one from reading.
pub(crate) const POOL_SIZE: u8 = 8;

const CLOSE_TIMEOUT: Duration = Duration::from_secs(5);

/// An open store. Its clones share its connections, and the last one closes them.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

/// The connections of a store.
pub(crate) enum Database {
    Sqlite(sqlite::Database),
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
                Database::Postgres(database) => database.close().await,
            }
        };
        let closing = async { tokio::time::timeout(CLOSE_TIMEOUT, close).await };
        // What was committed is safe either way.
        self.background.wait(closing).unwrap_or_default();
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location().fmt(f)
    }
}

pub(crate) fn failure(error: impl fmt::Display) -> Diagnostic {
    Diagnostic::error(Code::StoreFailed, format!("database error: {error}"))
}

impl Store {
    /// Opens the store, making or migrating it if need be. One from a later release is refused untouched.
    pub fn open(location: &Location) -> Result<Self> {
        Self::connect(location).map_err(|error| {
            if error.code != Code::StoreFailed {
                return error;
            }
            Diagnostic { message: format!("cannot open {location}: {}", error.message), ..error }
        })
    }

    fn connect(location: &Location) -> Result<Self> {
        let background = Background::start().map_err(failure)?;
        let database = background.wait(async {
            match location {
                Location::File(path) => sqlite::Database::new(path).map(Database::Sqlite),
                Location::Postgres(text) => postgres::Database::new(text).map(Database::Postgres),
            }
        })?;
        let store = Self(Arc::new(Shared { database, location: location.clone(), background }));

        // This comes first, so that nothing is written to a store from a later release.
        let version = migration::version(&mut store.read()?)?;
        match store.database() {
            Database::Sqlite(database) => {
                let enabled = store.wait(database.enable_write_ahead_log());
                // An existing store may be a read-only copy, which needs no log.
                if version.is_none() {
                    enabled?;
                }
            }
            Database::Postgres(database) => store.wait(database.check_encoding())?,
        }
        migration::upgrade(&store, version)?;
        Ok(store)
    }

    /// Where it is.
    pub fn location(&self) -> &Location {
        &self.0.location
    }

    pub(crate) fn database(&self) -> &Database {
        &self.0.database
    }

    pub(crate) fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        self.0.background.wait(future)
    }
}
