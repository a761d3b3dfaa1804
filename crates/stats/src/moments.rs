//! All that is kept of an arm's observations, however many there are.

use serde::{Deserialize, Serialize};

/// A count, a mean and a spread, updated by Welford's method, which loses no digits to large values.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    /// The number of observations.
    pub count: u64,
    /// Their mean; 0 without any.
    pub mean: f64,
    /// The sum of their squared distances from that.
    pub squares: f64,
}

impl Moments {
    /// Adds an observation.
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let before = value - self.mean;
        self.mean += before / self.count as f64;
        self.squares += before * (value - self.mean);
    }

    /// Changes an observation that was added as `old`.
    pub fn replace(&mut self, old: f64, new: f64) {
        let mean = self.mean + (new - old) / self.count as f64;
        self.squares = (self.squares + (new - old) * (new - mean + old - self.mean)).max(0.0);
        self.mean = mean;
    }

    /// The variance of the mean, from the sample's variance.
    pub(crate) fn error_variance(&self) -> f64 {
        let count = self.count as f64;
        self.squares / (count - 1.0) / count
    }
}

impl FromIterator<f64> for Moments {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut moments = Self::default();
        values.into_iter().for_each(|value| moments.add(value));
        moments
    }
}
