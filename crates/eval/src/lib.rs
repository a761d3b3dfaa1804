//! Grades model responses, summarizes the results, decides whether a prompt may be released, and
//! searches for a better prompt. This crate never calls a model or reads a file. The caller
//! provides those operations through traits and callbacks.
//!
//! A suite is a list of test *cases*, each with *checks* (assertions) on the response. A run tries
//! every case in every *column*, which is one prompt on one model. The release *gate* compares a
//! candidate column with a baseline column.
//!
//! ```
//! use cuecard_eval::{ModelResponse, Check, CheckSpec, NoServices};
//!
//! let check = Check::new(&CheckSpec::from_cell("contains-any: refund, credit")?)?;
//! let response = ModelResponse { text: "We will refund it.", ..ModelResponse::default() };
//! assert!(check.grade(&response, &NoServices)?.passed);
//! # Ok::<(), cuecard_core::Diagnostic>(())
//! ```

mod check;
mod dimension;
mod fingerprint;
mod formats;
mod gate;
mod inputs;
mod outcome;
mod run;
mod search;
mod summary;

pub use self::formats::{BYTE_ORDER_MARK, csv_writer, is_formula};
pub use check::{
    Check, CheckOutcome, CheckSpec, Custom, ModelResponse, NoServices, Services, file_reference,
};
pub use dimension::{ACCURACY, FORMAT, SAFETY};
pub use fingerprint::SuiteFingerprint;
pub use formats::ReportFormat;
pub use gate::{Gate, GateRules, GateVerdict, Rerun};
pub use inputs::{CaseInputs, InputLoader};
pub use outcome::{CaseResult, CaseStatus, CheckResult, Notice, Outcome};
pub use run::{Column, EvalRun, InjectionResult, RunSummary};
pub use search::{
    Candidate, Draft, Example, Optimizer, Plan, Search, Split, StopReason, accept_rewrite,
    protected_passages,
};
pub use summary::{Advice, Dimension, Latency, Summary, percent, points};
