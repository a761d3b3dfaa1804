//! Known answers, and error rates by seeded simulation.

// So that clippy takes the helpers for test code too.
#![cfg(test)]

mod known;
mod simulated;

use cuecard_stats::Arm;

/// An arm with so many `ones` among its `units`.
fn arm(ones: u64, units: u64) -> Arm {
    Arm {
        weight: 1.0,
        assigned: units,
        moments: (0..units).map(|unit| f64::from(unit < ones)).collect(),
    }
}
