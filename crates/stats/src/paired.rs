//! Paired comparison of two prompts on the same cases. Only the cases where they differ carry
//! evidence, so this needs far fewer cases than comparing two independent pass rates.

use statrs::distribution::{DiscreteCDF as _, Hypergeometric};

use crate::interval::{Interval, fixed_critical_value};

/// The probability that the lower bound is too high, which would let a regression larger than the
/// margin pass.
const LOWER_BOUND_ALPHA: f64 = 0.05;

/// The probability that the upper bound is too low. An equally good prompt may fail the release
/// gate 5% of the time. This is half of that, and the other half is reserved for safety failures.
const UPPER_BOUND_ALPHA: f64 = 0.025;

/// Summarizes the per-case differences between two prompts' scores. Each difference is between −1
/// and 1.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct PairedDifferences {
    cases: f64,
    /// The sum of the differences.
    sum: f64,
    /// The sum of their squares.
    squares: f64,
}

impl FromIterator<f64> for PairedDifferences {
    fn from_iter<I: IntoIterator<Item = f64>>(differences: I) -> Self {
        let mut paired = Self::default();
        for difference in differences {
            paired.cases += 1.0;
            paired.sum += difference;
            paired.squares += difference * difference;
        }
        paired
    }
}

impl PairedDifferences {
    /// Returns the mean difference with a Bonett-Price interval. That method adds one win and one
    /// loss to the sample, so that a few cases that all agree do not give a narrow interval.
    pub fn interval(&self) -> Interval {
        let cases = self.cases + 2.0;
        let mean = self.sum / cases;
        let standard_error = (((self.squares + 2.0) / cases - mean * mean) / cases).sqrt();
        let estimate = self.sum / self.cases.max(1.0);
        Interval {
            estimate,
            low: (mean - fixed_critical_value(2.0 * LOWER_BOUND_ALPHA) * standard_error)
                .clamp(-1.0, estimate),
            high: (mean + fixed_critical_value(2.0 * UPPER_BOUND_ALPHA) * standard_error)
                .clamp(estimate, 1.0),
        }
    }

    /// Estimates how many cases with the same distribution are needed for the interval to satisfy
    /// `is_enough`.
    pub fn cases_needed(&self, is_enough: impl Fn(Interval) -> bool) -> Option<usize> {
        let scaled_to = |cases: f64| {
            let growth = cases / self.cases.max(1.0);
            Self { cases, sum: self.sum * growth, squares: self.squares * growth }
        };
        let sizes =
            std::iter::successors(Some(self.cases + 1.0), |cases| Some((cases * 1.02).ceil()));
        sizes
            .take_while(|&cases| cases < 1e9)
            .find(|&cases| is_enough(scaled_to(cases).interval()))
            .map(|cases| cases as usize)
    }
}

/// Runs a one-sided Fisher's exact test. Each argument is one prompt's failures and attempts.
/// Returns the probability that the first prompt would have at least this many of the failures if
/// both had the same failure rate.
pub fn fisher_exact_p_value(
    (failures, attempts): (u64, u64),
    (other_failures, other_attempts): (u64, u64),
) -> f64 {
    match Hypergeometric::new(attempts + other_attempts, failures + other_failures, attempts) {
        Ok(distribution) if failures > 0 => distribution.sf(failures - 1),
        _ => 1.0,
    }
}
