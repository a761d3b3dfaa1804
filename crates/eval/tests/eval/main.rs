//! Checks, the gate, the reports and the search, with no model.

// This makes clippy treat the helper functions as test code.
#![cfg(test)]

mod checks;
mod gate;
mod reports;
mod search;

use cuecard_eval::{ACCURACY, CaseResult, CheckResult, Outcome};

/// Returns an attempt in `column` with one check in `dimension`.
fn attempt(column: usize, dimension: &str, passed: bool) -> Outcome {
    Outcome { column, ..Outcome::default() }.with_check_results([Ok(CheckResult::new(
        "equals",
        dimension,
        (!passed).then(|| "no".into()),
    ))])
}

fn case(id: impl std::fmt::Display, outcomes: Vec<Outcome>) -> CaseResult {
    CaseResult { id: id.to_string(), inputs: serde_json::json!({}).into(), outcomes }
}

/// Returns one case for each pair of results: whether it passed on the baseline, and on the candidate.
fn paired(results: impl IntoIterator<Item = [bool; 2]>) -> Vec<CaseResult> {
    results
        .into_iter()
        .zip(0..)
        .map(|([old, new], id)| {
            case(id, vec![attempt(0, ACCURACY, old), attempt(1, ACCURACY, new)])
        })
        .collect()
}
