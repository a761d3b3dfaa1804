//! Experiments: which of several versions is better, by the feedback of live traffic.
//!
//! Each arm's count, mean and spread are kept up to date in the transaction that takes an observation, so
//! assigning and reporting cost the same however many there are.

pub use cuecard_registry::{
    ArmPlan, ArmReport, Assignment, Combine, Experiment, Observation, Recorded, Report, Snapshot,
    Stopped,
};
pub use cuecard_stats::{Allocation, Comparison, Conclusion, Design, Direction, Interval};
