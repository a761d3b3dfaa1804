//! Encrypts cached responses with a key derived from their request.
//!
//! A response may repeat data that is masked everywhere else in the store, but the cache must return it
//! unchanged. Requests are never stored, so only someone who can build the request can read its response.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine as _};

/// An AES-256-GCM key for the response to one request.
pub(crate) struct ResponseCipher(LessSafeKey);

impl ResponseCipher {
    /// Derives the key from `request`.
    pub(crate) fn for_request(request: &[u8]) -> Self {
        let secret = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"cuecard reply"), request);
        Self(LessSafeKey::new(
            UnboundKey::new(&AES_256_GCM, secret.as_ref()).expect("a tag is as long as a key"),
        ))
    }

    /// Returns the ciphertext followed by its nonce, in Base64.
    pub(crate) fn encrypt(&self, text: String) -> Option<String> {
        let mut nonce = [0; NONCE_LEN];
        let mut bytes = text.into_bytes();
        getrandom::fill(&mut nonce).ok()?;
        self.0
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes)
            .ok()?;
        bytes.extend(nonce);
        Some(BASE64_STANDARD.encode(bytes))
    }

    /// Returns the text, unless `encrypted` is damaged or belongs to another request.
    pub(crate) fn decrypt(&self, encrypted: &str) -> Option<String> {
        let mut bytes = BASE64_STANDARD.decode(encrypted).ok()?;
        let (body, nonce) = bytes.split_last_chunk_mut()?;
        let text =
            self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), body).ok()?;
        str::from_utf8(text).ok().map(str::to_owned)
    }
}
