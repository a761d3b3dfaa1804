//! Stores prompt versions, labels, A/B tests, call logs and eval runs in SQLite or PostgreSQL, with
//! the same queries for both.
//!
//! This crate provides rows and transactions, but no business rules. The caller decides what may be
//! published or promoted, inside a [`Transaction`] that locks the data it reads. Every call blocks
//! the calling thread.
//!
//! PostgreSQL support needs the Cargo feature `postgres`, which is enabled by default. Without it,
//! opening a PostgreSQL location fails with `store-failed`.
//!
//! ```
//! use cuecard_store::{Location, Lock, Store};
//!
//! # let dir = tempfile::tempdir()?;
//! let store = Store::open(&Location::File(dir.path().join("store.db")))?;
//! let mut transaction = store.write(Lock::Registry)?;
//! transaction.set_label("support", "production", Some("2"))?;
//! transaction.commit()?;
//! assert_eq!(store.read()?.labels(&["support"])?[0].version, "2");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod background;
mod calls;
mod deletion;
mod error;
mod evals;
mod experiments;
mod health;
mod keys;
mod limits;
mod lock;
mod migration;
mod open;
#[cfg(feature = "postgres")]
mod postgres;
mod registry;
mod row;
mod schema;
mod secrets;
mod sqlite;
mod store;
mod transaction;
mod transfer;
mod usage;

pub use calls::{CallQuery, CallRow, FeedbackRow};
pub use cuecard_core::StoreLocation as Location;
pub use evals::{VerdictKey, VerdictRow};
pub use experiments::{ExperimentRow, UnitRow, unit_tag};
pub use lock::Lock;
pub use open::describe_location;
pub use registry::{EventRow, LabelRow, VersionRow};
pub use store::Store;
pub use transaction::Transaction;
pub use usage::{DAY, DRAFT_VERSION, HOUR, UsageFields, UsageGroup, UsageTotals};

/// The result of a store operation.
pub type Result<T> = std::result::Result<T, cuecard_core::Diagnostic>;
