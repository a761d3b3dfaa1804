//! The prompt optimizer. It searches for a better prompt, tests it with the release gate on held-out cases, and
//! writes it as an ordinary prompt file.

pub use cuecard_eval::{Candidate, Draft, Example, Plan as SearchPlan, StopReason};
pub use cuecard_evaluator::{OptimizeOptions, Optimized};
