//! The kinds of finding and their severity levels.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};

/// Where a text came from. An instruction is normal from a user but suspicious in a document.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Channel {
    /// Text that a user wrote, such as a question or a chat message.
    User,
    /// Text from a file, a retriever or a tool.
    Document,
}

/// The severity of a finding.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// No findings, or only stray characters.
    #[default]
    Safe,
    /// Sensitive data.
    Medium,
    /// A prompt injection.
    High,
    /// A forged role.
    Critical,
}

/// The category of a finding. A policy has an action for each kind.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// Prompt injection: text that tries to take control of the model or to extract confidential
    /// information.
    Injection,
    /// Text that poses as a system or assistant turn.
    ForgedRole,
    /// An API key, a private key or a password.
    Secret,
    /// A payment card number.
    Card,
    /// A Chinese resident ID number.
    ResidentId,
    /// A US social security number.
    Ssn,
    /// An international bank account number.
    Iban,
    /// A phone number.
    Phone,
    /// An e-mail address.
    Email,
    /// Control and invisible characters that no writing system needs at that position.
    Invisible,
    /// A special token of an open-weight model. The compiler escapes these under every policy.
    ControlToken,
    /// A destination or a shell command in a tool call that came only from a document or a tool result.
    UntrustedArgument,
    /// A value for a sensitive tool or parameter that came only from a document or a tool result.
    SensitiveArgument,
    /// A link or an image in a response that would carry data to a destination that only untrusted text names.
    UntrustedLink,
    /// A match of the custom pattern with this name.
    Pattern(Arc<str>),
}

impl Kind {
    /// Returns the built-in kind of personal data called `name`, or else a custom pattern of that
    /// name.
    pub(crate) fn from_name(name: &str) -> Self {
        let built_in =
            [Self::Card, Self::ResidentId, Self::Ssn, Self::Iban, Self::Phone, Self::Email];
        built_in
            .into_iter()
            .find(|kind| kind.name() == name)
            .unwrap_or_else(|| Self::Pattern(name.into()))
    }

    /// The name of this kind in policies and manifests.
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
            Self::UntrustedArgument => "untrusted-argument",
            Self::SensitiveArgument => "sensitive-argument",
            Self::UntrustedLink => "untrusted-link",
            Self::Pattern(name) => name,
        }
    }

    /// The severity of this kind.
    pub fn level(&self) -> Level {
        match self {
            Self::ForgedRole => Level::Critical,
            Self::Injection
            | Self::UntrustedArgument
            | Self::SensitiveArgument
            | Self::UntrustedLink => Level::High,
            Self::Invisible | Self::ControlToken => Level::Safe,
            _ => Level::Medium,
        }
    }

    /// Whether this kind is sensitive data to withhold from the provider, as opposed to an attack.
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

/// A match from a detector, before any policy is applied.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Hit {
    pub(crate) kind: Kind,
    /// The name of the rule that matched.
    pub(crate) rule: &'static str,
    pub(crate) span: Range<usize>,
}

impl Hit {
    pub(crate) fn new(kind: Kind, rule: &'static str, span: Range<usize>) -> Self {
        Self { kind, rule, span }
    }

    /// Moves the span `offset` bytes to the right, to make it relative to an enclosing text.
    pub(crate) fn shifted(self, offset: usize) -> Self {
        Self { span: self.span.start + offset..self.span.end + offset, ..self }
    }
}
