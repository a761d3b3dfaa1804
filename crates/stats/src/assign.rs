//! Gives a new unit its arm. A bandit learns from observed rewards only, so a unit whose feedback is late
//! counts neither for nor against its arm.

use md5::{Digest as _, Md5};
use rand::SeedableRng as _;
use rand::rngs::Xoshiro256PlusPlus;
use rand_distr::{Beta, Distribution as _};

use crate::{Allocation, Arm, Design};

const BUCKETS: u32 = 10_000;

/// UCB1's own constant, under the root.
const EXPLORATION: f64 = 2.0;

fn hash(experiment: &str, unit: &str) -> u128 {
    let digest =
        Md5::new().chain_update(experiment).chain_update(":").chain_update(unit).finalize();
    u128::from_be_bytes(digest.into())
}

/// The MD5 of `experiment:unit` as an integer, modulo 10,000.
pub fn bucket(experiment: &str, unit: &str) -> u32 {
    (hash(experiment, unit) % u128::from(BUCKETS)) as u32
}

/// Each arm's upper bound on a scale from 0 to 1; infinite for one with no observation.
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

/// One draw from each arm's Beta posterior.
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
    /// The index of the arm for a `unit` that has none yet. There must be an arm.
    ///
    /// Left alone, a bandit stops trying a clearly worse arm before that has `min_units` observations, and
    /// then no winner can ever be named. So when the bandit prefers an arm that has its minimum, an arm that
    /// lacks it keeps the units that a split would give it. This bounds the forced exploration by the arm's
    /// share of a split, even if its feedback is late or never comes.
    pub fn assign(&self, experiment: &str, unit: &str, arms: &[Arm]) -> usize {
        let split_arm = by_weight(bucket(experiment, unit), arms);
        let scores = match self.policy {
            Allocation::Split => return split_arm,
            Allocation::Ucb1 => ucb1_scores(self, arms),
            Allocation::Thompson => thompson_draws(self, arms, hash(experiment, unit) as u64),
        };
        // Among equals the least used goes first, so that untried arms take turns while feedback is awaited.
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

fn by_weight(bucket: u32, arms: &[Arm]) -> usize {
    let (total, mut so_far) = (arms.iter().map(|arm| arm.weight).sum::<f64>(), 0.0);
    let holds = |arm: &Arm| {
        so_far += arm.weight;
        f64::from(bucket) < (so_far / total * f64::from(BUCKETS)).round()
    };
    arms.iter().position(holds).unwrap_or(arms.len() - 1)
}
