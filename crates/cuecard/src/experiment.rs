//! A/B tests that compare prompt versions using feedback from live traffic.
//!
//! An A/B test is an [`Experiment`]. Its variants are called arms, and the user or account ID that is assigned to
//! an arm is called a unit. Each arm's count, mean and variance are updated in the transaction that records an
//! observation, so assigning and reporting do not get slower as observations accumulate.

pub use cuecard_registry::{
    ArmPlan, ArmReport, Assignment, Combine, Experiment, Observation, ObservationCounts, Report,
    Snapshot, StoppedExperiment,
};
pub use cuecard_stats::{Allocation, Comparison, Conclusion, Design, Direction, Interval};
