//! What the arms' results allow one to say.

use serde::Serialize;

use crate::interval::{self, Interval};
use crate::split::is_in_proportion;
use crate::{Allocation, Arm, Design, Moments};

/// With fewer observations in all, the best mean is mere chance.
const FEWEST_FOR_BEST: u64 = 10;

/// No experiment will ever have more units an arm.
const MOST_UNITS: f64 = 1e9;

/// The results of an experiment so far. Arms are known by their indexes.
#[derive(Debug, Clone, PartialEq)]
pub struct Analysis {
    /// What can be said.
    pub verdict: Conclusion,
    /// The arm that is shown to be better than every other.
    pub winner: Option<usize>,
    /// The arm with the best mean so far, which may be chance.
    pub best: Option<usize>,
    /// Each arm against the first, once both have two observations.
    pub comparisons: Vec<Option<Comparison>>,
    /// Whether the arms were given units as their weights say. A bandit has no such design.
    pub is_split_as_designed: Option<bool>,
    /// Whether the arms get feedback for like shares of their units.
    pub is_feedback_even: bool,
    /// About how many more observations, in all, a verdict needs if the means stay as they are.
    pub units_needed: Option<u64>,
}

/// What can be said of an experiment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    /// One arm is better than every other.
    Winner,
    /// An arm has fewer observations than the minimum, or than the horizon.
    TooFewUnits,
    /// The best arm cannot be told from another.
    NotYetKnown,
    /// The units were not split as designed, so no comparison can be trusted.
    SplitMismatch,
}

/// One arm against another.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Comparison {
    /// Its mean less the other's.
    pub difference: Interval,
    /// That as a share of the other's mean, if this is above 0.
    pub lift: Option<Interval>,
    /// The difference in standard errors.
    pub z: f64,
}

impl Design {
    /// The analysis of two `arms` or more, of which the first is the control.
    pub fn analyse(&self, arms: &[Arm]) -> Analysis {
        let observed = || (0..arms.len()).filter(|&index| arms[index].moments.count > 0);
        let reward = |index: usize| self.reward(arms[index].moments.mean);
        let total: u64 = arms.iter().map(|arm| arm.moments.count).sum();
        let best = observed()
            .min_by(|&a, &b| reward(b).total_cmp(&reward(a)))
            .filter(|_| total >= FEWEST_FOR_BEST);
        let is_split_as_designed = (self.policy == Allocation::Split)
            .then(|| is_in_proportion(arms.iter().map(|arm| (arm.assigned, arm.weight))));
        let moments: Vec<Moments> = arms.iter().map(|arm| arm.moments).collect();
        let verdict = match best {
            _ if is_split_as_designed == Some(false) => Conclusion::SplitMismatch,
            _ if !self.has_enough(&moments) => Conclusion::TooFewUnits,
            Some(best) if self.beats_all(best, &moments) => Conclusion::Winner,
            _ => Conclusion::NotYetKnown,
        };
        let against_first =
            |(index, arm)| self.compare(arm, &moments[0], arms.len()).filter(|_| index > 0);
        Analysis {
            verdict,
            winner: best.filter(|_| verdict == Conclusion::Winner),
            best,
            comparisons: moments.iter().enumerate().map(against_first).collect(),
            is_split_as_designed,
            // A bandit's newest units, whose feedback is yet to come, are mostly in one arm.
            is_feedback_even: self.policy != Allocation::Split
                || is_in_proportion(
                    arms.iter().map(|arm| (arm.moments.count, arm.assigned as f64)),
                ),
            units_needed: match verdict {
                Conclusion::Winner | Conclusion::SplitMismatch => None,
                _ => self.units_needed(best, &moments),
            },
        }
    }

    fn fewest(&self) -> u64 {
        self.horizon.unwrap_or(self.min_units)
    }

    /// Whether every arm has the observations that a verdict needs. A fixed horizon is judged at the
    /// first moment at which they have, and never again.
    pub fn has_enough(&self, arms: &[Moments]) -> bool {
        arms.iter().all(|arm| arm.count >= self.fewest())
    }

    fn beats_all(&self, best: usize, arms: &[Moments]) -> bool {
        let beats = |other: &Moments| {
            self.compare(&arms[best], other, arms.len())
                .is_some_and(|one| one.difference.excludes_zero())
        };
        arms.iter().enumerate().all(|(index, other)| index == best || beats(other))
    }

    /// `arm` against `other`, among so many `arms`. The error is shared out over all their pairs.
    fn compare(&self, arm: &Moments, other: &Moments, arms: usize) -> Option<Comparison> {
        if arm.count < 2 || other.count < 2 {
            return None;
        }
        let alpha = self.alpha / (arms * (arms - 1) / 2) as f64;
        let errors = match self.horizon {
            Some(_) => interval::fixed(alpha),
            None => {
                interval::always_valid((arm.count + other.count) as f64, alpha, self.tuning as f64)
            }
        };
        let difference = arm.mean - other.mean;
        // An arm whose values are all alike is taken to have had one that is as far off as the other arm.
        let is_flat = difference == 0.0 && arm.squares + other.squares == 0.0;
        let span = self.range.1 - self.range.0;
        let step = if is_flat { span } else { difference };
        let floored = |one: &Moments| one.error_variance().max((step / one.count as f64).powi(2));
        // A small arm that has not yet had a rare event shows no spread, so the arms' common spread is the
        // least that is assumed. For arms of one size the two are the same.
        let common = (arm.squares + other.squares) / (arm.count + other.count - 2) as f64;
        let [own, others] =
            [[arm, other].map(floored), [arm, other].map(|one| common / one.count as f64)]
                .into_iter()
                .max_by(|a, b| (a[0] + a[1]).total_cmp(&(b[0] + b[1])))?;
        let (error, ratio) = ((own + others).sqrt(), arm.mean / other.mean);
        // The delta method, since the other's mean is uncertain too.
        let lift = || {
            Interval::around(
                ratio - 1.0,
                errors * (own + ratio * ratio * others).sqrt() / other.mean,
            )
        };
        Some(Comparison {
            difference: Interval::around(difference, errors * error).within(-span, span),
            lift: (other.mean > 0.0)
                .then(|| lift().within(if self.range.0 < 0.0 { f64::MIN } else { -1.0 }, f64::MAX)),
            z: difference / error,
        })
    }

    fn units_needed(&self, best: Option<usize>, arms: &[Moments]) -> Option<u64> {
        let lacking: u64 = arms.iter().map(|arm| self.fewest().saturating_sub(arm.count)).sum();
        let best = best.filter(|&best| {
            self.horizon.is_none()
                && arms.iter().all(|arm| arm.count >= FEWEST_FOR_BEST)
                && !self.beats_all(best, arms)
        });
        let Some(best) = best else { return (lacking > 0).then_some(lacking) };
        // The smallest arm grows in steps of a twentieth, and the others in proportion.
        let smallest = arms.iter().map(|arm| arm.count).min()? as f64;
        let growths = std::iter::successors(Some(1.0), |growth| Some(growth * 1.05));
        growths.take_while(|growth| smallest * growth < MOST_UNITS).find_map(|growth| {
            let grow = |arm: &Moments| Moments {
                count: (arm.count as f64 * growth) as u64,
                squares: arm.squares * growth,
                ..*arm
            };
            let grown: Vec<Moments> = arms.iter().map(grow).collect();
            let more = grown.iter().zip(arms).map(|(after, before)| after.count - before.count);
            (self.has_enough(&grown) && self.beats_all(best, &grown)).then(|| more.sum())
        })
    }
}
