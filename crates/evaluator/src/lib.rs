//! Loads and runs eval suites, stores their results, and optimises prompts.
//!
//! The checks, the statistics and the search themselves are in `cuecard-eval`, which does no I/O.

mod eval;
mod handle;
mod optimize;
mod seal;
mod tap;

pub use self::eval::{
    CaseFilter, CheckFunction, EvalOptions, Suite, check_report_path, write_report,
};
pub use self::handle::Evaluator;
pub use self::optimize::{OptimizeOptions, Optimized};
