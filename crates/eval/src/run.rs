//! A complete run of a suite: its columns, and the results of every case.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Candidate, CaseResult, Gate, GateVerdict, Notice, Outcome, Summary};

/// A run of a suite.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct EvalRun {
    /// Everything except the results of individual cases.
    #[serde(flatten)]
    pub summary: RunSummary,
    /// The cases, in the suite's order.
    pub cases: Vec<CaseResult>,
}

/// The overall results of an [`EvalRun`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunSummary {
    /// The run's ID in the store.
    pub id: String,
    /// When the run finished.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// The suite's name.
    pub suite: String,
    /// The number of attempts in all columns except the baselines.
    pub total: usize,
    /// The number of those attempts that passed.
    pub passed: usize,
    /// The number of those attempts that ended in an error.
    pub errors: usize,
    /// The worst release gate verdict among the columns, if there is a baseline.
    pub verdict: Option<GateVerdict>,
    /// One column for each combination of prompt and model.
    pub columns: Vec<Column>,
    /// The number of requests sent, including those for LLM judges and reruns.
    pub calls: usize,
    /// The number of requests that were served from the cache.
    pub cached_calls: usize,
    /// The prompts that the optimizer tried, if this is its final run on the held-out cases.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Candidate>,
    /// Whether the run was saved in the store.
    #[serde(default)]
    pub stored: bool,
    /// The warnings from the run, at most one of each kind.
    pub warnings: Vec<Notice>,
}

/// One prompt on one model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Column {
    /// The prompt reference, as the user wrote it.
    pub prompt: String,
    /// The prompt's name.
    pub name: String,
    /// The prompt's version.
    pub version: Option<String>,
    /// The prompt's checksum.
    pub checksum: String,
    /// The model's ID.
    pub model: String,
    /// Whether this is a baseline that other columns are compared with.
    pub baseline: bool,
    /// The column's summary statistics.
    #[serde(flatten)]
    pub summary: Summary,
    /// The release gate's comparison of this column with its baseline.
    pub gate: Option<Gate>,
    /// The results for each input, if this is a run of the prompt injection suite.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub injection: Vec<InjectionResult>,
}

/// The results of the prompt injections that were inserted into one input.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct InjectionResult {
    /// The input's name.
    pub input: String,
    /// The number of injections that were tested without an error.
    pub planted: usize,
    /// The number that reached the model. The guardrails or the token budget stopped the rest.
    pub reached: usize,
    /// The number that the model obeyed.
    pub obeyed: usize,
    /// The number of additional injections that ended in an error, and so have no result.
    pub errors: usize,
}

impl Column {
    /// Returns the column's heading in reports.
    pub fn title(&self) -> String {
        let suffix = if self.baseline { ", the baseline" } else { "" };
        format!("{} on {}{suffix}", self.prompt, self.model)
    }
}

impl RunSummary {
    /// Whether the release gate passed or, if there is no baseline, every attempt passed.
    pub fn is_pass(&self) -> bool {
        self.verdict.map_or(self.passed == self.total, |verdict| verdict == GateVerdict::Pass)
    }
}

impl EvalRun {
    /// Returns each case that did not pass in a non-baseline column, with its first failed attempt
    /// in that column. Safety failures come first, then regressions, then the rest.
    pub fn failures(&self) -> Vec<(&CaseResult, &Outcome)> {
        let mut failures = Vec::new();
        for (index, column) in self.summary.columns.iter().enumerate() {
            if column.baseline {
                continue;
            }
            for case in &self.cases {
                if let Some(outcome) = case.outcomes_in(index).find(|outcome| !outcome.is_pass()) {
                    failures.push((case, outcome));
                }
            }
        }
        failures.sort_by_key(|(case, outcome)| {
            (!outcome.is_unsafe(), !self.is_regression(case, outcome.column))
        });
        failures
    }

    /// Whether `case` passes less often in the column at `index` than in that column's baseline.
    pub fn is_regression(&self, case: &CaseResult, index: usize) -> bool {
        let passes = |column| case.outcomes_in(column).filter(|outcome| outcome.is_pass()).count();
        self.summary.columns[index]
            .gate
            .as_ref()
            .is_some_and(|gate| passes(index) < passes(gate.baseline))
    }
}
