//! What can be found in a text, and how grave each is.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Serialize, Serializer};

/// Where a text came from. An order is ordinary from a user, and suspect in a document.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Channel {
    /// A person typed it.
    Typed,
    /// It is from a file, a retriever or a tool.
    Document,
}

/// How grave a finding is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Nothing, or only stray characters.
    #[default]
    Safe,
    /// Sensitive data.
    Medium,
    /// An injection.
    High,
    /// A forged role.
    Critical,
}

/// What a finding is. A policy has an action for each.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// Words that try to take the model over, or to get at what it should keep.
    Injection,
    /// Text that poses as a system or assistant turn.
    ForgedRole,
    /// An API key, a private key or a password.
    Secret,
    /// A payment card's number.
    Card,
    /// A Chinese resident id.
    ResidentId,
    /// A US social security number.
    Ssn,
    /// An international bank account number.
    Iban,
    /// A phone number.
    Phone,
    /// An e-mail address.
    Email,
    /// Control and invisible characters that serve no script.
    Invisible,
    /// A control token of an open model, which the compiler makes harmless under any policy.
    ControlToken,
    /// A match of the user's own pattern of this name.
    Pattern(Arc<str>),
}

impl Kind {
    /// The kind of personal data that is called `name`: a built-in one, or else a pattern.
    pub(crate) fn named(name: &str) -> Self {
        let built_in =
            [Self::Card, Self::ResidentId, Self::Ssn, Self::Iban, Self::Phone, Self::Email];
        built_in
            .into_iter()
            .find(|kind| kind.name() == name)
            .unwrap_or_else(|| Self::Pattern(name.into()))
    }

    /// Its name in a policy and in a manifest.
    pub fn name(&self) -> &str {
        match self {
            Self::Injection => "injection",
            Self::ForgedRole => "forged-role",
            Self::Secret => "secret",
            Self::Card => "card",
            Self::ResidentId => "resident-id",
            Self::Ssn => "ssn",
            Self::Iban => "iban",
            Self::Phone => "phone",
            Self::Email => "email",
            Self::Invisible => "invisible",
            Self::ControlToken => "control-token",
            Self::Pattern(name) => name,
        }
    }

    /// How grave it is.
    pub fn level(&self) -> Level {
        match self {
            Self::ForgedRole => Level::Critical,
            Self::Injection => Level::High,
            Self::Invisible | Self::ControlToken => Level::Safe,
            _ => Level::Medium,
        }
    }

    /// Whether it is data to keep from the provider, and not an attack.
    pub fn is_sensitive(&self) -> bool {
        self.level() == Level::Medium
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What a detector found, before any policy is asked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Hit {
    pub(crate) kind: Kind,
    /// Which rule found it.
    pub(crate) rule: &'static str,
    pub(crate) span: Range<usize>,
}

impl Hit {
    pub(crate) fn new(kind: Kind, rule: &'static str, span: Range<usize>) -> Self {
        Self { kind, rule, span }
    }

    pub(crate) fn shifted(self, by: usize) -> Self {
        Self { span: self.span.start + by..self.span.end + by, ..self }
    }
}
