//! A model's reply once it has been checked, and the account of a run that gave none.

pub use cuecard_core::{Stop, Usage};
pub use cuecard_runtime::{Call, Citation, Reply, RunError, StepReply, UsageSummary};
