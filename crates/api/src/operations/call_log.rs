//! Operations on recorded calls and their feedback.

use cuecard_core::Diagnostic;
use cuecard_evaluator::Evaluator;
use cuecard_registry::{
    CallFilter, CallRecord, CallSummary, Feedback, FeedbackReceipt, FeedbackRecord, FeedbackTarget,
    KeyRole,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::list::{List, paging};
use crate::backend::{Caller, Operation, OperationResult};
use crate::error::invalid_request;
use crate::route::{Method, Route};
use crate::scalars::{MetricValue, Unit};

/// List the recorded calls, newest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListCalls {
    /// Lists only calls to the prompt with this name.
    pub prompt: Option<String>,
    /// Lists only calls for this unit.
    pub unit: Option<String>,
    /// The maximum number of items on the page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<u32>,
    /// The `next` cursor from the previous page.
    pub after: Option<String>,
}

impl Operation for ListCalls {
    type Response = List<CallSummary>;
    const NAME: &str = "calls";
    const ROUTE: Option<Route> = Some(Route::new(Method::Get, "/v1/calls", KeyRole::Admin));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        let paging = paging(self.limit, self.after.as_deref())?;
        let filter = CallFilter {
            name: self.prompt.as_deref(),
            unit: self.unit.as_deref(),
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
    const ROUTE: Option<Route> = Some(Route::new(Method::Get, "/v1/calls/{id}", KeyRole::Admin));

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
    const ROUTE: Option<Route> = Some(Route::new(Method::Post, "/v1/feedback", KeyRole::Client));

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
    const ROUTE: Option<Route> = Some(Route::new(Method::Get, "/v1/feedback", KeyRole::Admin));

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
