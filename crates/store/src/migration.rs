//! The schema's version, and the migrations that bring a store up to date.

use cuecard_core::{Code, Diagnostic};

use crate::connect::{Database, failure};
use crate::transaction::values;
use crate::{Location, Lock, Result, Store, Transaction};

/// The one at index N leads from version N to the next.
const MIGRATIONS: [&str; 2] =
    [include_str!("../migrations/1.sql"), include_str!("../migrations/2.sql")];

pub(crate) const VERSION: i64 = MIGRATIONS.len() as i64;

/// The oldest schema that every read works on, so that a read-only store can stay at it.
const OLDEST_READABLE: i64 = 1;

/// The one row of this table is also the lock on the registry.
const CREATE_VERSION_TABLE: &str =
    "CREATE TABLE cuecard_store (version BIGINT NOT NULL); INSERT INTO cuecard_store VALUES (0)";

/// Refuses `what`, which has this schema `version`, if that is from a later release.
pub(crate) fn check(version: i64, what: &str) -> Result<i64> {
    if version <= VERSION {
        return Ok(version);
    }
    let message = format!(
        "{what} has schema version {version}, and this cuecard reads up to {VERSION}; it is left untouched"
    );
    Err(Diagnostic::error(Code::StoreTooNew, message).hint("upgrade cuecard"))
}

/// The store's schema version, unless it has no tables yet. This only reads.
pub(crate) fn version(transaction: &mut Transaction) -> Result<Option<i64>> {
    let find_table = match transaction.location() {
        Location::File(_) => "SELECT 1 FROM sqlite_master WHERE name = 'cuecard_store'",
        // Not `to_regclass`, whose cache may not yet know of what another process has just made.
        Location::Postgres(_) => {
            "SELECT 1 FROM pg_tables WHERE tablename = 'cuecard_store' AND schemaname = ANY(current_schemas(false))"
        }
    };
    if transaction.rows::<(i64,)>(find_table, &[])?.is_empty() {
        return Ok(None);
    }
    let row = transaction.rows("SELECT version FROM cuecard_store", &[])?.pop();
    let (version,) = row.ok_or_else(|| failure("its schema version is missing"))?;
    check(version, &transaction.location().to_string()).map(Some)
}

/// Brings a store that was `found` at some version up to date, unless it is read-only and readable.
pub(crate) fn upgrade(store: &Store, found: Option<i64>) -> Result<()> {
    if found == Some(VERSION) || (found >= Some(OLDEST_READABLE) && is_read_only(store)?) {
        return Ok(());
    }
    migrate(store)
}

fn is_read_only(store: &Store) -> Result<bool> {
    match store.database() {
        Database::Sqlite(database) => store.wait(database.is_read_only()),
        Database::Postgres(database) => store.wait(database.is_read_only()),
    }
}

/// Migrates in one transaction, for which any number of processes may be waiting.
fn migrate(store: &Store) -> Result<()> {
    let mut change = store.write(Lock::Nothing)?;
    if matches!(store.location(), Location::Postgres(_)) {
        // There may be no row to lock yet. The number is "cuecard" in ASCII.
        change.run("SELECT 1 FROM pg_advisory_xact_lock(27995113663197796)", &[])?;
    }
    let found = version(&mut change)?;
    if found.is_none() {
        change.run_script(CREATE_VERSION_TABLE)?;
    }
    for migration in MIGRATIONS.into_iter().skip(found.unwrap_or(0) as usize) {
        change.run_script(migration)?;
    }
    change.run("UPDATE cuecard_store SET version = $1", &values![VERSION])?;
    change.commit()
}
