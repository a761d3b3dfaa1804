//! API keys and their roles.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
/// The permissions of an API key.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyRole {
    /// May use prompts and send feedback.
    Client,
    /// May do everything, including changing the registry and reading call records.
    Admin,
}

impl fmt::Display for KeyRole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// An API key's metadata, without its secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Key {
    /// The key's name, unique among valid keys. The audit log shows it as the author of the key's changes.
    pub name: String,
    /// The key's permissions.
    pub role: KeyRole,
    /// The scopes granted to calls made with the key.
    pub scopes: Vec<String>,
    /// When the key was created.
    pub created_at: Timestamp,
    /// When the key was revoked, if it was.
    pub revoked_at: Option<Timestamp>,
}

/// A newly created API key, with its secret.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct IssuedKey {
    /// The secret, which cannot be retrieved again.
    #[serde(rename = "key")]
    pub secret: String,
    /// The key's metadata.
    #[serde(flatten)]
    pub key: Key,
}

impl fmt::Debug for IssuedKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.key.fmt(f)
    }
}
