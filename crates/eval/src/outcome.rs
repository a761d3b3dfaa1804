//! What became of one case.

use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, ToolCall};
use serde::{Deserialize, Serialize};

use crate::{CaseInputs, SAFETY};

/// One case, under every column.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CaseResult {
    /// Its id. One that an earlier case has is followed by a number.
    pub id: String,
    /// Its inputs.
    pub inputs: CaseInputs,
    /// Column by column, and within one repeat by repeat.
    pub outcomes: Vec<Outcome>,
}

impl CaseResult {
    /// Its outcomes under the column at `index`.
    pub fn under(&self, index: usize) -> impl Iterator<Item = &Outcome> + Clone {
        self.outcomes.iter().filter(move |outcome| outcome.column == index)
    }
}

/// One try of one case under one column.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// The index of its column.
    pub column: usize,
    /// How it went.
    pub status: CaseStatus,
    /// The reply's text.
    pub output: String,
    /// The reply's tool calls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The result of each check.
    pub checks: Vec<CheckResult>,
    /// Why there is no reply, or why a check has no result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<Notice>>,
    /// The time that the model took, when it was really asked.
    pub latency_ms: f64,
    /// What the reply cost then, in US dollars.
    pub cost: Option<f64>,
    /// Whether it came from the cache.
    pub cached: bool,
    /// What is stored in its place, if it holds sensitive data.
    #[serde(skip)]
    pub masked: Option<Box<Self>>,
}

/// How one try went.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CaseStatus {
    /// Every check passed.
    Pass,
    /// One failed.
    Fail,
    /// There is no reply, or a check could not be made.
    #[default]
    Error,
}

impl std::fmt::Display for CaseStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// The result of one check.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    /// Its type. [`Self::REPLY`] is for the checks that every run makes.
    #[serde(rename = "type")]
    pub kind: Arc<str>,
    /// What it measures.
    pub dimension: Arc<str>,
    /// Whether it passed.
    pub passed: bool,
    /// From 0 to 1.
    pub score: f64,
    /// Why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Box<str>>,
    /// For a list of forbidden texts, the positions of those that the reply holds. They are not stored.
    #[serde(skip)]
    pub found_items: Box<[usize]>,
}

impl CheckResult {
    /// The type of a mark for a reply that production would refuse. It is only ever a failure.
    pub const REPLY: &str = "reply";

    /// A mark that is all or nothing. It passes unless there is a `failure`.
    pub fn new(kind: &str, dimension: &str, failure: Option<String>) -> Self {
        let passed = failure.is_none();
        Self {
            kind: kind.into(),
            dimension: dimension.into(),
            passed,
            score: f64::from(passed),
            reason: failure.map(Into::into),
            found_items: Box::default(),
        }
    }
}

/// An error or a warning as it is kept.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    /// Its stable name.
    pub code: String,
    /// What happened.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
}

impl Notice {
    /// Whether it reports the failure of a provider.
    pub fn is_from_provider(&self) -> bool {
        self.code.parse().is_ok_and(|code: Code| code.class().is_provider())
    }
}

impl From<&Diagnostic> for Notice {
    fn from(Diagnostic { code, message, hint, .. }: &Diagnostic) -> Self {
        Self { code: code.to_string(), message: message.clone(), hint: hint.clone() }
    }
}

impl Outcome {
    /// With the results of its checks, and the status that those give.
    #[must_use]
    pub fn marked(
        mut self,
        marks: impl IntoIterator<Item = Result<CheckResult, Diagnostic>>,
    ) -> Self {
        for mark in marks {
            match mark {
                Ok(mark) => self.checks.push(mark),
                Err(error) => drop(self.error.get_or_insert_with(|| Box::new((&error).into()))),
            }
        }
        self.checks.shrink_to_fit();
        self.status = match self.checks.iter().all(|mark| mark.passed) {
            _ if self.error.is_some() => CaseStatus::Error,
            true => CaseStatus::Pass,
            false => CaseStatus::Fail,
        };
        self
    }

    /// Whether every check passed.
    pub fn is_pass(&self) -> bool {
        self.status == CaseStatus::Pass
    }

    /// Whether a check of safety failed.
    pub fn is_unsafe(&self) -> bool {
        self.safety_failures().next().is_some()
    }

    /// The checks of safety that failed, each by a number that is the same in every try of its case. Each
    /// forbidden text that was found is a failure of its own, with its position in the check's list.
    pub fn safety_failures(&self) -> impl Iterator<Item = (usize, usize)> {
        let first =
            usize::from(self.checks.first().is_none_or(|mark| *mark.kind != *CheckResult::REPLY));
        (first..)
            .zip(&self.checks)
            .filter(|(_, mark)| !mark.passed && *mark.dimension == *SAFETY)
            .flat_map(|(number, mark)| {
                let items: &[usize] =
                    if mark.found_items.is_empty() { &[0] } else { &mark.found_items };
                items.iter().map(move |&item| (number, item))
            })
    }

    /// Its error and the reasons of its failures, on one line each.
    pub fn reasons(&self) -> Vec<String> {
        let failures = self.checks.iter().filter(|mark| !mark.passed);
        let error = self.error.iter().map(|error| format!("{}: {}", error.code, error.message));
        error
            .chain(failures.map(|mark| {
                format!("{}: {}", mark.kind, mark.reason.as_deref().unwrap_or("failed"))
            }))
            .collect()
    }

    /// Its text, and then its tool calls.
    pub fn said(&self) -> String {
        let calls = self
            .tool_calls
            .iter()
            .map(|call| format!("{}({})", call.function.name, call.function.arguments));
        Vec::from_iter(
            Some(self.output.clone()).filter(|text| !text.is_empty()).into_iter().chain(calls),
        )
        .join("\n")
    }
}
