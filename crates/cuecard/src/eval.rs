//! Runs a suite on prompts and models side by side, puts them to the gate, and stores the run.

pub use cuecard_eval::{
    Advice, CaseInputs, CaseResult, CaseStatus, CheckResult, Column, Dimension, EvalRun, Exposure,
    Gate, GateVerdict, Latency, Notice, Outcome, ReportFormat, RunSummary, Summary,
};
pub use cuecard_evaluator::{
    CaseFilter, CheckFunction, EvalOptions, Suite, check_report_path, write_report,
};
