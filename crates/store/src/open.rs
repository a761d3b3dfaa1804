//! Opens a store: connects to the database, checks it and migrates it.

use cuecard_core::{Code, Diagnostic};

use crate::store::Database;
use crate::{Location, Result, Store, migration};

impl Store {
    /// Opens the store, creating or migrating it if necessary. A store written by a newer release
    /// is rejected without being modified.
    pub fn open(location: &Location) -> Result<Self> {
        Self::connect_and_migrate(location).map_err(|error| {
            if error.code != Code::StoreFailed {
                return error;
            }
            Diagnostic { message: format!("cannot open {location}: {}", error.message), ..error }
        })
    }

    fn connect_and_migrate(location: &Location) -> Result<Self> {
        let store = Self::connect_lazily(location)?;

        // Check the version first, so that nothing is written to a store from a newer release.
        let version = migration::read_version(&mut store.read()?)?;
        match store.database() {
            Database::Sqlite(database) => {
                let enabled = store.wait(database.enable_write_ahead_log());
                // An existing store may be a read-only copy, which needs no write-ahead log.
                if version.is_none() {
                    enabled?;
                }
            }
            #[cfg(feature = "postgres")]
            Database::Postgres(database) => store.wait(database.check_encoding())?,
        }
        migration::upgrade(&store, version)?;
        Ok(store)
    }
}
