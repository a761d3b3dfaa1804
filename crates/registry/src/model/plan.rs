//! The plan of an experiment: everything that is fixed before it starts.

use std::collections::BTreeSet;

use cuecard_core::{Code, Diagnostic, Error};
use cuecard_runtime::Name;
use cuecard_stats::{Allocation, Design};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(super) const EXPERIMENT_ID: Name = Name::Plain("id of an experiment");

/// The metric used when an experiment or a piece of feedback does not name one.
pub(crate) const DEFAULT_METRIC: &str = "score";

/// With more arms, the multiple-comparison correction leaves the tests with no statistical power.
const MAX_ARMS: usize = 50;

/// The largest allowed metric value. It exceeds any real measurement, and its square is far from overflowing.
const LARGEST_VALUE: f64 = 1e15;

/// The share of traffic in one of the 10,000 assignment buckets.
const SMALLEST_SHARE: f64 = 1e-4;

/// The plan of an experiment (A/B test). The experiment receives the traffic of its first arm's prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Experiment {
    /// The experiment's ID, which also salts the hash that assigns units.
    pub id: String,
    /// Two or more variants. The first is the control, which the others are compared with.
    pub arms: Vec<ArmPlan>,
    /// The name of the metric.
    pub metric: String,
    /// How a unit's feedback is combined into one observation.
    pub combine: Combine,
    /// How units are assigned, and how the results are analyzed.
    pub design: Design,
}

/// One arm (variant) of an [`Experiment`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ArmPlan {
    /// The arm's name.
    pub name: String,
    /// A reference to the arm's prompt, or the path of a prompt file.
    pub prompt: String,
    /// The arm's share of traffic in a fixed split, relative to the other weights.
    pub weight: f64,
}

/// How a unit's feedback is combined into one observation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Combine {
    /// Uses the mean of the values.
    #[default]
    Mean,
    /// Uses the most recent value.
    Last,
    /// Uses the largest value, for example to measure whether a user ever made a purchase.
    Max,
}

impl Combine {
    /// Combines the unit's observation `so_far` with a new `value`. `count` includes the new value.
    pub(crate) fn apply(self, so_far: f64, value: f64, count: i64) -> f64 {
        match self {
            _ if count == 1 => value,
            Self::Mean => so_far + (value - so_far) / count as f64,
            Self::Last => value,
            Self::Max => so_far.max(value),
        }
    }
}

impl Experiment {
    /// Creates an even split between `arms`, each a name and a prompt reference. The metric is `score`, from 0
    /// to 1, and higher is better.
    pub fn new(
        id: impl Into<String>,
        arms: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Self {
        let arms = arms.into_iter().map(|(name, prompt)| ArmPlan {
            name: name.into(),
            prompt: prompt.into(),
            weight: 1.0,
        });
        Self {
            id: id.into(),
            arms: arms.collect(),
            metric: DEFAULT_METRIC.to_owned(),
            combine: Combine::default(),
            design: Design::default(),
        }
    }

    /// Sets the arms' weights by name. If any weight is given, every arm needs one: a weight of 10 that is meant
    /// as 10% would otherwise dominate a default weight of 1.
    pub fn set_weights(&mut self, weights: &[(impl AsRef<str>, f64)]) -> Result<(), Error> {
        if weights.is_empty() {
            return Ok(());
        }
        let arm_names = || self.arms.iter().map(|arm| arm.name.as_str());
        for (name, _) in weights {
            let name = name.as_ref();
            if !arm_names().any(|arm_name| arm_name == name) {
                let message = format!("there is a weight for `{name}`, which is not an arm");
                return Err(invalid(message).suggest(name, arm_names()).into());
            }
        }
        for arm in &mut self.arms {
            let Some((_, weight)) = weights.iter().rfind(|(name, _)| name.as_ref() == arm.name)
            else {
                return Err(
                    invalid(format!("`{}` has no weight, but other arms do", arm.name)).into()
                );
            };
            arm.weight = *weight;
        }
        Ok(())
    }

    /// Validates the plan, and reports all violations at once.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let Design { policy, range: (low, high), alpha, min_units, tuning, horizon, .. } =
            self.design;
        let weights = || self.arms.iter().map(|arm| arm.weight);
        let total = weights().sum::<f64>();
        let is_split = policy == Allocation::Split;
        let names: BTreeSet<_> = self.arms.iter().map(|arm| &arm.name).collect();
        let rules = [
            (
                (2..=MAX_ARMS).contains(&self.arms.len()),
                format!("an experiment must have from 2 to {MAX_ARMS} arms"),
            ),
            (names.len() == self.arms.len(), "two arms have the same name".to_owned()),
            (
                weights().all(|weight| weight > 0.0 && weight / total >= SMALLEST_SHARE),
                "each weight must be above 0, and at least a ten-thousandth of their sum"
                    .to_owned(),
            ),
            (
                is_split || weights().all(|weight| weight == self.arms[0].weight),
                "a bandit chooses the traffic split itself, and takes no weights".to_owned(),
            ),
            (
                low < high && low.abs().max(high.abs()) <= LARGEST_VALUE,
                format!(
                    "the range must run from a lower number to a higher one, within ±{LARGEST_VALUE:e}"
                ),
            ),
            (alpha > 0.0 && alpha < 0.5, "alpha must be above 0 and below 0.5".to_owned()),
            (
                min_units.min(tuning).min(horizon.unwrap_or(2)) >= 2,
                "a number of units must be at least 2".to_owned(),
            ),
            (
                is_split || horizon.is_none(),
                "a fixed horizon is for a split, and not for a bandit".to_owned(),
            ),
        ];
        let name_checks =
            [EXPERIMENT_ID.check_new(&self.id), Name::Plain("metric").check_new(&self.metric)];
        let arm_checks =
            self.arms.iter().map(|arm| Name::Plain("name of an arm").check_new(&arm.name));
        let violations =
            rules.into_iter().filter(|(holds, _)| !holds).map(|(_, rule)| Err(invalid(rule)));
        Error::gather(name_checks.into_iter().chain(arm_checks).chain(violations))?;
        Ok(())
    }
}

fn invalid(message: String) -> Diagnostic {
    Diagnostic::error(Code::InvalidExperiment, message)
}
