//! Analyzes the results of an A/B test.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::interval::{self, Interval};
use crate::sample_ratio::is_in_proportion;
use crate::{Allocation, Arm, Design, Moments};

/// The number of observations needed to report a best arm. With fewer, the ranking is noise.
const MIN_OBSERVATIONS_FOR_BEST: u64 = 10;

/// The sample size per arm at which the search for the required sample size gives up.
const MAX_UNITS_PER_ARM: f64 = 1e9;

/// The results of an experiment so far. Arms are identified by index.
#[derive(Debug, Clone, PartialEq)]
pub struct Analysis {
    /// The conclusion that the data supports.
    pub verdict: Conclusion,
    /// The arm that is significantly better than every other, if there is one.
    pub winner: Option<usize>,
    /// The arm with the best mean so far. Its lead may not be significant.
    pub best: Option<usize>,
    /// Each arm compared with the control, once both have two observations. The control's entry is
    /// `None`.
    pub comparisons: Vec<Option<Comparison>>,
    /// Whether the assignment counts match the weights. This is `None` for a bandit, which has no
    /// fixed weights.
    pub is_split_as_designed: Option<bool>,
    /// Whether each arm has feedback for a similar fraction of its units.
    pub is_feedback_even: bool,
    /// An estimate of how many more observations, across all arms, are needed to find a winner if
    /// the means stay the same.
    pub units_needed: Option<u64>,
}

/// The conclusion of an experiment so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    /// One arm is significantly better than every other.
    Winner,
    /// An arm has fewer observations than `min_units`, or than the fixed horizon if there is one.
    TooFewUnits,
    /// The best arm is not yet significantly better than every other.
    NotYetKnown,
    /// There is a sample ratio mismatch: the assignment counts do not match the weights, so no
    /// comparison can be trusted.
    SplitMismatch,
}

/// A comparison of one arm with a reference arm.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    /// The arm's mean minus the reference arm's mean.
    pub difference: Interval,
    /// The difference relative to the reference arm's mean, if that mean is positive.
    pub lift: Option<Interval>,
    /// The z-score: the difference divided by its standard error.
    pub z: f64,
}

impl Design {
    /// Analyzes two or more `arms`. The first arm is the control.
    pub fn analyse(&self, arms: &[Arm]) -> Analysis {
        let moments: Vec<Moments> = arms.iter().map(|arm| arm.moments).collect();
        let best = self.best_arm(&moments);
        let is_fixed_split = self.policy == Allocation::Split;
        let is_split_as_designed = is_fixed_split
            .then(|| is_in_proportion(arms.iter().map(|arm| (arm.assigned, arm.weight))));
        // Skip this check for a bandit, whose newest units are mostly in one arm and have no
        // feedback yet.
        let is_feedback_even = !is_fixed_split
            || is_in_proportion(arms.iter().map(|arm| (arm.moments.count, arm.assigned as f64)));
        let verdict = if is_split_as_designed == Some(false) {
            Conclusion::SplitMismatch
        } else if !self.has_enough(&moments) {
            Conclusion::TooFewUnits
        } else if best.is_some_and(|best| self.beats_all(best, &moments)) {
            Conclusion::Winner
        } else {
            Conclusion::NotYetKnown
        };
        let compare_with_control = |(index, arm)| {
            if index == 0 { None } else { self.compare(arm, &moments[0], arms.len()) }
        };
        Analysis {
            verdict,
            winner: if verdict == Conclusion::Winner { best } else { None },
            best,
            comparisons: moments.iter().enumerate().map(compare_with_control).collect(),
            is_split_as_designed,
            is_feedback_even,
            units_needed: match verdict {
                Conclusion::Winner | Conclusion::SplitMismatch => None,
                _ => self.units_needed(best, &moments),
            },
        }
    }

    /// Returns the index of the arm with the best mean. Ties go to the earliest arm.
    fn best_arm(&self, arms: &[Moments]) -> Option<usize> {
        let total: u64 = arms.iter().map(|arm| arm.count).sum();
        if total < MIN_OBSERVATIONS_FOR_BEST {
            return None;
        }
        let reward = |index: usize| self.reward(arms[index].mean);
        (0..arms.len())
            .filter(|&index| arms[index].count > 0)
            .min_by(|&a, &b| reward(b).total_cmp(&reward(a)))
    }

    fn required_observations(&self) -> u64 {
        self.horizon.unwrap_or(self.min_units)
    }

    /// Whether every arm has enough observations for a conclusion. A fixed-horizon test is
    /// evaluated only once, when this first becomes true.
    pub fn has_enough(&self, arms: &[Moments]) -> bool {
        arms.iter().all(|arm| arm.count >= self.required_observations())
    }

    fn beats_all(&self, best: usize, arms: &[Moments]) -> bool {
        let beats = |other: &Moments| {
            self.compare(&arms[best], other, arms.len())
                .is_some_and(|comparison| comparison.difference.excludes_zero())
        };
        arms.iter().enumerate().all(|(index, other)| index == best || beats(other))
    }

    /// Compares `arm` with `other`. Alpha is divided among all pairs of the `arm_count` arms (the
    /// Bonferroni correction).
    fn compare(&self, arm: &Moments, other: &Moments, arm_count: usize) -> Option<Comparison> {
        if arm.count < 2 || other.count < 2 {
            return None;
        }
        let pair_count = arm_count * (arm_count - 1) / 2;
        let alpha = self.alpha / pair_count as f64;
        let critical_value = if self.horizon.is_some() {
            interval::fixed_critical_value(alpha)
        } else {
            let units = (arm.count + other.count) as f64;
            interval::sequential_critical_value(units, alpha, self.tuning as f64)
        };
        let difference = arm.mean - other.mean;
        let range_width = self.range.1 - self.range.0;
        let [arm_variance, other_variance] = variances_of_means(arm, other, range_width);
        let standard_error = (arm_variance + other_variance).sqrt();
        let lift = (other.mean > 0.0).then(|| {
            // Use the delta method, because the mean in the denominator is uncertain too.
            let ratio = arm.mean / other.mean;
            let deviation = (arm_variance + ratio * ratio * other_variance).sqrt();
            let min_lift = if self.range.0 < 0.0 { f64::MIN } else { -1.0 };
            Interval::around(ratio - 1.0, critical_value * deviation / other.mean)
                .clamp(min_lift, f64::MAX)
        });
        Some(Comparison {
            difference: Interval::around(difference, critical_value * standard_error)
                .clamp(-range_width, range_width),
            lift,
            z: difference / standard_error,
        })
    }

    fn units_needed(&self, best: Option<usize>, arms: &[Moments]) -> Option<u64> {
        if let Some(best) = best
            && self.horizon.is_none()
            && arms.iter().all(|arm| arm.count >= MIN_OBSERVATIONS_FOR_BEST)
            && !self.beats_all(best, arms)
        {
            return self.units_until_significant(best, arms);
        }
        let required = self.required_observations();
        let missing: u64 = arms.iter().map(|arm| required.saturating_sub(arm.count)).sum();
        (missing > 0).then_some(missing)
    }

    /// Scales up every arm in steps of 5%, keeping its mean and variance, until `best` wins. Returns
    /// the number of observations that were added.
    fn units_until_significant(&self, best: usize, arms: &[Moments]) -> Option<u64> {
        let smallest_count = arms.iter().map(|arm| arm.count).min()? as f64;
        let mut scale = 1.0;
        while smallest_count * scale < MAX_UNITS_PER_ARM {
            let scale_arm = |arm: &Moments| Moments {
                count: (arm.count as f64 * scale) as u64,
                squares: arm.squares * scale,
                ..*arm
            };
            let scaled: Vec<Moments> = arms.iter().map(scale_arm).collect();
            if self.has_enough(&scaled) && self.beats_all(best, &scaled) {
                let added =
                    scaled.iter().zip(arms).map(|(after, before)| after.count - before.count);
                return Some(added.sum());
            }
            scale *= 1.05;
        }
        None
    }
}

/// Estimates the variance of each arm's mean, conservatively enough for small samples.
fn variances_of_means(arm: &Moments, other: &Moments, range_width: f64) -> [f64; 2] {
    // An arm whose values are all equal has a sample variance of zero. Assume instead that one of
    // its values was as far away as the other arm's mean, or the whole range if that is equal too.
    let difference = arm.mean - other.mean;
    let all_values_equal = difference == 0.0 && arm.squares + other.squares == 0.0;
    let outlier_distance = if all_values_equal { range_width } else { difference };
    let unpooled = [arm, other].map(|moments| {
        moments.variance_of_mean().max((outlier_distance / moments.count as f64).powi(2))
    });

    // A small arm that has not yet seen a rare event underestimates its variance, so the pooled
    // variance is a lower bound. For arms of equal size, the two estimates have the same sum.
    let pooled_variance = (arm.squares + other.squares) / (arm.count + other.count - 2) as f64;
    let pooled = [arm, other].map(|moments| pooled_variance / moments.count as f64);
    std::cmp::max_by(unpooled, pooled, |a, b| (a[0] + a[1]).total_cmp(&(b[0] + b[1])))
}
