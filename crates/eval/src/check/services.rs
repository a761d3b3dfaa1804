//! The interface for checks that need a model or user code.

use cuecard_core::{Code, Diagnostic, truncate_text};
use serde_json::Value;

use super::invalid_check;

/// A user-defined check.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Custom {
    /// A program and its arguments.
    Program(Vec<String>),
    /// The name of a function that the caller provides.
    Function(String),
}

/// The verdict of an LLM judge or a [`Custom`] check.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CheckOutcome {
    /// Whether the response passes. If this is `None`, the score decides.
    pub passed: Option<bool>,
    /// The score, from 0 to 1.
    pub score: Option<f64>,
    /// The explanation of the verdict.
    pub reason: Option<String>,
}

impl TryFrom<&Value> for CheckOutcome {
    type Error = Diagnostic;

    /// Parses a boolean, a score, or an object with `pass` or `score` and an optional `reason`.
    fn try_from(value: &Value) -> Result<Self, Diagnostic> {
        let (pass, score) = match value {
            Value::Object(_) => (&value["pass"], &value["score"]),
            Value::Bool(_) => (value, &Value::Null),
            _ => (&Value::Null, value),
        };
        let outcome = Self {
            passed: pass.as_bool(),
            score: score.as_f64().filter(|score| (0.0..=1.0).contains(score)),
            reason: value["reason"].as_str().map(str::to_owned),
        };
        let has_invalid_pass = !pass.is_null() && outcome.passed.is_none();
        let has_invalid_score = !score.is_null() && outcome.score.is_none();
        let is_empty = pass.is_null() && score.is_null();
        if has_invalid_pass || has_invalid_score || is_empty {
            let message =
                format!("`{}` is not a valid verdict", truncate_text(&value.to_string(), 80));
            return Err(Diagnostic::error(Code::NoVerdict, message).hint(
                r#"return true, false, a score from 0 to 1, or {"pass": true, "score": 0.9, "reason": "…"}"#,
            ));
        }
        Ok(outcome)
    }
}

/// The external operations that some checks need in order to grade a response.
pub trait Services {
    /// Returns the cosine similarity of the embeddings of two texts.
    fn similarity(&self, expected: &str, text: &str) -> Result<f64, Diagnostic>;

    /// Asks an LLM judge to grade `text` against `rubric`. `model` defaults to the suite's judge.
    fn judge(
        &self,
        rubric: &str,
        text: &str,
        model: Option<&str>,
    ) -> Result<CheckOutcome, Diagnostic>;

    /// Runs a user-defined check on `text`.
    fn custom(&self, custom: &Custom, text: &str) -> Result<CheckOutcome, Diagnostic>;
}

/// An implementation of [`Services`] whose operations all return an error.
#[derive(Debug, Clone, Copy)]
pub struct NoServices;

fn unavailable() -> Diagnostic {
    invalid_check("this check needs a model or a program".into())
}

impl Services for NoServices {
    fn similarity(&self, _: &str, _: &str) -> Result<f64, Diagnostic> {
        Err(unavailable())
    }

    fn judge(&self, _: &str, _: &str, _: Option<&str>) -> Result<CheckOutcome, Diagnostic> {
        Err(unavailable())
    }

    fn custom(&self, _: &Custom, _: &str) -> Result<CheckOutcome, Diagnostic> {
        Err(unavailable())
    }
}
