//! Trains the guard's prompt injection classifier, and estimates its accuracy on data sources that
//! it has not seen. All randomness is seeded, so the same rows always give the same weights.

mod bags;
mod estimate;
mod fit;
mod model_labelled;
mod planting;
mod protocol;
mod rows;

pub use estimate::Estimate;
pub use fit::fit;
pub use protocol::Split;
pub use rows::{Row, load};
