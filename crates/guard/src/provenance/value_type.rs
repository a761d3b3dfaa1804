//! The types of value whose provenance is checked.

/// What a value in a tool call or a link is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum ValueType {
    /// The host of a URL.
    Host,
    /// An email address.
    Email,
    /// A phone number.
    Phone,
    /// An international bank account number.
    Iban,
    /// A shell command.
    Command,
    /// Any other string or number, which counts only for a sensitive tool.
    Other,
}

impl ValueType {
    /// Returns the name under which a finding lists this type as its `rule`.
    pub fn rule(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Email => "email",
            Self::Phone => "phone",
            Self::Iban => "iban",
            Self::Command => "command",
            Self::Other => "value",
        }
    }

    pub(super) fn describe(self) -> &'static str {
        match self {
            Self::Host => "a host",
            Self::Email => "an email address",
            Self::Phone => "a phone number",
            Self::Iban => "an IBAN",
            Self::Command => "a shell command",
            Self::Other => "a value",
        }
    }
}
