//! Identifies and protects the cached response to one request.

use cuecard_core::Digest;
use cuecard_providers::{ChatRequest, Completion, Endpoint};

use super::cipher::ResponseCipher;

/// The name under which the response to a request is cached, and the key that encrypts it.
pub struct ResponseKey {
    /// The name, in hexadecimal digits.
    pub name: String,
    cipher: ResponseCipher,
}

impl ResponseKey {
    /// Derives the key of `chat`. Each `repeat` of the same request gets a response of its own.
    pub fn new(endpoint: &Endpoint, chat: &ChatRequest<'_>, repeat: u32) -> Self {
        let name = Digest::of(format!("{} {} {repeat}", endpoint.fingerprint(), chat.model))
            + &Digest::of(&chat.body);
        Self { name, cipher: ResponseCipher::for_request(&chat.body) }
    }

    /// Returns the text to store for `completion` and its latency in milliseconds.
    pub fn seal(&self, completion: &Completion, latency_ms: f64) -> Option<String> {
        self.cipher.encrypt(serde_json::to_string(&(completion, latency_ms)).ok()?)
    }

    /// Returns what [`Self::seal`] was given, unless `stored` is damaged or belongs to another request.
    pub fn open(&self, stored: &str) -> Option<(Completion, f64)> {
        serde_json::from_str(&self.cipher.decrypt(stored)?).ok()
    }
}
