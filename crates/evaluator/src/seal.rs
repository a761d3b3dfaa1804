//! Encrypts a cached reply under its request. A reply may repeat what is masked everywhere else in the store, and it
//! must come back as it was. No request is stored, so only someone who could send it can read its reply.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine as _};

pub(crate) struct Seal(LessSafeKey);

impl Seal {
    pub(crate) fn of(request: &[u8]) -> Self {
        let secret = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"cuecard reply"), request);
        Self(LessSafeKey::new(
            UnboundKey::new(&AES_256_GCM, secret.as_ref()).expect("a tag is as long as a key"),
        ))
    }

    pub(crate) fn close(&self, text: String) -> Option<String> {
        let (mut nonce, mut bytes) = ([0; NONCE_LEN], text.into_bytes());
        getrandom::fill(&mut nonce).ok()?;
        self.0
            .seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes)
            .ok()?;
        bytes.extend(nonce);
        Some(BASE64_STANDARD.encode(bytes))
    }

    pub(crate) fn open(&self, sealed: &str) -> Option<String> {
        let mut bytes = BASE64_STANDARD.decode(sealed).ok()?;
        let (body, nonce) = bytes.split_last_chunk_mut()?;
        let text =
            self.0.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::empty(), body).ok()?;
        str::from_utf8(text).ok().map(str::to_owned)
    }
}
