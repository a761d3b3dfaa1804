//! The tables and their columns.

#[derive(Clone, Copy)]
pub(crate) enum ColumnType {
    Text,
    Integer,
    Real,
}

/// A table's layout, which must match the migrations.
pub(crate) struct Table {
    /// The name without its `cuecard_` prefix.
    pub(crate) name: &'static str,
    pub(crate) columns: &'static [(&'static str, ColumnType)],
    /// The number of leading columns that form the primary key.
    pub(crate) key_len: usize,
}

use ColumnType::{Integer, Real, Text};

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
    key_len: 2,
};
pub(crate) const LABELS: Table = Table {
    name: "labels",
    columns: &[("name", Text), ("label", Text), ("version", Text)],
    key_len: 2,
};
/// The audit log.
pub(crate) const EVENTS: Table = Table {
    name: "events",
    columns: &[("position", Integer), ("name", Text), ("detail", Text)],
    key_len: 1,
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
    key_len: 1,
};
/// Each unit's assigned arm in an experiment, and its combined feedback.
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
    key_len: 1,
};
/// The statistics of experiments over time.
pub(crate) const SNAPSHOTS: Table = Table {
    name: "snapshots",
    columns: &[("experiment", Text), ("observations", Integer), ("at", Integer), ("detail", Text)],
    key_len: 2,
};
pub(crate) const FEEDBACK: Table = Table {
    name: "feedback",
    columns: &[("scope", Text), ("key", Text), ("subject", Text), ("value", Real), ("at", Integer)],
    key_len: 2,
};
pub(crate) const CALLS: Table = Table {
    name: "calls",
    columns: &[("id", Text), ("prompt", Text), ("unit", Text), ("detail", Text)],
    key_len: 1,
};
/// [`CALLS`] together with the columns that calls are searched by.
pub(crate) const SEARCHABLE_CALLS: Table = Table {
    name: "calls",
    columns: &[
        ("id", Text),
        ("prompt", Text),
        ("unit", Text),
        ("detail", Text),
        ("at", Integer),
        ("version", Text),
        ("model", Text),
        ("key", Text),
        ("error", Text),
    ],
    key_len: 1,
};
/// The totals of calls for each hour and day.
pub(crate) const USAGE: Table = Table {
    name: "usage",
    columns: &[("id", Text), ("rollup", Text), ("start", Integer), ("detail", Text)],
    key_len: 1,
};
/// What counts towards the limits of API keys.
pub(crate) const METERS: Table = Table {
    name: "meters",
    columns: &[("name", Text), ("expires_at", Integer), ("amount", Real)],
    key_len: 2,
};
/// The keys under which user IDs are hashed.
pub(crate) const UNIT_KEYS: Table =
    Table { name: "unit_keys", columns: &[("key", Text), ("created_at", Integer)], key_len: 1 };
/// The call that each provider's response ID belongs to.
pub(crate) const RESPONSES: Table =
    Table { name: "responses", columns: &[("id", Text), ("call", Text)], key_len: 1 };
/// The masked request and response text of calls.
pub(crate) const TEXTS: Table = Table {
    name: "texts",
    columns: &[("call", Text), ("expires_at", Integer), ("detail", Text)],
    key_len: 1,
};

pub(crate) const EVALS: Table =
    Table { name: "evals", columns: &[("id", Text), ("detail", Text)], key_len: 1 };
/// The result of each case of an eval run.
pub(crate) const RESULTS: Table = Table {
    name: "results",
    columns: &[("eval", Text), ("position", Integer), ("detail", Text)],
    key_len: 2,
};
/// The verdicts of the release gate.
pub(crate) const VERDICTS: Table = Table {
    name: "verdicts",
    columns: &[
        ("baseline", Text),
        ("candidate", Text),
        ("suite", Text),
        ("verdict", Text),
        ("eval", Text),
    ],
    key_len: 3,
};
pub(crate) const KEYS: Table =
    Table { name: "keys", columns: &[("hash", Text), ("detail", Text)], key_len: 1 };
pub(crate) const SESSIONS: Table = Table {
    name: "sessions",
    columns: &[("hash", Text), ("key", Text), ("expires_at", Integer)],
    key_len: 1,
};
/// The response cache for evals.
pub(crate) const REPLIES: Table = Table {
    name: "replies",
    columns: &[("key", Text), ("expires_at", Integer), ("detail", Text)],
    key_len: 1,
};

/// The tables that are included in an export.
pub(crate) const EXPORTED_TABLES: [&Table; 17] = [
    &VERSIONS,
    &LABELS,
    &EVENTS,
    &EXPERIMENTS,
    &UNITS,
    &SNAPSHOTS,
    &FEEDBACK,
    &CALLS,
    &RESPONSES,
    &TEXTS,
    &EVALS,
    &RESULTS,
    &VERDICTS,
    &KEYS,
    &USAGE,
    &METERS,
    &UNIT_KEYS,
];

impl Table {
    /// Returns the schema version that added the table.
    pub(crate) fn since_version(&self) -> i64 {
        match self.name {
            "responses" => 3,
            "usage" | "meters" | "unit_keys" => 4,
            _ => 1,
        }
    }

    pub(crate) fn column_names(&self) -> Vec<&'static str> {
        self.columns.iter().map(|(name, _)| *name).collect()
    }
}
