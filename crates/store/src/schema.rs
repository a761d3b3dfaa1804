//! The tables, and the migrations that lead to them.

use cuecard_core::Diagnostic;
use sqlx::AnyConnection;

use crate::connect::failure;
use crate::{Location, Result};

/// The one at index N leads from version N to the next.
const MIGRATIONS: [&str; 1] = [include_str!("../migrations/1.sql")];

pub(crate) const VERSION: i64 = MIGRATIONS.len() as i64;

/// Its one row also is the lock on the registry.
const ROOT: &str =
    "CREATE TABLE cuecard_store (version BIGINT NOT NULL); INSERT INTO cuecard_store VALUES (0)";

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Text,
    Integer,
    Real,
}

pub(crate) struct Table {
    pub(crate) name: &'static str,
    pub(crate) columns: &'static [(&'static str, Kind)],
    /// How many of the first columns are its key.
    pub(crate) key: usize,
}

use Kind::{Integer, Real, Text};

pub(crate) const VERSIONS: Table = Table {
    name: "versions",
    columns: &[
        ("name", Text),
        ("version", Text),
        ("position", Integer),
        ("checksum", Text),
        ("status", Text),
        ("detail", Text),
        ("files", Text),
    ],
    key: 2,
};
pub(crate) const LABELS: Table = Table {
    name: "labels",
    columns: &[("name", Text), ("label", Text), ("version", Text)],
    key: 2,
};
pub(crate) const EVENTS: Table = Table {
    name: "events",
    columns: &[("position", Integer), ("name", Text), ("detail", Text)],
    key: 1,
};
pub(crate) const EXPERIMENTS: Table = Table {
    name: "experiments",
    columns: &[
        ("id", Text),
        ("prompt", Text),
        ("created_at", Integer),
        ("stopped_at", Integer),
        ("detail", Text),
        ("state", Text),
    ],
    key: 1,
};
pub(crate) const UNITS: Table = Table {
    name: "units",
    columns: &[
        ("tag", Text),
        ("experiment", Text),
        ("unit", Text),
        ("arm", Integer),
        ("feedbacks", Integer),
        ("value", Real),
    ],
    key: 1,
};
pub(crate) const SNAPSHOTS: Table = Table {
    name: "snapshots",
    columns: &[("experiment", Text), ("observations", Integer), ("at", Integer), ("detail", Text)],
    key: 2,
};
pub(crate) const FEEDBACK: Table = Table {
    name: "feedback",
    columns: &[("scope", Text), ("key", Text), ("subject", Text), ("value", Real), ("at", Integer)],
    key: 2,
};
pub(crate) const CALLS: Table = Table {
    name: "calls",
    columns: &[("id", Text), ("prompt", Text), ("unit", Text), ("detail", Text)],
    key: 1,
};
pub(crate) const TEXTS: Table = Table {
    name: "texts",
    columns: &[("call", Text), ("expires_at", Integer), ("detail", Text)],
    key: 1,
};

pub(crate) const EVALS: Table =
    Table { name: "evals", columns: &[("id", Text), ("detail", Text)], key: 1 };
pub(crate) const RESULTS: Table = Table {
    name: "results",
    columns: &[("eval", Text), ("position", Integer), ("detail", Text)],
    key: 2,
};
pub(crate) const VERDICTS: Table = Table {
    name: "verdicts",
    columns: &[
        ("baseline", Text),
        ("candidate", Text),
        ("suite", Text),
        ("verdict", Text),
        ("eval", Text),
    ],
    key: 3,
};
pub(crate) const KEYS: Table =
    Table { name: "keys", columns: &[("hash", Text), ("detail", Text)], key: 1 };
pub(crate) const SESSIONS: Table = Table {
    name: "sessions",
    columns: &[("hash", Text), ("key", Text), ("expires_at", Integer)],
    key: 1,
};
pub(crate) const REPLIES: Table = Table {
    name: "replies",
    columns: &[("key", Text), ("expires_at", Integer), ("detail", Text)],
    key: 1,
};

/// Those that an export has.
pub(crate) const TABLES: [&Table; 13] = [
    &VERSIONS,
    &LABELS,
    &EVENTS,
    &EXPERIMENTS,
    &UNITS,
    &SNAPSHOTS,
    &FEEDBACK,
    &CALLS,
    &TEXTS,
    &EVALS,
    &RESULTS,
    &VERDICTS,
    &KEYS,
];

impl Table {
    pub(crate) fn names(&self) -> Vec<&'static str> {
        self.columns.iter().map(|(name, _)| *name).collect()
    }
}

/// The refusal of `what`, which has this schema `version`, if that is from a later release.
pub(crate) fn check(version: i64, what: &str) -> Result<i64> {
    if version <= VERSION {
        return Ok(version);
    }
    let message = format!(
        "{what} has schema version {version}, and this cuecard reads up to {VERSION}; it is left untouched"
    );
    Err(Diagnostic::error("store-too-new", message).hint("upgrade cuecard"))
}

/// The store's schema version, unless it has no tables yet. This only reads.
pub(crate) async fn version(
    connection: &mut AnyConnection,
    location: &Location,
) -> Result<Option<i64>> {
    let exists = match location {
        Location::File(_) => "SELECT count(*) FROM sqlite_master WHERE name = 'cuecard_store'",
        // Not `to_regclass`, whose cache may not yet know of what another process has just made.
        Location::Postgres(_) => {
            "SELECT count(*) FROM pg_tables WHERE tablename = 'cuecard_store' AND schemaname = ANY(current_schemas(false))"
        }
    };
    if sqlx::query_scalar::<_, i64>(exists).fetch_one(&mut *connection).await.map_err(failure)? == 0
    {
        return Ok(None);
    }
    let version =
        sqlx::query_scalar("SELECT version FROM cuecard_store").fetch_one(connection).await;
    check(version.map_err(failure)?, &location.to_string()).map(Some)
}

/// Brings the schema up to date in one transaction, for which any number of processes may be waiting.
pub(crate) async fn migrate(connection: &mut AnyConnection, location: &Location) -> Result<()> {
    let begin = match location {
        Location::File(_) => "BEGIN IMMEDIATE",
        // The number is "cuecard" in ASCII.
        Location::Postgres(_) => "BEGIN; SELECT pg_advisory_xact_lock(27995113663197796)",
    };
    sqlx::raw_sql(begin).execute(&mut *connection).await.map_err(failure)?;
    let found = version(connection, location).await?;
    let steps = found
        .is_none()
        .then_some(ROOT)
        .into_iter()
        .chain(MIGRATIONS.into_iter().skip(found.unwrap_or(0) as usize));
    for step in steps {
        sqlx::raw_sql(step).execute(&mut *connection).await.map_err(failure)?;
    }
    sqlx::query("UPDATE cuecard_store SET version = $1")
        .bind(VERSION)
        .execute(&mut *connection)
        .await
        .map_err(failure)?;
    sqlx::raw_sql("COMMIT").execute(connection).await.map(drop).map_err(failure)
}
