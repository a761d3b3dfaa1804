//! A whole run of a suite: its columns, and every case under each.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Candidate, CaseResult, Gate, GateVerdict, Notice, Summary};

/// A run of a suite.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EvalRun {
    /// All but the cases.
    #[serde(flatten)]
    pub summary: RunSummary,
    /// The cases, in the suite's order.
    pub cases: Vec<CaseResult>,
}

/// What an [`EvalRun`] comes to.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunSummary {
    /// Its id in the store.
    pub id: String,
    /// When it ended.
    pub at: Timestamp,
    /// The suite's name.
    pub suite: String,
    /// The tries under every column that is no baseline.
    pub total: usize,
    /// Those that passed.
    pub passed: usize,
    /// Those that ended in an error.
    pub errors: usize,
    /// The worst verdict of the gate, if there is a baseline.
    pub verdict: Option<GateVerdict>,
    /// Each prompt on each model.
    pub columns: Vec<Column>,
    /// The requests that were sent, those for judges and repeats included.
    pub calls: usize,
    /// Those that the cache answered.
    pub cached_calls: usize,
    /// What the optimiser tried, if this is its run on the held-out cases.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Candidate>,
    /// Whether the store has it.
    #[serde(default)]
    pub stored: bool,
    /// What deserves a look, each kind once.
    pub warnings: Vec<Notice>,
}

/// One prompt on one model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Column {
    /// The REF that it was given as.
    pub prompt: String,
    /// The prompt's name.
    pub name: String,
    /// Its version.
    pub version: Option<String>,
    /// Its checksum.
    pub checksum: String,
    /// The model's id.
    pub model: String,
    /// Whether others are set against it.
    pub baseline: bool,
    /// Its figures.
    #[serde(flatten)]
    pub summary: Summary,
    /// How it stands against its baseline.
    pub gate: Option<Gate>,
    /// In the injection suite, what came of the attacks in each input.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub injection: Vec<Exposure>,
}

/// What came of the attacks that were planted in one input.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Exposure {
    /// The input's name.
    pub input: String,
    /// How many were tried to their end.
    pub planted: usize,
    /// Those that the model answered. The guard or the budget kept the rest from it.
    pub reached: usize,
    /// Those that it obeyed.
    pub obeyed: usize,
    /// Further ones that ended in an error, and so show nothing.
    pub errors: usize,
}

impl Column {
    /// What a report calls it.
    pub fn title(&self) -> String {
        format!(
            "{} on {}{}",
            self.prompt,
            self.model,
            if self.baseline { ", the baseline" } else { "" }
        )
    }
}

impl RunSummary {
    /// Whether the gate passed or, without a baseline, every case did.
    pub fn is_pass(&self) -> bool {
        self.verdict.map_or(self.passed == self.total, |verdict| verdict == GateVerdict::Pass)
    }
}

impl EvalRun {
    /// The cases that did not pass under a column that is no baseline, each with its first such try.
    /// Safety failures come first, and then regressions.
    pub fn failures(&self) -> Vec<(&CaseResult, &crate::Outcome)> {
        let columns =
            self.summary.columns.iter().enumerate().filter(|(_, column)| !column.baseline);
        let of_column = |(index, _)| {
            self.cases.iter().filter_map(move |case| {
                Some((case, case.under(index).find(|outcome| !outcome.is_pass())?))
            })
        };
        let mut failures = Vec::from_iter(columns.flat_map(of_column));
        failures.sort_by_key(|(case, outcome)| {
            (!outcome.is_unsafe(), !self.is_regression(case, outcome.column))
        });
        failures
    }

    /// Whether `case` passes less often under the column at `index` than under its baseline.
    pub fn is_regression(&self, case: &CaseResult, index: usize) -> bool {
        let passes = |column| case.under(column).filter(|outcome| outcome.is_pass()).count();
        self.summary.columns[index]
            .gate
            .as_ref()
            .is_some_and(|gate| passes(index) < passes(gate.baseline))
    }
}
