//! Loads and runs eval suites, stores their results, optimises prompts, and runs batches.
//!
//! The checks, the statistics and the search themselves are in `cuecard-eval`, which does no I/O.
//!
//! A **suite** is a list of test **cases** with their **checks**. A **target** is a prompt on a model, and gets
//! one column in the report. An **attempt** is one run of one case on one target. The **release gate**
//! compares a target with a baseline, and its verdict decides whether the prompt may go to production.

mod batch;
mod client;
mod eval;
mod evaluator;
mod optimize;
mod workers;

pub use self::batch::{BatchOptions, BatchSummary, RowError};
pub use self::eval::{
    CaseFilter, CheckFunction, EvalOptions, Suite, check_report_path, write_report,
};
pub use self::evaluator::Evaluator;
pub use self::optimize::{OptimizeOptions, Optimized};
