//! Batches: run a prompt on every row of a file, and resume after an interruption.

pub use cuecard_evaluator::{BatchOptions, BatchSummary, RowError};
pub use cuecard_runtime::Estimate;
