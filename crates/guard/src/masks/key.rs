//! The secret key from which placeholder tags are derived.

use std::fmt;

use hmac::{Hmac, KeyInit as _, Mac as _};
use sha2::Sha256;

/// The HMAC key for the tag in a placeholder such as `[CARD_5D41402ABC4B]`.
///
/// With the same key, a value gets the same placeholder on every turn. Without the key, a
/// placeholder cannot be used to confirm a guess at its value.
#[derive(Clone)]
pub struct MaskKey(Hmac<Sha256>);

impl MaskKey {
    /// Creates a key from `secret`, which should be at least 32 random characters.
    pub fn new(secret: impl AsRef<[u8]>) -> Self {
        Self(Hmac::new_from_slice(secret.as_ref()).expect("HMAC takes a key of any length"))
    }

    /// Returns the HMAC of `value` in uppercase hexadecimal.
    pub fn hash(&self, value: &str) -> String {
        let bytes = self.0.clone().chain_update(value).finalize().into_bytes();
        let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xF]);
        digits.map(|digit| char::from(b"0123456789ABCDEF"[usize::from(digit)])).collect()
    }
}

impl fmt::Debug for MaskKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("MaskKey(…)")
    }
}
