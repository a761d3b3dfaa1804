//! The engine's store: where it is, opening it on demand, and moving all of it.

pub use cuecard_registry::{Page, Paging};
pub use cuecard_store::Location as StoreLocation;
pub use jiff::Timestamp;
