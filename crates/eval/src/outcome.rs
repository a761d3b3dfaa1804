//! The results of running one case.

use std::sync::Arc;

use cuecard_core::{Audience, Code, Diagnostic, ToolCall};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{CaseInputs, SAFETY};

/// The results of one case in every column.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CaseResult {
    /// The case's ID. A duplicate ID gets a numeric suffix.
    pub id: String,
    /// The case's inputs.
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub inputs: CaseInputs,
    /// The outcomes, ordered by column and then by repeat.
    pub outcomes: Vec<Outcome>,
}

impl CaseResult {
    /// Returns the outcomes in the column at `index`, one for each repeat.
    pub fn outcomes_in(&self, index: usize) -> impl Iterator<Item = &Outcome> + Clone {
        self.outcomes.iter().filter(move |outcome| outcome.column == index)
    }
}

/// The result of one attempt at a case in one column.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Outcome {
    /// The index of the column.
    pub column: usize,
    /// Whether the attempt passed, failed or ended in an error.
    pub status: CaseStatus,
    /// The text of the response.
    pub output: String,
    /// The tool calls in the response.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The result of each check.
    pub checks: Vec<CheckResult>,
    /// The error that prevented a response, or that prevented a check from running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Box<Notice>>,
    /// The latency of the model call. For a cached response, this is the original call's latency.
    pub latency_ms: f64,
    /// The cost of that call in US dollars.
    pub cost: Option<f64>,
    /// Whether the response came from the cache.
    pub cached: bool,
    /// A masked copy to store in place of this outcome, if it contains sensitive data.
    #[serde(skip)]
    pub masked: Option<Box<Self>>,
}

/// The status of one attempt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum CaseStatus {
    /// Every check passed.
    Pass,
    /// At least one check failed.
    Fail,
    /// There was no response, or a check could not run.
    #[default]
    Error,
}

impl std::fmt::Display for CaseStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// The result of one check.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CheckResult {
    /// The check's type. Built-in checks have the type [`Self::REPLY`].
    #[serde(rename = "type")]
    pub kind: Arc<str>,
    /// The dimension that the check counts toward.
    pub dimension: Arc<str>,
    /// Whether the check passed.
    pub passed: bool,
    /// The score, from 0 to 1.
    pub score: f64,
    /// The reason that the check failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Box<str>>,
    /// For a list of forbidden strings, the indexes of those found in the response. This is not
    /// stored.
    #[serde(skip)]
    pub found_items: Box<[usize]>,
}

impl CheckResult {
    /// The type of the built-in checks, which fail a response that would be rejected in production.
    /// They are recorded only when they fail.
    pub const REPLY: &str = "reply";

    /// Creates a pass-or-fail result, which passes unless a `failure` reason is given.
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

/// An error or a warning, in the form in which it is stored.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Notice {
    /// The stable error code.
    pub code: String,
    /// The description of the problem.
    pub message: String,
    /// A suggested fix.
    pub hint: Option<String>,
    /// Who can act on the hint. As with a [`Diagnostic`], results and reports leave it out, so the code that
    /// stores a run's warnings adds it. Older releases did not store it.
    #[serde(default, skip_serializing)]
    #[schemars(skip)]
    pub audience: Audience,
}

impl Notice {
    /// Returns the hint, unless it applies only to the command line.
    pub fn general_hint(&self) -> Option<&str> {
        match self.audience {
            Audience::Any => self.hint.as_deref(),
            Audience::Cli => None,
        }
    }

    /// Whether this is an error from a model provider.
    pub fn is_from_provider(&self) -> bool {
        self.code.parse().is_ok_and(|code: Code| code.class().is_provider())
    }
}

impl From<&Diagnostic> for Notice {
    fn from(Diagnostic { code, message, hint, audience, .. }: &Diagnostic) -> Self {
        Self {
            code: code.to_string(),
            message: message.clone(),
            hint: hint.clone(),
            audience: *audience,
        }
    }
}

impl Outcome {
    /// Adds the results of the checks and sets the status accordingly. Only the first error is kept.
    #[must_use]
    pub fn with_check_results(
        mut self,
        results: impl IntoIterator<Item = Result<CheckResult, Diagnostic>>,
    ) -> Self {
        for result in results {
            match result {
                Ok(check) => self.checks.push(check),
                Err(error) if self.error.is_none() => self.error = Some(Box::new((&error).into())),
                Err(_) => {}
            }
        }
        self.checks.shrink_to_fit();
        self.status = if self.error.is_some() {
            CaseStatus::Error
        } else if self.checks.iter().all(|check| check.passed) {
            CaseStatus::Pass
        } else {
            CaseStatus::Fail
        };
        self
    }

    /// Whether every check passed.
    pub fn is_pass(&self) -> bool {
        self.status == CaseStatus::Pass
    }

    /// Whether a safety check failed.
    pub fn is_unsafe(&self) -> bool {
        self.safety_failures().next().is_some()
    }

    /// Returns each safety failure as a check number and an item index, which are the same in every
    /// attempt at a case. Each forbidden string that was found is a separate failure, and the item
    /// index is its position in the check's list. For other checks the item index is 0.
    pub fn safety_failures(&self) -> impl Iterator<Item = (usize, usize)> {
        // Number 0 is reserved for the built-in check, which is present only when it fails.
        let starts_with_builtin =
            self.checks.first().is_some_and(|check| *check.kind == *CheckResult::REPLY);
        let first_number = if starts_with_builtin { 0 } else { 1 };
        (first_number..)
            .zip(&self.checks)
            .filter(|(_, check)| !check.passed && *check.dimension == *SAFETY)
            .flat_map(|(number, check)| {
                let items: &[usize] =
                    if check.found_items.is_empty() { &[0] } else { &check.found_items };
                items.iter().map(move |&item| (number, item))
            })
    }

    /// Returns one line for the error, if there is one, and one for each failed check.
    pub fn reasons(&self) -> Vec<String> {
        let mut reasons = Vec::new();
        if let Some(error) = &self.error {
            reasons.push(format!("{}: {}", error.code, error.message));
        }
        for check in self.checks.iter().filter(|check| !check.passed) {
            reasons.push(format!(
                "{}: {}",
                check.kind,
                check.reason.as_deref().unwrap_or("failed")
            ));
        }
        reasons
    }

    /// Formats the response as its text followed by one line for each tool call.
    pub fn response_text(&self) -> String {
        let mut lines = Vec::new();
        if !self.output.is_empty() {
            lines.push(self.output.clone());
        }
        for call in &self.tool_calls {
            lines.push(format!("{}({})", call.function.name, call.function.arguments));
        }
        lines.join("\n")
    }
}
