//! The schema's version, and the migrations that bring a store up to date.

use cuecard_core::{Code, Diagnostic};

use crate::error::database_error;
use crate::schema::{Table, USAGE};
use crate::store::Database;
use crate::transaction::values;
use crate::{Location, Lock, Result, Store, Transaction};

/// The migration at index N upgrades the schema from version N to N + 1.
const MIGRATIONS: [&str; 4] = [
    include_str!("../migrations/1.sql"),
    include_str!("../migrations/2.sql"),
    include_str!("../migrations/3.sql"),
    include_str!("../migrations/4.sql"),
];

pub(crate) const VERSION: i64 = MIGRATIONS.len() as i64;

/// The oldest schema version that supports the reads of its own release. A read-only store at this version or later
/// can be used without migrating.
const OLDEST_READABLE: i64 = 1;

/// Creates the version table. Its single row also serves as the registry lock.
const CREATE_VERSION_TABLE: &str =
    "CREATE TABLE cuecard_store (version BIGINT NOT NULL); INSERT INTO cuecard_store VALUES (0)";

/// Rejects a schema `version` from a newer release. `description` names the store or export in the
/// error message.
pub(crate) fn check_version(version: i64, description: &str) -> Result<i64> {
    if version <= VERSION {
        return Ok(version);
    }
    let message = format!(
        "{description} has schema version {version}, but this release of cuecard supports only versions up to {VERSION}; nothing was changed"
    );
    Err(Diagnostic::error(Code::StoreTooNew, message).hint("upgrade cuecard"))
}

/// Returns the store's schema version, or `None` if it has no tables yet. This never writes.
pub(crate) fn schema_version(transaction: &mut Transaction) -> Result<Option<i64>> {
    let find_table = match transaction.location() {
        Location::File(_) => "SELECT 1 FROM sqlite_master WHERE name = 'cuecard_store'",
        // Avoid `to_regclass`, whose cache may miss a table that another process has just created.
        Location::Postgres(_) => {
            "SELECT 1 FROM pg_tables WHERE tablename = 'cuecard_store' AND schemaname = ANY(current_schemas(false))"
        }
    };
    if transaction.query::<(i64,)>(find_table, &[])?.is_empty() {
        return Ok(None);
    }
    let row = transaction.query("SELECT version FROM cuecard_store", &[])?.pop();
    let (version,) = row.ok_or_else(|| database_error("the schema version is missing"))?;
    check_version(version, &transaction.location().to_string()).map(Some)
}

/// Returns whether the store has `table`. A read-only store may be too old to have it.
pub(crate) fn has_table(transaction: &mut Transaction, table: &Table) -> Result<bool> {
    Ok(schema_version(transaction)? >= Some(table.since_version()))
}

/// Migrates a store from its `stored_version` to the current one. A read-only store is left
/// as it is if its version is still readable.
pub(crate) fn upgrade(store: &Store, stored_version: Option<i64>) -> Result<()> {
    if stored_version == Some(VERSION)
        || (stored_version >= Some(OLDEST_READABLE) && is_read_only(store)?)
    {
        return Ok(());
    }
    migrate(store)
}

fn is_read_only(store: &Store) -> Result<bool> {
    match store.database() {
        Database::Sqlite(database) => store.wait(database.is_read_only()),
        #[cfg(feature = "postgres")]
        Database::Postgres(database) => store.wait(database.is_read_only()),
    }
}

/// Runs the pending migrations in one transaction. Any number of processes may call this at once.
fn migrate(store: &Store) -> Result<()> {
    let mut transaction = store.write(Lock::Nothing)?;
    if matches!(store.location(), Location::Postgres(_)) {
        // Use an advisory lock, because there may be no row to lock yet. The number is "cuecard" in
        // ASCII.
        transaction.execute("SELECT 1 FROM pg_advisory_xact_lock(27995113663197796)", &[])?;
    }
    let stored_version = schema_version(&mut transaction)?;
    if stored_version.is_none() {
        transaction.execute_script(CREATE_VERSION_TABLE)?;
    }
    for migration in MIGRATIONS.into_iter().skip(stored_version.unwrap_or(0) as usize) {
        transaction.execute_script(migration)?;
    }
    if stored_version < Some(USAGE.since_version()) {
        transaction.index_old_calls()?;
    }
    transaction.execute("UPDATE cuecard_store SET version = $1", &values![VERSION])?;
    transaction.commit()
}
