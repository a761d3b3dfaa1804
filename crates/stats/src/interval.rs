//! Confidence intervals for a proportion or a difference of means.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF as _, Normal};

/// A point estimate with its confidence interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Interval {
    /// The point estimate.
    pub estimate: f64,
    /// The lower bound.
    pub low: f64,
    /// The upper bound.
    pub high: f64,
}

impl Interval {
    /// Returns the 95% Wilson score interval for the proportion `share` in a sample of size
    /// `cases`. It is conservative for the mean of fractional scores between 0 and 1.
    pub fn wilson(share: f64, cases: usize) -> Self {
        let cases = cases as f64;
        let z_squared = fixed_critical_value(0.05).powi(2);
        let centre = (cases * share + z_squared / 2.0) / (cases + z_squared);
        let half_width = (z_squared * (cases * share * (1.0 - share) + z_squared / 4.0)).sqrt()
            / (cases + z_squared);
        Self {
            estimate: share,
            low: (centre - half_width).clamp(0.0, share),
            high: (centre + half_width).clamp(share, 1.0),
        }
    }

    pub(crate) fn around(estimate: f64, half_width: f64) -> Self {
        Self { estimate, low: estimate - half_width, high: estimate + half_width }
    }

    /// Limits the bounds to the range of possible values.
    pub(crate) fn clamp(self, min: f64, max: f64) -> Self {
        Self { low: self.low.max(min), high: self.high.min(max), ..self }
    }

    pub(crate) fn excludes_zero(&self) -> bool {
        self.low > 0.0 || self.high < 0.0
    }
}

/// Returns the half-width, in standard errors, of a confidence sequence after `units` observations.
/// A confidence sequence stays valid however often it is checked. The formula is from Waudby-Smith
/// et al., "Time-uniform central limit theory and asymptotic confidence sequences".
pub(crate) fn sequential_critical_value(units: f64, alpha: f64, tuning: f64) -> f64 {
    let rho_squared = (-2.0 * alpha.ln() + (1.0 - 2.0 * alpha.ln()).ln()) / tuning;
    let spread = units * rho_squared + 1.0;
    (2.0 * spread * (spread.sqrt() / alpha).ln() / (units * rho_squared)).sqrt()
}

/// Returns the half-width, in standard errors, of a two-sided interval that is checked only once.
pub(crate) fn fixed_critical_value(alpha: f64) -> f64 {
    Normal::standard().inverse_cdf(1.0 - alpha / 2.0)
}
