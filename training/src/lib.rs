//! Trains the guard's model, and estimates how the guard does on sources that it has not seen.
//! Everything is seeded, so the same rows give the same weights.

mod estimate;
mod fit;
mod rows;

pub use estimate::{Estimate, Tally};
pub use fit::fit;
pub use rows::{Row, load};
