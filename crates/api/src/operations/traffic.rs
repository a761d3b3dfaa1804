//! Operations on experiments (A/B tests), feedback and recorded calls.

use cuecard_core::Diagnostic;
use cuecard_evaluator::Evaluator;
use cuecard_registry::{CallFilter, Combine, Experiment, Feedback, FeedbackTarget, Observation};
use cuecard_stats::{Allocation, Design, Direction};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::calling::File;
use super::{Arguments, Caller, JsonResult, encode, encode_page, page_size, paging};
use crate::error::invalid_request;
use crate::scalars::{Measure, Unit};

/// List the experiments with their results, newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Experiments {
    /// The maximum number of items on the page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The `next` cursor from the previous page.
    after: Option<String>,
}

impl Arguments for Experiments {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> JsonResult {
        encode_page(
            "experiments",
            &evaluator.registry().experiments_page(paging(self.limit, self.after.as_deref())?)?,
        )
    }
}

/// Start an experiment (A/B test) on the traffic of its first arm's prompt.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CreateExperiment {
    /// The experiment's ID, which cannot be reused.
    id: String,
    /// A reference to each arm's prompt, keyed by the arm's name. The first arm is the control.
    arms: IndexMap<String, String>,
    /// Each arm's share of a split. Default: equal.
    #[serde(default)]
    weights: IndexMap<String, f64>,
    /// How a new unit is assigned to an arm. Default: `split`.
    #[schemars(with = "Option<String>", extend("enum" = ["split", "thompson", "ucb1"]))]
    policy: Option<Allocation>,
    /// The name of the metric. Default: `score`.
    metric: Option<String>,
    /// Whether higher or lower values are better. Default: `higher`.
    #[schemars(with = "Option<String>", extend("enum" = ["higher", "lower"]))]
    direction: Option<Direction>,
    /// The metric's minimum and maximum. Default: 0 and 1.
    range: Option<(f64, f64)>,
    /// How a unit's feedback becomes one observation. Default: `mean`.
    #[schemars(with = "Option<String>", extend("enum" = ["mean", "last", "max"]))]
    combine: Option<Combine>,
    /// The significance level: the probability of declaring a false winner. Default: 0.05.
    alpha: Option<f64>,
    /// The observations that each arm needs before there can be a winner. Default: 100.
    min_units: Option<u32>,
    /// The combined sample size of two arms at which the confidence interval is tightest. Default: 5,000.
    tuning: Option<u32>,
    /// A fixed sample size. The result is decided once, by a z-test, when each arm has this many observations.
    horizon: Option<u32>,
    /// A message for the audit log.
    message: Option<String>,
    /// The reason for overriding the release gate, to give traffic to an arm that has failed it.
    #[serde(rename = "override")]
    override_reason: Option<String>,
}

impl Arguments for CreateExperiment {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        let mut plan = Experiment::new(self.id, self.arms);
        let weights: Vec<_> = self.weights.into_iter().collect();
        plan.weigh(&weights)?;
        let defaults = plan.design;
        plan.metric = self.metric.unwrap_or(plan.metric);
        plan.combine = self.combine.unwrap_or(plan.combine);
        plan.design = Design {
            policy: self.policy.unwrap_or(defaults.policy),
            direction: self.direction.unwrap_or(defaults.direction),
            range: self.range.unwrap_or(defaults.range),
            alpha: self.alpha.unwrap_or(defaults.alpha),
            min_units: self.min_units.map_or(defaults.min_units, u64::from),
            tuning: self.tuning.map_or(defaults.tuning, u64::from),
            horizon: self.horizon.map(u64::from),
        };
        encode(
            &evaluator
                .registry()
                .start_experiment(plan, &caller.note(self.message, self.override_reason))?,
        )
    }
}

/// Show an experiment's means, their difference with its interval, and the verdict.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Report {
    /// The experiment's ID.
    id: String,
}

impl Arguments for Report {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> JsonResult {
        encode(&evaluator.registry().report(&self.id)?)
    }
}

/// Assign a unit to an arm. The assignment is permanent.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Assign {
    /// The experiment's ID.
    id: String,
    /// The user, session or account.
    unit: Unit,
}

impl Arguments for Assign {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> JsonResult {
        encode(&evaluator.registry().assign(&self.id, &self.unit)?)
    }
}

/// Record feedback in an experiment, for one unit or from a file.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Record {
    /// The experiment's ID.
    id: String,
    /// The unit.
    unit: Option<Unit>,
    /// The metric's value.
    value: Option<Measure>,
    /// An idempotency key: sending it again changes nothing.
    key: Option<String>,
    file: Option<File>,
}

impl Arguments for Record {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        encode(&match (self.unit, self.value, self.key, self.file) {
            (Some(unit), Some(Measure(value)), key, None) => evaluator
                .registry()
                .record(&self.id, &[Observation { unit: unit.to_string(), value, key }])?,
            (None, None, None, Some(file)) => {
                evaluator.registry().record_file(&self.id, &file.attachment()?, &caller.options)?
            }
            _ => return Err(invalid_request("give either `unit` and `value`, or `file`").into()),
        })
    }
}

/// End an experiment.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Stop {
    /// The experiment's ID.
    id: String,
    /// Whether to promote the winner to production. If there is no winner, the experiment keeps running.
    #[serde(default)]
    promote: bool,
    /// A message for the audit log.
    message: Option<String>,
    /// The reason for overriding the release gate, to move production without a passing eval run.
    #[serde(rename = "override")]
    override_reason: Option<String>,
}

impl Arguments for Stop {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> JsonResult {
        encode(&evaluator.registry().stop_experiment(
            &self.id,
            self.promote,
            &caller.note(self.message, self.override_reason),
        )?)
    }
}

fn about<'a>(
    call: Option<&'a str>,
    unit: Option<&'a str>,
) -> Result<FeedbackTarget<'a>, Diagnostic> {
    call.map(FeedbackTarget::Call)
        .xor(unit.map(FeedbackTarget::Unit))
        .ok_or_else(|| invalid_request("give either `call` or `unit`"))
}

/// Record a rating or a measurement for a call or a unit. It counts in the experiment that they belong to.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GiveFeedback {
    /// The ID of the call that the feedback is about.
    call: Option<String>,
    /// The unit that the feedback is about. Give either this or `call`.
    unit: Option<Unit>,
    /// The metric's value.
    value: Measure,
    /// The metric's name. Default: the experiment's metric, or else `score`.
    metric: Option<String>,
    /// An idempotency key: sending it again changes nothing.
    key: Option<String>,
}

impl Arguments for GiveFeedback {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> JsonResult {
        let Self { call, unit, value: Measure(value), metric, key } = self;
        encode(
            &evaluator.registry().feedback(
                about(call.as_deref(), unit.as_deref())?,
                &Feedback { value, metric, key },
            )?,
        )
    }
}

/// List the feedback on a call or a unit, oldest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadFeedback {
    /// The ID of the call that the feedback is about.
    call: Option<String>,
    /// The unit that the feedback is about. Give either this or `call`.
    unit: Option<String>,
}

impl Arguments for ReadFeedback {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> JsonResult {
        let subject = about(self.call.as_deref(), self.unit.as_deref())?;
        encode(&json!({"feedback": evaluator.registry().feedback_on(subject)?}))
    }
}

/// List the recorded calls, newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Calls {
    /// Lists only calls to the prompt with this name.
    prompt: Option<String>,
    /// Lists only calls for this unit.
    unit: Option<String>,
    /// The maximum number of items on the page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The `next` cursor from the previous page.
    after: Option<String>,
}

impl Arguments for Calls {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> JsonResult {
        let name = self.prompt.as_deref();
        let unit = self.unit.as_deref();
        let before = self.after.as_deref();
        let limit = page_size(self.limit)?;
        encode_page(
            "calls",
            &evaluator.registry().calls_page(CallFilter { name, unit, before, limit })?,
        )
    }
}

/// Show a recorded call with its manifest and feedback.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Call {
    /// The call's ID.
    id: String,
}

impl Arguments for Call {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> JsonResult {
        encode(&evaluator.registry().call(&self.id)?)
    }
}
