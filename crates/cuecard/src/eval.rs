//! Evals: run a test suite on several prompts and models, compare the results, and gate releases on them.

pub use cuecard_eval::{
    Advice, CaseInputs, CaseResult, CaseStatus, CheckResult, Column, Dimension, EvalRun, Gate,
    GateVerdict, InjectionResult, Latency, Notice, Outcome, ReportFormat, RunSummary, Summary,
};
pub use cuecard_evaluator::{
    CaseFilter, CheckFunction, EvalOptions, Suite, check_report_path, write_report,
};
