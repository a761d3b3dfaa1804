//! Statistics: which arm a unit gets, what the arms' results allow one to say, and how two prompts compare
//! on the same cases.
//! It is pure: a random draw is seeded by the unit that it is for. Keeping the figures is the store's job.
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
mod split;

pub use analysis::{Analysis, Comparison, Conclusion};
pub use assign::{bucket, ucb1_scores};
pub use design::{Allocation, Arm, Design, Direction};
pub use interval::Interval;
pub use moments::Moments;
pub use paired::{Paired, chance_of_more_failures};
