//! API keys for the server. A key is shown only once, and the store keeps only its hash.

#[doc(hidden)]
pub use cuecard_registry::SESSION_TTL;
pub use cuecard_registry::{IssuedKey, Key, KeyLimits, KeyRole, Permission};
