//! A model's reply once it has been checked, and the account of a run that gave none.

mod check;
mod citations;
mod json;
mod mentions;
mod release;

use std::fmt;
use std::sync::Arc;

use cuecard_compiler::Compiled;
use cuecard_core::{Diagnostic, Error, Message, Stop, Usage};
use serde::Serialize;
use serde_json::Value;

pub(crate) use self::check::{Checks, Judged, check_schema};
pub use self::citations::Citation;
pub use self::json::{span as json_span, with_exact_numbers};
pub(crate) use self::release::Release;

/// What a model answered, with the request that it answers.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reply {
    /// The id of the run's record, for feedback, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Its text, with masked personal data put back.
    pub text: String,
    /// That text's JSON, if the prompt has an `output_format` and the model called no tool.
    pub output: Option<Value>,
    /// Its text and tool calls, ready to be appended to the history.
    pub message: Message,
    /// Why it ends. Only a [`RunError`] holds one that ends early.
    pub stop: Stop,
    /// The pieces that it cites and that were sent, each once.
    pub citations: Vec<Citation>,
    /// What it cites that was not.
    pub unsent_citations: Vec<String>,
    /// What it took to get.
    #[serde(flatten)]
    pub bill: UsageSummary,
    /// Retries, fallbacks, repairs and doubts. Those of the compile are in the manifest.
    pub warnings: Vec<Diagnostic>,
    /// The replies that became its inputs.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<StepReply>,
    /// The last request that was sent, and its manifest, which names the model that answered.
    #[serde(flatten)]
    pub compiled: Compiled,
}

impl Reply {
    /// The replies to all the steps of its chain, in the order in which they came, and then itself.
    pub fn with_steps(&self) -> Vec<&Self> {
        self.steps.iter().flat_map(|step| step.reply.with_steps()).chain([self]).collect()
    }
}

/// The reply to a step of a chain. A step that is split has several.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct StepReply {
    /// The input that it became.
    pub input: Arc<str>,
    /// The reply.
    #[serde(flatten)]
    pub reply: Reply,
}

/// What was paid for, repairs and steps included.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct UsageSummary {
    /// The sum over the `calls`.
    pub usage: Usage,
    /// Their cost in US dollars, unless a model has no price.
    pub cost: Option<f64>,
    /// Each request that a model answered, in order.
    pub calls: Vec<Call>,
}

/// One request that a model answered.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Call {
    /// The model's id.
    pub model: String,
    /// The request's tokens by cuecard's count, to set beside those in `usage`.
    pub counted: usize,
    /// What the provider reported.
    pub usage: Usage,
    /// What that costs in US dollars, if the model has a price.
    pub cost: Option<f64>,
}

impl FromIterator<Call> for UsageSummary {
    fn from_iter<I: IntoIterator<Item = Call>>(calls: I) -> Self {
        let calls = Vec::from_iter(calls);
        let usage = calls.iter().fold(Usage::default(), |sum, call| sum + call.usage);
        Self { usage, cost: calls.iter().try_fold(0.0, |sum, call| Some(sum + call.cost?)), calls }
    }
}

/// A run that gave no reply that can be used, with all that it did get.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RunError {
    /// The id of the run's record, if it has one.
    pub id: Option<String>,
    /// What went wrong, and then the warnings of the run.
    #[serde(flatten)]
    pub error: Error,
    /// The reply that failed a check, unless there is none or it leaks.
    pub reply: Option<Reply>,
    /// Whether that is the reply to a step of a chain, and not to the prompt itself.
    #[serde(skip)]
    pub in_step: bool,
    /// The replies to the steps and the requests of a split that came before.
    pub earlier: Vec<Reply>,
    /// The wait that the provider last asked for.
    #[serde(skip)]
    pub retry_after: Option<std::time::Duration>,
    /// How the provider failed, if it did. It has none of the provider's own words.
    #[serde(skip)]
    pub provider_failure: Option<String>,
    /// The last request that was sent, if it got no reply.
    #[serde(skip)]
    pub(crate) unanswered: Option<std::sync::Arc<Compiled>>,
    /// What was paid for in all.
    #[serde(flatten)]
    pub bill: UsageSummary,
}

impl fmt::Display for RunError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl std::error::Error for RunError {}

impl From<Box<RunError>> for Error {
    fn from(failed: Box<RunError>) -> Self {
        failed.error
    }
}
