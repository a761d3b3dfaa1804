//! The optimiser: searches for a better prompt, puts it to the gate on cases that the search never saw, and
//! writes it as an ordinary prompt file.

pub use cuecard_eval::{Candidate, Draft, Ending, Example, Plan as SearchPlan};
pub use cuecard_evaluator::{OptimizeOptions, Optimized};
