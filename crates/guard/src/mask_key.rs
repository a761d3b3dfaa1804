//! The secret that the tags of placeholders are made with.

use std::fmt;

use hmac::{Hmac, KeyInit as _, Mac as _};
use sha2::Sha256;

/// The key of the hash in a placeholder such as `[CARD_5D41402ABC4B]`. With one key, a value has the same
/// placeholder on every turn. Without the key, a placeholder does not confirm a guess at its value.
#[derive(Clone)]
pub struct MaskKey(Hmac<Sha256>);

impl MaskKey {
    /// The key that `secret` stands for. That should be at least 32 random characters.
    pub fn new(secret: impl AsRef<[u8]>) -> Self {
        Self(Hmac::new_from_slice(secret.as_ref()).expect("HMAC takes a key of any length"))
    }

    /// The hash of `value` in capital hexadecimal digits.
    pub(crate) fn hash(&self, value: &str) -> String {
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
