//! Keeps versions, labels, experiments, calls and evals, on SQLite or PostgreSQL, with one set of queries.
//!
//! It knows rows and transactions, and no rule: what may be published or promoted is decided by its
//! caller, inside a [`Transaction`] that holds the lock on what it reads. Every call blocks its thread.
//!
//! ```
//! use cuecard_store::{Location, Lock, Store};
//!
//! # let folder = tempfile::tempdir()?;
//! let store = Store::open(&Location::File(folder.path().join("store.db")))?;
//! let mut change = store.write(Lock::Registry)?;
//! change.set_label("support", "production", Some("2"))?;
//! change.commit()?;
//! assert_eq!(store.read()?.labels(&["support"])?[0].version, "2");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod background;
mod calls;
mod connect;
mod evals;
mod experiments;
mod health;
mod keys;
mod location;
mod migration;
mod postgres;
mod registry;
mod row;
mod schema;
mod secrets;
mod sqlite;
mod transaction;
mod transfer;

pub use calls::{CallRow, CallsWanted, FeedbackRow};
pub use connect::Store;
pub use evals::{VerdictKey, VerdictRow};
pub use experiments::{ExperimentRow, UnitRow, unit_tag};
pub use location::Location;
pub use registry::{EventRow, LabelRow, VersionRow};
pub use transaction::{Lock, Transaction};

/// What the store's work gives.
pub type Result<T> = std::result::Result<T, cuecard_core::Diagnostic>;
