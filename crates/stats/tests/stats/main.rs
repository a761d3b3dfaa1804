//! Known answers, and error rates by seeded simulation.

// This makes clippy treat the helper functions as test code.
#![cfg(test)]

mod known;
mod simulated;

use cuecard_stats::Arm;

/// Returns an arm of `units` observations, of which `successes` are 1 and the rest 0.
fn arm(successes: u64, units: u64) -> Arm {
    Arm {
        weight: 1.0,
        assigned: units,
        moments: (0..units).map(|unit| f64::from(unit < successes)).collect(),
    }
}
