//! Judges replies, sums the results up, decides whether a prompt may be released, and searches for a better
//! one. It calls no model and reads no file: whatever needs those is handed in.
//!
//! ```
//! use cuecard_eval::{Answer, Check, CheckSpec, NoServices};
//!
//! let check = Check::new(&CheckSpec::from_cell("contains-any: refund, credit")?)?;
//! let answer = Answer { text: "We will refund it.", ..Answer::default() };
//! assert!(check.mark(&answer, &NoServices)?.passed);
//! # Ok::<(), cuecard_core::Diagnostic>(())
//! ```

mod check;
mod fingerprint;
mod formats;
mod gate;
mod inputs;
mod outcome;
mod run;
mod search;
mod summary;

pub use check::{
    ACCURACY, Answer, Check, CheckOutcome, CheckSpec, Custom, FORMAT, NoServices, SAFETY, Services,
    file_reference,
};
pub use fingerprint::SuiteFingerprint;
pub use formats::ReportFormat;
pub use gate::{Gate, GateRules, GateVerdict, Repeats};
pub use inputs::{CaseInputs, InputsOf};
pub use outcome::{CaseResult, CaseStatus, CheckResult, Notice, Outcome};
pub use run::{Column, EvalRun, Exposure, RunSummary};
pub use search::{
    Candidate, Draft, Ending, Example, Optimizer, Plan, Search, Split, accept_rewrite, kept_rules,
};
pub use summary::{Advice, Dimension, Latency, Summary, percent, points};
