//! Opens a store: connects to the database, checks it and migrates it.

use cuecard_core::{Code, Diagnostic};

use crate::store::Database;
use crate::{Location, Result, Store, migration};

/// Describes `location` for a message. For PostgreSQL this has the hosts and the database, and never the password.
pub fn describe_location(location: &Location) -> String {
    // Any part of a string that does not parse may be the password.
    #[cfg(feature = "postgres")]
    if let Location::Postgres(text) = location
        && let Ok(parameters) = crate::postgres::Parameters::parse(text)
    {
        return format!("the store at postgres://{}", parameters.address());
    }
    location.to_string()
}

impl Store {
    /// Opens the store, creating or migrating it if necessary. A store written by a newer release
    /// is rejected without being modified.
    pub fn open(location: &Location) -> Result<Self> {
        Self::connect_and_migrate(location).map_err(|error| {
            if error.code != Code::StoreFailed {
                return error;
            }
            let location = describe_location(location);
            Diagnostic { message: format!("cannot open {location}: {}", error.message), ..error }
        })
    }

    fn connect_and_migrate(location: &Location) -> Result<Self> {
        let store = Self::connect_lazily(location)?;

        // Check the version first, so that nothing is written to a store from a newer release.
        let version = migration::schema_version(&mut store.read()?)?;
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
