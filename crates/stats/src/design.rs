//! What is fixed before an experiment starts, and the state of its arms.

use serde::{Deserialize, Serialize};

use crate::Moments;

/// How units are assigned, and how the results are judged.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Design {
    /// How a new unit gets its arm.
    pub policy: Allocation,
    /// Which way the metric is better.
    pub direction: Direction,
    /// The least and the greatest value of the metric.
    pub range: (f64, f64),
    /// The chance of naming a false winner, over all looks and arms.
    pub alpha: f64,
    /// The observations that each arm needs before there can be a winner.
    pub min_units: u64,
    /// The units in two arms together at which the always-valid interval is tightest.
    pub tuning: u64,
    /// The planned units in each arm, for one z-test at that point in place of the always-valid interval.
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
    /// `value` on a scale from 0, the worst, to 1.
    pub(crate) fn reward(&self, value: f64) -> f64 {
        let share = ((value - self.range.0) / (self.range.1 - self.range.0)).clamp(0.0, 1.0);
        if self.direction == Direction::Higher { share } else { 1.0 - share }
    }
}

/// How a new unit gets its arm.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Allocation {
    /// By its hash and the arms' weights.
    Split,
    /// By a draw from what is known of each arm.
    #[serde(alias = "bandit")]
    Thompson,
    /// By each arm's mean and a bonus for being little tried.
    Ucb1,
}

/// Which way a metric is better.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// As for a rating.
    Higher,
    /// As for a latency.
    Lower,
}

/// One arm as it stands.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Arm {
    /// Its share of a split, against the others' weights.
    pub weight: f64,
    /// The units that it was given.
    pub assigned: u64,
    /// The observations, one for each of those that has had feedback.
    pub moments: Moments,
}
