//! API keys, their roles and their limits.

use std::fmt;
use std::num::NonZeroU32;

use cuecard_core::{Code, Diagnostic};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A set of [permissions](Permission) that an API key has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum KeyRole {
    /// May use prompts and send feedback.
    #[default]
    Client,
    /// May read everything but the keys. It changes nothing, and calls no model.
    Viewer,
    /// May also run, evaluate and publish, but not change what production serves.
    Editor,
    /// May do everything.
    Admin,
}

/// Something that a route or a request needs a key to be allowed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Permission {
    /// Listing prompts, and compiling or scanning without calling a model.
    Compile,
    /// Calling models and sending feedback.
    Call,
    /// Reading versions, A/B tests, calls, usage and evals, and compiling drafts.
    Read,
    /// Publishing, moving labels other than `production`, and running evals and drafts.
    Edit,
    /// Changing what production serves, managing keys, and erasing data.
    Administer,
}

impl Permission {
    /// Returns the roles that have this permission.
    pub fn roles(self) -> &'static [KeyRole] {
        use KeyRole::{Admin, Client, Editor, Viewer};
        match self {
            Self::Compile => &[Client, Viewer, Editor, Admin],
            Self::Call => &[Client, Editor, Admin],
            Self::Read => &[Viewer, Editor, Admin],
            Self::Edit => &[Editor, Admin],
            Self::Administer => &[Admin],
        }
    }

    /// Lists the roles that have this permission, as in `editor or admin`.
    pub fn describe_roles(self) -> String {
        let names = Vec::from_iter(self.roles().iter().map(KeyRole::to_string));
        match names.split_last() {
            Some((last, others)) if !others.is_empty() => {
                format!("{} or {last}", others.join(", "))
            }
            _ => names.concat(),
        }
    }
}

impl fmt::Display for KeyRole {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The limits of an API key. A key has none by default.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct KeyLimits {
    /// When the key stops working.
    #[schemars(with = "Option<String>")]
    pub expires_at: Option<Timestamp>,
    /// The most requests in any minute.
    pub rpm: Option<NonZeroU32>,
    /// The most US dollars that the key may spend in a calendar month, in UTC.
    pub budget: Option<f64>,
    /// The only models that the key may call. If the list is empty, it may call any.
    pub models: Vec<String>,
    /// The only prompts that the key may use. If the list is empty, it may use any.
    pub prompts: Vec<String>,
}

/// An API key's metadata, without its secret.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Key {
    /// The key's name, unique among valid keys. The audit log shows it as the author of the key's changes.
    pub name: String,
    /// The key's permissions.
    pub role: KeyRole,
    /// The scopes granted to calls made with the key.
    pub scopes: Vec<String>,
    /// When the key was created.
    #[schemars(with = "String")]
    pub created_at: Timestamp,
    /// When the key was revoked, if it was.
    #[schemars(with = "Option<String>")]
    pub revoked_at: Option<Timestamp>,
    /// The key's limits.
    #[serde(flatten)]
    pub limits: KeyLimits,
}

impl Key {
    /// Returns whether the key is neither revoked nor expired.
    pub fn is_valid(&self) -> bool {
        self.revoked_at.is_none()
            && self.limits.expires_at.is_none_or(|expiry| Timestamp::now() < expiry)
    }

    /// Fails unless the key's role has `permission`, which `what` needs.
    pub fn require(&self, permission: Permission, what: &str) -> Result<(), Diagnostic> {
        if permission.roles().contains(&self.role) {
            return Ok(());
        }
        let message = format!(
            "{what} needs a key with the role {}, and `{}` has the role {}",
            permission.describe_roles(),
            self.name,
            self.role
        );
        Err(Diagnostic::error(Code::Forbidden, message))
    }
}

/// A newly created API key, with its secret.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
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
