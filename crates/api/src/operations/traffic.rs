//! Experiments, feedback and recorded calls.

use cuecard_core::Diagnostic;
use cuecard_evaluator::Evaluator;
use cuecard_registry::{About, CallFilter, Combine, Experiment, Feedback, Observation};
use cuecard_stats::{Allocation, Design, Direction};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::calling::File;
use super::scalars::Measure;
use super::{Arguments, Caller, Done, Unit, done, invalid, page, page_size, paging, stored_page};

/// List the experiments with their results, the newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Experiments {
    /// The most on this page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The `next` of the page before.
    after: Option<String>,
}

impl Arguments for Experiments {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> Done {
        page(
            "experiments",
            &evaluator.registry().experiments_page(paging(self.limit, self.after.as_deref())?)?,
        )
    }
}

/// Start an experiment on the traffic of its first arm's prompt.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CreateExperiment {
    /// Its id, which is used once.
    id: String,
    /// Each arm's REF by its name, the control first.
    arms: IndexMap<String, String>,
    /// Each arm's share of a split. Default: equal.
    #[serde(default)]
    weights: IndexMap<String, f64>,
    /// How a new unit gets its arm. Default: `split`.
    #[schemars(with = "Option<String>", extend("enum" = ["split", "thompson", "ucb1"]))]
    policy: Option<Allocation>,
    /// The name of what is measured. Default: `score`.
    metric: Option<String>,
    /// Which way it is better. Default: `higher`.
    #[schemars(with = "Option<String>", extend("enum" = ["higher", "lower"]))]
    direction: Option<Direction>,
    /// Its least and greatest value. Default: 0 and 1.
    range: Option<(f64, f64)>,
    /// How a unit's feedback becomes one observation. Default: `mean`.
    #[schemars(with = "Option<String>", extend("enum" = ["mean", "last", "max"]))]
    combine: Option<Combine>,
    /// The chance of naming a false winner. Default: 0.05.
    alpha: Option<f64>,
    /// The observations that each arm needs before there can be a winner. Default: 100.
    min_units: Option<u32>,
    /// The units in two arms together at which the interval is tightest. Default: 5,000.
    tuning: Option<u32>,
    /// Judge once, by a z-test, when each arm has so many observations.
    horizon: Option<u32>,
    /// The reason, for the log.
    message: Option<String>,
    /// Why an arm that has failed the gate gets traffic.
    #[serde(rename = "override")]
    overriding: Option<String>,
}

impl Arguments for CreateExperiment {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        let mut plan = Experiment::new(self.id, self.arms);
        plan.weigh(&Vec::from_iter(self.weights))?;
        let usual = plan.design;
        (plan.metric, plan.combine) =
            (self.metric.unwrap_or(plan.metric), self.combine.unwrap_or(plan.combine));
        plan.design = Design {
            policy: self.policy.unwrap_or(usual.policy),
            direction: self.direction.unwrap_or(usual.direction),
            range: self.range.unwrap_or(usual.range),
            alpha: self.alpha.unwrap_or(usual.alpha),
            min_units: self.min_units.map_or(usual.min_units, u64::from),
            tuning: self.tuning.map_or(usual.tuning, u64::from),
            horizon: self.horizon.map(u64::from),
        };
        done(
            &evaluator
                .registry()
                .start_experiment(plan, &caller.note(self.message, self.overriding))?,
        )
    }
}

/// Show an experiment's means, their difference with its interval, and the verdict.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Report {
    /// The experiment's id.
    id: String,
}

impl Arguments for Report {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> Done {
        done(&evaluator.registry().report(&self.id)?)
    }
}

/// Give a unit its arm, which never changes.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Assign {
    /// The experiment's id.
    id: String,
    /// The user, session or account.
    unit: Unit,
}

impl Arguments for Assign {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> Done {
        done(&evaluator.registry().assign(&self.id, &self.unit)?)
    }
}

/// Record feedback on one unit of an experiment, or a file of it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Record {
    /// The experiment's id.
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
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        done(&match (self.unit, self.value, self.key, self.file) {
            (Some(unit), Some(Measure(value)), key, None) => evaluator
                .registry()
                .record(&self.id, &[Observation { unit: unit.to_string(), value, key }])?,
            (None, None, None, Some(file)) => {
                evaluator.registry().record_file(&self.id, &file.attachment()?, &caller.options)?
            }
            _ => Err(invalid("give either `unit` and `value`, or `file`"))?,
        })
    }
}

/// End an experiment.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Stop {
    /// The experiment's id.
    id: String,
    /// Whether production is pointed at the winner. Without one, nothing is stopped.
    #[serde(default)]
    promote: bool,
    /// The reason, for the log.
    message: Option<String>,
    /// Why production is moved without the pass that its suite asks for.
    #[serde(rename = "override")]
    overriding: Option<String>,
}

impl Arguments for Stop {
    fn perform(self, evaluator: &Evaluator, caller: &Caller) -> Done {
        done(&evaluator.registry().stop_experiment(
            &self.id,
            self.promote,
            &caller.note(self.message, self.overriding),
        )?)
    }
}

fn about<'a>(call: Option<&'a str>, unit: Option<&'a str>) -> Result<About<'a>, Diagnostic> {
    call.map(About::Call)
        .xor(unit.map(About::Unit))
        .ok_or_else(|| invalid("give either `call` or `unit`"))
}

/// Attach a rating or a measure to a call or a unit. It counts in the experiment that this is part of.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GiveFeedback {
    /// The id of the call that it is about.
    call: Option<String>,
    /// The unit that it is about, in place of a call.
    unit: Option<Unit>,
    /// The value.
    value: Measure,
    /// What it measures. Default: the experiment's metric, else `score`.
    metric: Option<String>,
    /// An idempotency key: sending it again changes nothing.
    key: Option<String>,
}

impl Arguments for GiveFeedback {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> Done {
        let Self { call, unit, value: Measure(value), metric, key } = self;
        done(
            &evaluator.registry().feedback(
                about(call.as_deref(), unit.as_deref())?,
                &Feedback { value, metric, key },
            )?,
        )
    }
}

/// List the feedback on a call or a unit, the oldest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadFeedback {
    /// The id of the call that it is about.
    call: Option<String>,
    /// The unit that it is about, in place of a call.
    unit: Option<String>,
}

impl Arguments for ReadFeedback {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> Done {
        done(
            &json!({"feedback": evaluator.registry().feedback_on(about(self.call.as_deref(), self.unit.as_deref())?)?}),
        )
    }
}

/// List the recorded calls, the newest first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Calls {
    /// Only those of the prompt of this name.
    prompt: Option<String>,
    /// Only those of this unit.
    unit: Option<String>,
    /// The most on this page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// The `next` of the page before.
    after: Option<String>,
}

impl Arguments for Calls {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> Done {
        let (name, unit, before, limit) = (
            self.prompt.as_deref(),
            self.unit.as_deref(),
            self.after.as_deref(),
            page_size(self.limit)?,
        );
        stored_page(
            "calls",
            &evaluator.registry().calls(CallFilter { name, unit, before, limit })?,
            limit,
            |call| &call.id,
        )
    }
}

/// Show a recorded call with its manifest and feedback.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Call {
    /// Its id.
    id: String,
}

impl Arguments for Call {
    fn perform(self, evaluator: &Evaluator, _: &Caller) -> Done {
        done(&evaluator.registry().call(&self.id)?)
    }
}
