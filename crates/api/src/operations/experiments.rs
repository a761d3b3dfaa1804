//! Operations on experiments (A/B tests).
//!
//! An arm is one variant of a test. A unit is the user, session or account that is assigned to an arm.

use cuecard_evaluator::Evaluator;
use cuecard_registry::{
    Assignment, Combine, Experiment, Observation, ObservationCounts, Permission, Report,
    StoppedExperiment,
};
use cuecard_stats::{Allocation, Design, Direction};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::FileInput;
use super::list::{List, paging};
use crate::backend::{Caller, Operation, OperationResult};
use crate::error::invalid_request;
use crate::route::{Method, Route};
use crate::scalars::{MetricValue, Unit};

/// List the experiments with their results, newest first.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListExperiments {
    /// The maximum number of items on the page. Default: 100.
    #[schemars(range(min = 1, max = 1000))]
    pub limit: Option<u32>,
    /// The `next` cursor from the previous page.
    pub after: Option<String>,
}

impl Operation for ListExperiments {
    type Response = List<Report>;
    const NAME: &str = "experiments";
    const ROUTE: Option<Route> = Some(Route::new(Method::Get, "/v1/experiments", Permission::Read));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        let paging = paging(self.limit, self.after.as_deref())?;
        Ok(List(evaluator.registry().experiments_page(paging)?))
    }
}

/// Start an experiment (A/B test) on the traffic of its first arm's prompt.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateExperiment {
    /// The experiment's ID, which cannot be reused.
    pub id: String,
    /// A reference to each arm's prompt, keyed by the arm's name. The first arm is the control.
    #[serde(with = "pairs_as_map")]
    #[schemars(with = "IndexMap<String, String>")]
    pub arms: Vec<(String, String)>,
    /// Each arm's share of a split. Default: equal.
    #[serde(default)]
    pub weights: IndexMap<String, f64>,
    /// How a new unit is assigned to an arm. Default: `split`.
    #[schemars(with = "Option<String>", extend("enum" = ["split", "thompson", "ucb1"]))]
    pub policy: Option<Allocation>,
    /// The name of the metric. Default: `score`.
    pub metric: Option<String>,
    /// Whether higher or lower values are better. Default: `higher`.
    #[schemars(with = "Option<String>", extend("enum" = ["higher", "lower"]))]
    pub direction: Option<Direction>,
    /// The metric's minimum and maximum. Default: 0 and 1.
    pub range: Option<(f64, f64)>,
    /// How a unit's feedback becomes one observation. Default: `mean`.
    #[schemars(with = "Option<String>", extend("enum" = ["mean", "last", "max"]))]
    pub combine: Option<Combine>,
    /// The significance level: the probability of declaring a false winner. Default: 0.05.
    pub alpha: Option<f64>,
    /// The observations that each arm needs before there can be a winner. Default: 100.
    pub min_units: Option<u32>,
    /// The combined sample size of two arms at which the confidence interval is tightest. Default: 5,000.
    pub tuning: Option<u32>,
    /// A fixed sample size. The result is decided once, by a z-test, when each arm has this many observations.
    pub horizon: Option<u32>,
    /// A message for the audit log.
    pub message: Option<String>,
    /// The reason for overriding the release gate, to give traffic to an arm that has failed it.
    #[serde(rename = "override")]
    pub override_reason: Option<String>,
}

impl Operation for CreateExperiment {
    type Response = Report;
    const NAME: &str = "create_experiment";
    const ROUTE: Option<Route> =
        Some(Route::new(Method::Post, "/v1/experiments", Permission::Administer));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        let mut experiment = Experiment::new(self.id, self.arms);
        let weights: Vec<_> = self.weights.into_iter().collect();
        experiment.set_weights(&weights)?;
        let defaults = experiment.design;
        experiment.metric = self.metric.unwrap_or(experiment.metric);
        experiment.combine = self.combine.unwrap_or(experiment.combine);
        experiment.design = Design {
            policy: self.policy.unwrap_or(defaults.policy),
            direction: self.direction.unwrap_or(defaults.direction),
            range: self.range.unwrap_or(defaults.range),
            alpha: self.alpha.unwrap_or(defaults.alpha),
            min_units: self.min_units.map_or(defaults.min_units, u64::from),
            tuning: self.tuning.map_or(defaults.tuning, u64::from),
            horizon: self.horizon.map(u64::from),
        };
        let audit = caller.audit(self.message, self.override_reason);
        Ok(evaluator.registry().start_experiment(experiment, &audit)?)
    }
}

/// Represents pairs as a JSON object. Unlike a map, pairs keep a repeated name, so that validation can report it.
mod pairs_as_map {
    use indexmap::IndexMap;
    use serde::{Deserialize as _, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(
        pairs: &[(String, String)],
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Vec<(String, String)>, D::Error> {
        Ok(IndexMap::<String, String>::deserialize(deserializer)?.into_iter().collect())
    }
}

/// Show an experiment's means, their difference with its interval, and the verdict.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GetReport {
    /// The experiment's ID.
    pub id: String,
}

impl Operation for GetReport {
    type Response = Report;
    const NAME: &str = "report";
    const ROUTE: Option<Route> =
        Some(Route::new(Method::Get, "/v1/experiments/{id}", Permission::Read));

    fn execute(self, evaluator: &Evaluator, _: &Caller) -> OperationResult<Self> {
        Ok(evaluator.registry().report(&self.id)?)
    }
}

/// Assign a unit to an arm. The assignment is permanent.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Assign {
    /// The experiment's ID.
    pub id: String,
    /// The user, session or account.
    pub unit: Unit,
}

impl Operation for Assign {
    type Response = Assignment;
    const NAME: &str = "assign";
    const ROUTE: Option<Route> =
        Some(Route::new(Method::Post, "/v1/experiments/{id}/assign", Permission::Call));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        check_prompt(evaluator, &self.id, caller)?;
        Ok(evaluator.registry().assign(&self.id, &self.unit)?)
    }
}

/// Fails if the caller's key is limited to other prompts than that of the experiment `id`.
fn check_prompt(evaluator: &Evaluator, id: &str, caller: &Caller) -> cuecard_runtime::Result<()> {
    if caller.key.as_ref().is_some_and(|key| !key.limits.prompts.is_empty()) {
        let prompt = evaluator.registry().report(id)?.prompt;
        caller.options.check_access(|access| access.check_prompt(Some(&prompt)))?;
    }
    Ok(())
}

/// Record feedback in an experiment, for one unit or from a file.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Record {
    /// The experiment's ID.
    pub id: String,
    /// The unit.
    pub unit: Option<Unit>,
    /// The metric's value.
    pub value: Option<MetricValue>,
    /// An idempotency key: sending it again changes nothing.
    pub key: Option<String>,
    /// A file: `{"name": …, "text": …}` or `{"name": …, "base64": …}`, with any of `media_type`, `encoding`,
    /// `separator`, `header_line` and `include_hidden`.
    pub file: Option<FileInput>,
}

impl Operation for Record {
    type Response = ObservationCounts;
    const NAME: &str = "record";
    const ROUTE: Option<Route> =
        Some(Route::new(Method::Post, "/v1/experiments/{id}/record", Permission::Call));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        check_prompt(evaluator, &self.id, caller)?;
        let registry = evaluator.registry();
        match (self.unit, self.value, self.key, self.file) {
            (Some(unit), Some(MetricValue(value)), key, None) => {
                let observation = Observation { unit: unit.to_string(), value, key };
                Ok(registry.record(&self.id, &[observation])?)
            }
            (None, None, None, Some(file)) => {
                Ok(registry.record_file(&self.id, &file.attachment()?, &caller.options)?)
            }
            _ => Err(invalid_request("give either `unit` and `value`, or `file`").into()),
        }
    }
}

/// End an experiment.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    /// The experiment's ID.
    pub id: String,
    /// Whether to promote the winner to production. If there is no winner, the experiment keeps running.
    #[serde(default)]
    pub promote: bool,
    /// A message for the audit log.
    pub message: Option<String>,
    /// The reason for overriding the release gate, to move production without a passing eval run.
    #[serde(rename = "override")]
    pub override_reason: Option<String>,
}

impl Operation for Stop {
    type Response = StoppedExperiment;
    const NAME: &str = "stop";
    const ROUTE: Option<Route> =
        Some(Route::new(Method::Post, "/v1/experiments/{id}/stop", Permission::Administer));

    fn execute(self, evaluator: &Evaluator, caller: &Caller) -> OperationResult<Self> {
        let audit = caller.audit(self.message, self.override_reason);
        Ok(evaluator.registry().stop_experiment(&self.id, self.promote, &audit)?)
    }
}
