//! Divides a suite's cases, so that no prompt is judged on what it was made from.

use rand::SeedableRng as _;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom as _;

/// The indexes of a suite's cases, in three sets with none in common.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Split {
    /// Those that examples come from, and whose failures the rewriter reads.
    pub train: Vec<usize>,
    /// Those that candidates are scored on.
    pub validation: Vec<usize>,
    /// Those that only the gate sees.
    pub held_out: Vec<usize>,
}

impl Split {
    /// One of each is the least.
    pub const FEWEST: usize = 3;

    /// A third each of the `cases`, as far as so many `tries` pay for them: the gate gets a third of the tries,
    /// and the rest is enough to score eight candidates. It gets the cases that are marked before any others.
    pub fn new(cases: &[(usize, bool)], tries: usize, seed: u64) -> Self {
        let mut shuffled = cases.to_vec();
        shuffled.shuffle(&mut Xoshiro256PlusPlus::seed_from_u64(seed));
        shuffled.sort_by_key(|&(_, is_marked)| is_marked);
        let (mut train, cases) =
            (Vec::from_iter(shuffled.into_iter().map(|(case, _)| case)), cases.len());
        let mut take =
            |most: usize| train.split_off(train.len().saturating_sub((cases / 3).min(most).max(1)));
        let (mut held_out, validation) = (take(tries / 6), take(tries / 12));
        held_out.sort_unstable();
        Self { train, validation, held_out }
    }
}
