//! All that is fixed before an experiment starts.

use std::collections::BTreeSet;

use cuecard_core::{Code, Diagnostic, Error};
use cuecard_runtime::Name;
use cuecard_stats::{Allocation, Design};
use serde::{Deserialize, Serialize};

/// The metric of an experiment, and of feedback, that names none.
pub(crate) const METRIC: &str = "score";

/// With more, the correction for their number leaves no test any power.
const MOST_ARMS: usize = 50;

/// Any measure of a call is below this, and its square is far from overflowing.
const LARGEST_VALUE: f64 = 1e15;

/// The share of traffic that one of the 10,000 buckets is.
const SMALLEST_SHARE: f64 = 1e-4;

/// The plan of an experiment. It takes the traffic of its first arm's prompt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Experiment {
    /// Its id, which also salts the assignment.
    pub id: String,
    /// Two or more. The first is the control, which the others are set against.
    pub arms: Vec<ArmPlan>,
    /// The name of what is measured.
    pub metric: String,
    /// How a unit's feedback becomes its one observation.
    pub combine: Combine,
    /// How units are assigned, and how the results are judged.
    pub design: Design,
}

/// One arm of an [`Experiment`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ArmPlan {
    /// Its name.
    pub name: String,
    /// Any REF.
    pub prompt: String,
    /// Its share of a split, against the others' weights.
    pub weight: f64,
}

/// How a unit's feedback becomes its one observation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Combine {
    /// Its mean.
    #[default]
    Mean,
    /// What came last.
    Last,
    /// The greatest, as for whether the unit ever bought.
    Max,
}

impl Combine {
    /// What `so_far` becomes with the feedback `value`, which is the unit's `count`th.
    pub(super) fn apply(self, so_far: f64, value: f64, count: i64) -> f64 {
        match self {
            _ if count == 1 => value,
            Self::Mean => so_far + (value - so_far) / count as f64,
            Self::Last => value,
            Self::Max => so_far.max(value),
        }
    }
}

impl Experiment {
    /// An even split between `arms`, each a name and a REF, on a `score` from 0 to 1 that is better higher.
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
            metric: METRIC.to_owned(),
            combine: Combine::default(),
            design: Design::default(),
        }
    }

    /// Sets the weights of arms by their names. Every arm needs one, since 10 beside a default of 1 is not
    /// the tenth that was meant.
    pub fn weigh(&mut self, weights: &[(impl AsRef<str>, f64)]) -> Result<(), Error> {
        let names = || self.arms.iter().map(|arm| arm.name.as_str());
        if let Some(stray) = weights
            .iter()
            .map(|(name, _)| name.as_ref())
            .find(|&name| names().all(|own| own != name))
        {
            Err(invalid(format!("there is a weight for `{stray}`, which is no arm"))
                .suggest(stray, names()))?;
        }
        for arm in self.arms.iter_mut().filter(|_| !weights.is_empty()) {
            let own = weights.iter().rfind(|(name, _)| name.as_ref() == arm.name);
            arm.weight = own
                .ok_or_else(|| invalid(format!("`{}` has no weight, and others have", arm.name)))?
                .1;
        }
        Ok(())
    }

    pub fn check(&self) -> Result<(), Error> {
        let Design { policy, range: (low, high), alpha, min_units, tuning, horizon, .. } =
            self.design;
        let weights = || self.arms.iter().map(|arm| arm.weight);
        let (total, is_split) = (weights().sum::<f64>(), policy == Allocation::Split);
        let names: BTreeSet<_> = self.arms.iter().map(|arm| &arm.name).collect();
        let rules = [
            (
                (2..=MOST_ARMS).contains(&self.arms.len()),
                format!("an experiment has from 2 to {MOST_ARMS} arms"),
            ),
            (names.len() == self.arms.len(), "two arms have one name".to_owned()),
            (
                weights().all(|weight| weight > 0.0 && weight / total >= SMALLEST_SHARE),
                "each weight is above 0, and at least a ten-thousandth of their sum".to_owned(),
            ),
            (
                is_split || weights().all(|weight| weight == self.arms[0].weight),
                "a bandit chooses its own shares, and takes no weights".to_owned(),
            ),
            (
                low < high && low.abs().max(high.abs()) <= LARGEST_VALUE,
                format!(
                    "the range runs from a lower number to a higher, within ±{LARGEST_VALUE:e}"
                ),
            ),
            (alpha > 0.0 && alpha < 0.5, "alpha is above 0 and below 0.5".to_owned()),
            (
                min_units.min(tuning).min(horizon.unwrap_or(2)) >= 2,
                "a number of units is at least 2".to_owned(),
            ),
            (
                is_split || horizon.is_none(),
                "a fixed horizon is for a split, and not for a bandit".to_owned(),
            ),
        ];
        let named = [super::ID.check_new(&self.id), Name::Plain("metric").check_new(&self.metric)];
        let arms = self.arms.iter().map(|arm| Name::Plain("name of an arm").check_new(&arm.name));
        let broken =
            rules.into_iter().filter(|(holds, _)| !holds).map(|(_, rule)| Err(invalid(rule)));
        Error::gather(named.into_iter().chain(arms).chain(broken)).map(drop)
    }
}

fn invalid(message: String) -> Diagnostic {
    Diagnostic::error(Code::InvalidExperiment, message)
}
