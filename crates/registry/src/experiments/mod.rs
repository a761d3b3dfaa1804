//! Experiments (A/B tests), which compare prompt versions using feedback from live traffic.
//!
//! Each arm's count, mean and variance are updated in the transaction that records an observation, so the cost
//! of assigning and reporting does not grow with the number of observations. Starting and stopping an
//! experiment changes what production serves, so those operations are in the `release` module.

mod assign;
mod file;
mod history;
mod observe;
mod report;

pub use self::history::Snapshot;
pub(crate) use self::observe::check_repeat;
pub(crate) use self::observe::feedback_scope;
pub use self::observe::{Observation, ObservationCounts};
pub use self::report::{ArmReport, Report};
