//! The keys of a server. A key is shown once; the store has only its hash.

pub use cuecard_registry::{IssuedKey, Key, KeyRole};
