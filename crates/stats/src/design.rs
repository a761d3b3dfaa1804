//! The design of an experiment, which is fixed before it starts, and the state of its arms.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Moments;

/// How an experiment assigns units and analyzes its results.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Design {
    /// How new units are assigned to arms.
    pub policy: Allocation,
    /// Whether higher or lower values of the metric are better.
    pub direction: Direction,
    /// The minimum and maximum values of the metric.
    pub range: (f64, f64),
    /// The probability of declaring a false winner, across all arms and however often the results
    /// are checked.
    pub alpha: f64,
    /// The number of observations that each arm needs before a winner can be declared.
    pub min_units: u64,
    /// The combined sample size of two arms at which the always-valid confidence interval is
    /// tightest.
    pub tuning: u64,
    /// The planned sample size per arm. If set, a single z-test at that size replaces the
    /// always-valid confidence interval.
    pub horizon: Option<u64>,
}

impl Default for Design {
    fn default() -> Self {
        Self {
            policy: Allocation::Split,
            direction: Direction::Higher,
            range: (0.0, 1.0),
            alpha: 0.05,
            min_units: 100,
            tuning: 5000,
            horizon: None,
        }
    }
}

impl Design {
    /// Scales `value` to a reward between 0 (the worst) and 1 (the best).
    pub(crate) fn reward(&self, value: f64) -> f64 {
        let fraction = ((value - self.range.0) / (self.range.1 - self.range.0)).clamp(0.0, 1.0);
        if self.direction == Direction::Higher { fraction } else { 1.0 - fraction }
    }
}

/// How new units are assigned to arms.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Allocation {
    /// A fixed split, based on the hash of the unit's ID and the arms' weights.
    Split,
    /// A Thompson sampling bandit, which draws from each arm's posterior distribution.
    #[serde(alias = "bandit")]
    Thompson,
    /// A UCB1 bandit, which adds an exploration bonus to each arm's mean.
    Ucb1,
}

/// Whether higher or lower values of a metric are better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// Higher is better, as for a rating.
    Higher,
    /// Lower is better, as for latency.
    Lower,
}

/// The current state of one arm.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Arm {
    /// The arm's weight in a fixed split, relative to the other arms.
    pub weight: f64,
    /// The number of units assigned to the arm.
    pub assigned: u64,
    /// Statistics of the arm's observations. Each unit that has feedback is one observation.
    pub moments: Moments,
}
