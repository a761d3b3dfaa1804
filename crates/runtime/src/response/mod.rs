//! Checks a model's response, and defines the results of successful and failed runs.

mod check;
mod citations;
mod mentions;
mod provenance;
mod stream;
mod violation;

use std::fmt;
use std::sync::Arc;

use cuecard_compiler::Compiled;
use cuecard_core::{ChatMessage, Diagnostic, Error, Stop, Usage};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

pub(crate) use self::check::{CallCheck, CheckedResponse, ResponseChecker};
pub use self::citations::Citation;
pub(crate) use self::stream::StreamFilter;

/// A model's checked response, together with the request that produced it.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Reply {
    /// The ID of the call record, if the run was recorded. Use it to attach feedback.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The response text, with masked personal data restored.
    pub text: String,
    /// The text parsed as JSON, if the prompt has an `output_format` and the model made no tool call.
    pub output: Option<Value>,
    /// The text and tool calls as a message, ready to be appended to the conversation history.
    pub message: ChatMessage,
    /// Every message that the run adds to the conversation: the calls and results of a tool loop, and then `message`.
    /// The JSON has it only if there was such a loop.
    #[serde(skip_serializing_if = "has_one_message")]
    pub messages: Vec<ChatMessage>,
    /// Why the model stopped. A response that stopped early appears only inside a [`RunError`].
    pub stop: Stop,
    /// The context items that the response cites and that were in the request, without duplicates.
    pub citations: Vec<Citation>,
    /// The citations that match nothing in the request.
    pub unsent_citations: Vec<String>,
    /// The token usage and cost.
    #[serde(flatten)]
    pub usage_summary: UsageSummary,
    /// Warnings from the run, such as retries, fallbacks and repairs. Compiler warnings are in the manifest.
    pub warnings: Vec<Diagnostic>,
    /// The earlier responses of the run: those to the steps of its chain, and those of its tool loop.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<StepReply>,
    /// The last request that was sent, and its manifest, which names the model that responded.
    #[serde(flatten)]
    pub compiled: Compiled,
}

fn has_one_message(messages: &[ChatMessage]) -> bool {
    messages.len() == 1
}

impl Reply {
    /// Returns the responses to all steps of the chain in the order in which they arrived, followed by this one.
    pub fn with_steps(&self) -> Vec<&Self> {
        self.steps.iter().flat_map(|step| step.reply.with_steps()).chain([self]).collect()
    }
}

/// The response to one step of a chain. A step that is split has several.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct StepReply {
    /// The name of the input that the response was used for, or `tool_steps` in a tool loop.
    pub input: Arc<str>,
    /// The response.
    #[serde(flatten)]
    pub reply: Reply,
}

/// The token usage and cost of a run, including repairs and chain steps.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct UsageSummary {
    /// The total usage of all `calls`.
    pub usage: Usage,
    /// The total cost in US dollars, or `None` if any of the models has no price.
    pub cost: Option<f64>,
    /// Each request that a model answered, in order.
    pub calls: Vec<Call>,
}

/// The usage and cost of one request that a model answered.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
pub struct Call {
    /// The model ID.
    pub model: String,
    /// cuecard's count of the request's tokens, for comparison with `usage`.
    pub counted: usize,
    /// The token usage that the provider reported.
    pub usage: Usage,
    /// The cost in US dollars, if the model has a price.
    pub cost: Option<f64>,
}

impl FromIterator<Call> for UsageSummary {
    fn from_iter<I: IntoIterator<Item = Call>>(calls: I) -> Self {
        let calls: Vec<_> = calls.into_iter().collect();
        let usage = calls.iter().fold(Usage::default(), |sum, call| sum + call.usage);
        let cost = calls.iter().try_fold(0.0, |sum, call| Some(sum + call.cost?));
        Self { usage, cost, calls }
    }
}

/// The error of a run that produced no usable response, with any partial results.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct RunError {
    /// The ID of the call record, if the run was recorded.
    pub id: Option<String>,
    /// The error, followed by the run's warnings.
    #[serde(flatten)]
    pub error: Error,
    /// The response that failed a check, if there was one. A response that leaks protected text is withheld.
    pub reply: Option<Reply>,
    /// Whether the failure happened in a step of a chain, and not in the prompt itself.
    #[serde(skip)]
    pub in_step: bool,
    /// The responses to earlier chain steps and to earlier requests of a split.
    pub earlier: Vec<Reply>,
    /// The tool calls and results that a tool loop had completed. They are a valid end for a history.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub messages: Vec<ChatMessage>,
    /// How long the provider last asked the client to wait before retrying.
    #[serde(skip)]
    pub retry_after: Option<std::time::Duration>,
    /// A summary of the provider's failure, if there was one. It contains no text from the provider.
    #[serde(skip)]
    pub provider_failure: Option<String>,
    /// The last request that was sent, if it got no response.
    #[serde(skip)]
    pub(crate) unanswered: Option<Arc<Compiled>>,
    /// The total token usage and cost.
    #[serde(flatten)]
    pub usage_summary: UsageSummary,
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
