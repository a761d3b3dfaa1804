//! Running statistics that summarize any number of observations in constant space.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A running count, mean and variance. Updates use Welford's algorithm, which stays numerically
/// stable for large values.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Moments {
    /// The number of observations.
    pub count: u64,
    /// The mean, or 0 if there are no observations.
    pub mean: f64,
    /// The sum of squared deviations from the mean.
    pub squares: f64,
}

impl Moments {
    /// Adds an observation.
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let deviation = value - self.mean;
        self.mean += deviation / self.count as f64;
        self.squares += deviation * (value - self.mean);
    }

    /// Replaces an observation that was added as `old` with `new`.
    pub fn replace(&mut self, old: f64, new: f64) {
        let mean = self.mean + (new - old) / self.count as f64;
        self.squares = (self.squares + (new - old) * (new - mean + old - self.mean)).max(0.0);
        self.mean = mean;
    }

    /// Estimates the variance of the mean (the squared standard error) from the sample variance.
    pub(crate) fn variance_of_mean(&self) -> f64 {
        let count = self.count as f64;
        self.squares / (count - 1.0) / count
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut moments = Self::default();
        for value in values {
            moments.add(value);
        }
        moments
    }
}
