//! Operations on recorded calls and their feedback.

use cuecard_core::Diagnostic;
use cuecard_evaluator::Evaluator;
use cuecard_registry::{
    CallFilter, CallRecord, CallStatus, CallSummary, Erased, Feedback, FeedbackReceipt,
    FeedbackRecord, FeedbackTarget, Permission, Pruned,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::list::{List, paging};
use crate::backend::{Caller, Operation, OperationResult};
use crate::error::invalid_request;
use crate::route::{Method, Route};
use crate::scalars::{MetricValue, Unit};
use crate::times;

/// List the recorded calls, newest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListCalls {
    /// Lists only calls to the prompt with this name.
    pub prompt: Option<String>,
    /// Lists only calls to this version. `draft` lists the calls to unpublished prompts.
    pub version: Option<String>,
    /// Lists only calls whose last request went to this model.
    pub model: Option<String>,
    /// Lists only calls made with the API key of this name.
    pub key: Option<String>,
    /// Lists only calls for this unit.
    pub unit: Option<String>,
    /// Lists only the call with this ID, or with this ID of a provider's response.
    pub id: Option<String>,
    /// Lists only successful or only failed calls.
    pub status: Option<CallStatus>,
    /// Lists only calls that failed with this code.
    pub error: Option<String>,
    /// Lists only calls from this time on: a date in UTC, a timestamp, or a time ago such as `24h`.
    pub from: Option<String>,
    /// Lists only calls before this time. A date includes that whole day.
    pub to: Option<String>,
    /// The maximum number of items on the page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<u32>,
    /// The `next` cursor from the previous page.
    pub after: Option<String>,
}

impl Operation for ListCalls {
    type Response = List<CallSummary>;
    const NAME: &str = "calls";
    const ROUTE: Option<Route> = Some(Route::new(Method::Get, "/v1/calls", Permission::Read));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        let paging = paging(self.limit, self.after.as_deref())?;
        let filter = CallFilter {
            id: self.id.as_deref(),
            name: self.prompt.as_deref(),
            version: self.version.as_deref(),
            model: self.model.as_deref(),
            key: self.key.as_deref(),
            unit: self.unit.as_deref(),
            status: self.status,
            error: self.error.as_deref(),
            from: times::start(self.from.as_deref())?,
            to: times::end(self.to.as_deref())?,
            before: paging.after,
            limit: paging.limit,
        };
        Ok(List(evaluator.registry().calls_page(filter)?))
    }
}

/// Show a recorded call with its manifest and feedback.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetCall {
    /// The call's ID.
    pub id: String,
}

impl Operation for GetCall {
    type Response = CallRecord;
    const NAME: &str = "call";
    const ROUTE: Option<Route> = Some(Route::new(Method::Get, "/v1/calls/{id}", Permission::Read));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        Ok(evaluator.registry().call(&self.id)?)
    }
}

/// Record a rating or a measurement for a call or a unit. It counts in the experiment that they belong to.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GiveFeedback {
    /// The ID of the call that the feedback is about.
    pub call: Option<String>,
    /// The unit that the feedback is about. Give either this or `call`.
    pub unit: Option<Unit>,
    /// The metric's value.
    pub value: MetricValue,
    /// The metric's name. Default: the experiment's metric, or else `score`.
    pub metric: Option<String>,
    /// An idempotency key: sending it again changes nothing.
    pub key: Option<String>,
}

impl Operation for GiveFeedback {
    type Response = FeedbackReceipt;
    const NAME: &str = "feedback";
    const ROUTE: Option<Route> = Some(Route::new(Method::Post, "/v1/feedback", Permission::Call));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        let target = feedback_target(self.call.as_deref(), self.unit.as_deref())?;
        let feedback = Feedback { value: self.value.0, metric: self.metric, key: self.key };
        Ok(evaluator.registry().feedback(target, &feedback)?)
    }
}

/// List the feedback on a call or a unit, oldest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListFeedback {
    /// The ID of the call that the feedback is about.
    pub call: Option<String>,
    /// The unit that the feedback is about. Give either this or `call`.
    pub unit: Option<String>,
}

impl Operation for ListFeedback {
    type Response = FeedbackList;
    const NAME: &str = "feedback_on";
    const ROUTE: Option<Route> = Some(Route::new(Method::Get, "/v1/feedback", Permission::Read));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        let target = feedback_target(self.call.as_deref(), self.unit.as_deref())?;
        Ok(FeedbackList { feedback: evaluator.registry().feedback_on(target)? })
    }
}

/// The result of [`ListFeedback`].
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FeedbackList {
    /// The feedback, oldest first.
    pub feedback: Vec<FeedbackRecord>,
}

/// Delete everything that is stored about a unit: its calls, its feedback and its variants in A/B tests. Usage totals
/// and the results of A/B tests do not change.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Erase {
    /// The unit, or the user ID that a client sent as OpenAI's `user` or Anthropic's `metadata.user_id`.
    pub unit: Unit,
}

impl Operation for Erase {
    type Response = Erased;
    const NAME: &str = "erase";
    const ROUTE: Option<Route> =
        Some(Route::new(Method::Post, "/v1/erase", Permission::Administer));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        Ok(evaluator.registry().erase(&self.unit)?)
    }
}

/// Delete the calls and eval runs that are older than the settings' `retention` allows. A server does this by itself.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prune {}

impl Operation for Prune {
    type Response = Pruned;
    const NAME: &str = "prune";
    const ROUTE: Option<Route> = None;

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        Ok(evaluator.registry().prune()?)
    }
}

/// Returns what the feedback is about. Exactly one of `call` and `unit` must be given.
fn feedback_target<'a>(
    call: Option<&'a str>,
    unit: Option<&'a str>,
) -> Result<FeedbackTarget<'a>, Diagnostic> {
    match (call, unit) {
        (Some(id), None) => Ok(FeedbackTarget::Call(id)),
        (None, Some(unit)) => Ok(FeedbackTarget::Unit(unit)),
        _ => Err(invalid_request("give either `call` or `unit`")),
    }
}
