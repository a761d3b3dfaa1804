//! Two prompts on the same cases. Only the cases on which they differ carry any evidence, which is why
//! pairing needs far fewer than two separate pass rates do.

use statrs::distribution::{DiscreteCDF as _, Hypergeometric};

use crate::interval::{Interval, fixed};

/// The chance that the interval's low end is too high, and so that a loss beyond the margin passes.
const LOW_ERROR: f64 = 0.05;

/// The chance that its high end is too low. It is half of the 5% in which an equal prompt may fail; the
/// other half is for safety failures.
const HIGH_ERROR: f64 = 0.025;

/// Each case's score under one prompt less that under another, from −1 to 1.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Paired {
    cases: f64,
    sum: f64,
    squares: f64,
}

impl FromIterator<f64> for Paired {
    fn from_iter<I: IntoIterator<Item = f64>>(differences: I) -> Self {
        differences.into_iter().fold(Self::default(), |all, one| Self {
            cases: all.cases + 1.0,
            sum: all.sum + one,
            squares: all.squares + one * one,
        })
    }
}

impl Paired {
    /// The mean difference. Its ends are Bonett and Price's: one case won and one lost are added, so that
    /// a few cases that all agree prove little.
    pub fn interval(&self) -> Interval {
        let cases = self.cases + 2.0;
        let mean = self.sum / cases;
        let error = (((self.squares + 2.0) / cases - mean * mean) / cases).sqrt();
        let estimate = self.sum / self.cases.max(1.0);
        Interval {
            estimate,
            low: (mean - fixed(2.0 * LOW_ERROR) * error).clamp(-1.0, estimate),
            high: (mean + fixed(2.0 * HIGH_ERROR) * error).clamp(estimate, 1.0),
        }
    }

    /// About how many cases like these it takes until their interval `is_enough`.
    pub fn cases_needed(&self, is_enough: impl Fn(Interval) -> bool) -> Option<usize> {
        let like = |cases: f64| {
            let growth = cases / self.cases.max(1.0);
            Self { cases, sum: self.sum * growth, squares: self.squares * growth }
        };
        let sizes =
            std::iter::successors(Some(self.cases + 1.0), |cases| Some((cases * 1.02).ceil()));
        sizes
            .take_while(|&cases| cases < 1e9)
            .find(|&cases| is_enough(like(cases).interval()))
            .map(|cases| cases as usize)
    }
}

/// Fisher's exact test: the chance that the first of two equal prompts has so many of their failures, or
/// more. Each is its failures and its tries.
pub fn chance_of_more_failures(
    (own, own_tries): (u64, u64),
    (other, other_tries): (u64, u64),
) -> f64 {
    let draws = Hypergeometric::new(own_tries + other_tries, own + other, own_tries);
    own.checked_sub(1).zip(draws.ok()).map_or(1.0, |(fewer, draws)| draws.sf(fewer))
}
