//! The location of the engine's database, called the store, and the types for paginating its listings.

pub use cuecard_registry::{Page, Paging};
pub use cuecard_store::Location as StoreLocation;
pub use jiff::Timestamp;
