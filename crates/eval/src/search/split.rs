//! Splits a suite's cases, so that no prompt is evaluated on the cases that it was derived from.

use rand::SeedableRng as _;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom as _;

/// The indexes of a suite's cases, in three disjoint sets.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Split {
    /// The cases that supply few-shot examples, and the failures that guide rewrites.
    pub train: Vec<usize>,
    /// The cases that candidates are scored on.
    pub validation: Vec<usize>,
    /// The cases that only the release gate uses.
    pub held_out: Vec<usize>,
}

impl Split {
    /// The minimum number of cases, which is one for each set.
    pub const MIN_CASES: usize = 3;

    /// Splits `cases` into thirds, but limits the held-out and validation sets to what a budget of
    /// `attempts` can cover. The release gate gets a third of the attempts, and the rest is enough
    /// to score eight candidates.
    ///
    /// Each case is an index and a flag. Flagged cases are the first to be held out.
    pub fn new(cases: &[(usize, bool)], attempts: usize, seed: u64) -> Self {
        let mut shuffled = cases.to_vec();
        shuffled.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
        shuffled.sort_by_key(|&(_, prefer_held_out)| prefer_held_out);
        let mut train: Vec<usize> = shuffled.into_iter().map(|(case, _)| case).collect();
        let mut take_from_end = |limit: usize| {
            let count = (cases.len() / 3).min(limit).max(1);
            train.split_off(train.len().saturating_sub(count))
        };
        let mut held_out = take_from_end(attempts / 6);
        let validation = take_from_end(attempts / 12);
        held_out.sort_unstable();
        Self { train, validation, held_out }
    }
}
