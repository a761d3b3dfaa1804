//! Checks, the gate, the reports and the search, with no model.

// So that clippy takes the helpers for test code too.
#![cfg(test)]

mod checks;
mod gate;
mod reports;
mod search;

use cuecard_eval::{ACCURACY, CaseResult, CheckResult, Outcome};

/// A try under `column` whose one check of `dimension` passes or fails.
fn tried(column: usize, dimension: &str, passed: bool) -> Outcome {
    Outcome { column, ..Outcome::default() }.with_check_results([Ok(CheckResult::new(
        "equals",
        dimension,
        (!passed).then(|| "no".into()),
    ))])
}

fn case(id: impl std::fmt::Display, outcomes: Vec<Outcome>) -> CaseResult {
    CaseResult { id: id.to_string(), inputs: serde_json::json!({}).into(), outcomes }
}

/// Cases that pass or fail under a baseline and a candidate.
fn paired(results: impl IntoIterator<Item = [bool; 2]>) -> Vec<CaseResult> {
    results
        .into_iter()
        .zip(0..)
        .map(|([old, new], id)| case(id, vec![tried(0, ACCURACY, old), tried(1, ACCURACY, new)]))
        .collect()
}
