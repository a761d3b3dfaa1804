//! The results of a run: a checked response, its citations, its token usage and cost, or an error.

pub use cuecard_core::{Stop, Usage};
pub use cuecard_runtime::{
    Call, Citation, OutputType, OutputValidator, Reply, RunError, StepReply, UsageSummary,
};
