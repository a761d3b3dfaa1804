//! API keys for the server. A key is shown only once, and the store keeps only its hash.

pub use cuecard_registry::{IssuedKey, Key, KeyRole};
