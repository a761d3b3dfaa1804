//! Statistics for A/B tests and evals: assigning users to variants, analyzing the results, and
//! comparing two prompts on the same cases.
//!
//! An *arm* is one variant in a test, and a *unit* is the user or account that is assigned to an
//! arm. Every function is pure: random draws are seeded by the unit's ID, and the caller is
//! responsible for storing the statistics.
//!
//! ```
//! use cuecard_stats::{Arm, Design, Moments};
//!
//! let arm = |successes: u64| {
//!     let moments = (0..2000).map(|unit| f64::from(unit < successes)).collect::<Moments>();
//!     Arm { weight: 1.0, assigned: 2000, moments }
//! };
//! let design = Design::default();
//! assert_eq!(design.analyse(&[arm(1000), arm(1100)]).winner, Some(1));
//! assert_eq!(design.analyse(&[arm(1000), arm(1040)]).winner, None);
//! ```

mod analysis;
mod assign;
mod design;
mod interval;
mod moments;
mod paired;
mod sample_ratio;

pub use analysis::{Analysis, Comparison, Conclusion};
pub use assign::{bucket, ucb1_scores};
pub use design::{Allocation, Arm, Design, Direction};
pub use interval::Interval;
pub use moments::Moments;
pub use paired::{PairedDifferences, fisher_exact_p_value};
