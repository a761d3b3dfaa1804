//! Intervals around a share, or a difference of means.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF as _, Normal};

/// An estimate, and the values that the data has not ruled out.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    /// The estimate.
    pub estimate: f64,
    /// The least.
    pub low: f64,
    /// The greatest.
    pub high: f64,
}

impl Interval {
    /// Wilson's 95% interval for a `share` of so many `cases`. For scores between 0 and 1 it errs wide.
    pub fn of_share(share: f64, cases: usize) -> Self {
        let (cases, squared) = (cases as f64, fixed(0.05).powi(2));
        let centre = (cases * share + squared / 2.0) / (cases + squared);
        let half_width =
            (squared * (cases * share * (1.0 - share) + squared / 4.0)).sqrt() / (cases + squared);
        Self {
            estimate: share,
            low: (centre - half_width).clamp(0.0, share),
            high: (centre + half_width).clamp(share, 1.0),
        }
    }

    pub(crate) fn around(estimate: f64, half_width: f64) -> Self {
        Self { estimate, low: estimate - half_width, high: estimate + half_width }
    }

    /// Without the values that cannot be.
    pub(crate) fn within(self, least: f64, most: f64) -> Self {
        Self { low: self.low.max(least), high: self.high.min(most), ..self }
    }

    pub(crate) fn excludes_zero(&self) -> bool {
        self.low > 0.0 || self.high < 0.0
    }
}

/// The standard errors in the half-width of a confidence sequence at so many `units`: an interval that
/// holds at every look at once. From Waudby-Smith and others, "Time-uniform central limit theory and
/// asymptotic confidence sequences".
pub(crate) fn always_valid(units: f64, alpha: f64, tuning: f64) -> f64 {
    let rho_squared = (-2.0 * alpha.ln() + (1.0 - 2.0 * alpha.ln()).ln()) / tuning;
    let spread = units * rho_squared + 1.0;
    (2.0 * spread * (spread.sqrt() / alpha).ln() / (units * rho_squared)).sqrt()
}

/// The standard errors in the half-width of an interval that is looked at once.
pub(crate) fn fixed(alpha: f64) -> f64 {
    Normal::standard().inverse_cdf(1.0 - alpha / 2.0)
}
