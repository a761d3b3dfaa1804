//! Assigns new units to arms. A bandit learns only from observed rewards, so a unit whose feedback
//! is late counts neither for nor against its arm.

use md5::{Digest as _, Md5};
use rand::SeedableRng as _;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Beta, Distribution as _};

use crate::{Allocation, Arm, Design};

const BUCKETS: u32 = 10_000;

/// The exploration constant under the square root in the standard UCB1 formula.
const EXPLORATION: f64 = 2.0;

fn hash(experiment: &str, unit: &str) -> u128 {
    let digest =
        Md5::new().chain_update(experiment).chain_update(":").chain_update(unit).finalize();
    u128::from_be_bytes(digest.into())
}

/// Returns the unit's hash bucket: the MD5 of `experiment:unit` as an integer, modulo 10,000.
pub fn bucket(experiment: &str, unit: &str) -> u32 {
    (hash(experiment, unit) % u128::from(BUCKETS)) as u32
}

/// Returns each arm's upper confidence bound, with rewards scaled from 0 to 1. The bound is
/// infinite for an arm with no observations.
pub fn ucb1_scores(design: &Design, arms: &[Arm]) -> Vec<f64> {
    let total: u64 = arms.iter().map(|arm| arm.moments.count).sum();
    let score = |arm: &Arm| match arm.moments.count {
        0 => f64::INFINITY,
        count => {
            design.reward(arm.moments.mean)
                + (EXPLORATION * (total as f64).ln() / count as f64).sqrt()
        }
    };
    arms.iter().map(score).collect()
}

/// Draws one sample from each arm's Beta posterior.
fn thompson_draws(design: &Design, arms: &[Arm], seed: u64) -> Vec<f64> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let draw = |arm: &Arm| {
        let count = arm.moments.count as f64;
        let reward = design.reward(arm.moments.mean);
        let posterior = Beta::new(1.0 + count * reward, 1.0 + count * (1.0 - reward));
        posterior.map_or(0.0, |posterior| posterior.sample(&mut rng))
    };
    arms.iter().map(draw).collect()
}

impl Design {
    /// Returns the index of the arm to assign a new `unit` to. `arms` must not be empty.
    ///
    /// A plain bandit stops trying a clearly worse arm before it has `min_units` observations, and
    /// then no winner can ever be declared. So when the bandit prefers an arm that has reached the
    /// minimum, an arm that has not still gets the units that a fixed split would give it. This
    /// limits forced exploration to the arm's share of a split, even if its feedback is late or
    /// never arrives.
    pub fn assign(&self, experiment: &str, unit: &str, arms: &[Arm]) -> usize {
        let split_arm = arm_for_bucket(bucket(experiment, unit), arms);
        let scores = match self.policy {
            Allocation::Split => return split_arm,
            Allocation::Ucb1 => ucb1_scores(self, arms),
            Allocation::Thompson => thompson_draws(self, arms, hash(experiment, unit) as u64),
        };
        // Ties go to the arm with the fewest units, so that untried arms alternate until feedback
        // arrives.
        let order = |&a: &usize, &b: &usize| {
            scores[b].total_cmp(&scores[a]).then(arms[a].assigned.cmp(&arms[b].assigned))
        };
        let preferred_arm = (0..arms.len()).min_by(order).unwrap_or(0);
        let has_minimum = |index: usize| arms[index].moments.count >= self.min_units;
        if has_minimum(preferred_arm) && !has_minimum(split_arm) {
            split_arm
        } else {
            preferred_arm
        }
    }
}

/// Divides the buckets among the arms in proportion to their weights, and returns the index of the
/// arm that gets `bucket`.
fn arm_for_bucket(bucket: u32, arms: &[Arm]) -> usize {
    let total_weight: f64 = arms.iter().map(|arm| arm.weight).sum();
    let mut cumulative_weight = 0.0;
    for (index, arm) in arms.iter().enumerate() {
        cumulative_weight += arm.weight;
        if f64::from(bucket) < (cumulative_weight / total_weight * f64::from(BUCKETS)).round() {
            return index;
        }
    }
    arms.len() - 1
}
