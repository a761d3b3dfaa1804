//! The policy syntax, as written in the settings, a prompt or an input.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use regex::{Regex, RegexBuilder};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize, Serializer};
use serde_with::skip_serializing_none;

use crate::kind::Kind;
use crate::sensitive_tool::SensitiveTool;

/// The action to take on a finding, from the least strict to the most.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    /// Ignore the finding and do not report it.
    Allow,
    /// Report the finding. A prompt injection or forged role is also wrapped in delimiter tags and
    /// marked as suspect.
    Flag,
    /// Replace sensitive data with a placeholder, replace an attack with a note, and remove
    /// invisible characters.
    Mask,
    /// Reject the call. A finding in an earlier turn of the history is masked instead.
    Block,
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The guard's action for each kind of finding. A field that is not set keeps its inherited value.
#[skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Policy {
    /// The action for every built-in kind that is not set individually.
    pub all: Option<Action>,
    /// Prompt injection. Default: flag.
    pub injection: Option<Action>,
    /// Text that poses as a system or assistant turn. Default: block in typed text, and mask in
    /// documents.
    #[serde(alias = "forged_role")]
    pub forged_role: Option<Action>,
    /// API keys, private keys and passwords. Default: mask.
    pub secret: Option<Action>,
    /// Payment card numbers. Default: mask.
    pub card: Option<Action>,
    /// Chinese resident ID numbers. Default: mask.
    #[serde(alias = "resident_id")]
    pub resident_id: Option<Action>,
    /// US social security numbers. Default: mask.
    pub ssn: Option<Action>,
    /// International bank account numbers. Default: mask.
    pub iban: Option<Action>,
    /// Phone numbers. Default: flag.
    pub phone: Option<Action>,
    /// E-mail addresses. Default: flag.
    pub email: Option<Action>,
    /// Control and invisible characters that the text does not need. Default: mask, which removes
    /// them.
    pub invisible: Option<Action>,
    /// A destination or a shell command in a tool call that came only from a document or a tool result. Default: flag.
    #[serde(alias = "untrusted_argument")]
    pub untrusted_argument: Option<Action>,
    /// Any value for one of the `sensitive-tools` that came only from a document or a tool result. Default: block.
    #[serde(alias = "sensitive_argument")]
    pub sensitive_argument: Option<Action>,
    /// A link or an image in a response that would carry data to a host that only a document or a tool result names.
    /// Default: mask, which removes it.
    #[serde(alias = "untrusted_link")]
    pub untrusted_link: Option<Action>,
    /// The tools and parameters that untrusted text must not control, such as `send_email` or `transfer.to`.
    #[serde(alias = "sensitive_tools")]
    pub sensitive_tools: Option<Vec<SensitiveTool>>,
    /// A Hugging Face text classifier that also looks for prompt injection: a repository, or a directory in the project.
    pub classifier: Option<Arc<str>>,
    /// Custom kinds of sensitive data.
    pub patterns: Option<Vec<Pattern>>,
    /// Regular expressions for text that is never reported as a finding.
    pub except: Option<Vec<Expression>>,
    /// Whether it is an error for a prompt or an input to loosen this policy. Default: false.
    pub locked: Option<bool>,
}

impl Policy {
    /// Creates a policy that takes `action` for every built-in kind.
    pub fn all(action: Action) -> Self {
        Self { all: Some(action), ..Self::default() }
    }

    /// Returns whether the policy has a key that is about responses, and so means nothing for a single input.
    pub fn applies_to_responses(&self) -> bool {
        [self.untrusted_argument, self.sensitive_argument, self.untrusted_link] != [None; 3]
            || self.sensitive_tools.is_some()
    }

    /// Returns the action that this policy sets for a built-in `kind`, individually or through
    /// `all`.
    pub(crate) fn action(&self, kind: &Kind) -> Option<Action> {
        let specific = match kind {
            Kind::Injection => self.injection,
            Kind::ForgedRole => self.forged_role,
            Kind::Secret => self.secret,
            Kind::Card => self.card,
            Kind::ResidentId => self.resident_id,
            Kind::Ssn => self.ssn,
            Kind::Iban => self.iban,
            Kind::Phone => self.phone,
            Kind::Email => self.email,
            Kind::Invisible => self.invisible,
            _ => return None,
        };
        specific.or(self.all)
    }
}

/// A custom kind of sensitive data.
#[skip_serializing_none]
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pattern {
    /// The name used in findings and placeholders. It may contain letters, digits, `-` and `_`.
    #[serde(deserialize_with = "deserialize_pattern_name")]
    pub name: Arc<str>,
    /// The regular expression to match. If it has capture groups, the first group is the value.
    pub regex: Expression,
    /// The action to take on a match. Default: mask.
    pub action: Option<Action>,
    /// Whether matches are secrets, which are never restored in a response. Default: false.
    pub secret: Option<bool>,
}

fn deserialize_pattern_name<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Arc<str>, D::Error> {
    let name = String::deserialize(deserializer)?;
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
    if !(1..=32).contains(&name.len()) || !name.bytes().all(is_allowed) {
        return Err(serde::de::Error::custom(
            "a pattern name must be 1 to 32 ASCII letters, digits, `-` or `_`",
        ));
    }
    Ok(name.into())
}

/// A regular expression, which runs in time linear in the text.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Expression(pub(crate) Regex);

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        let regex = RegexBuilder::new(&source).build().map_err(|error| {
            let cause = error.to_string();
            format!(
                "invalid regular expression: {}",
                cause.rsplit("error: ").next().unwrap_or_default()
            )
        })?;
        if regex.is_match("") {
            Err("the regular expression must not match an empty string".to_owned())
        } else {
            Ok(Self(regex))
        }
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

impl Serialize for Expression {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.as_str())
    }
}

impl JsonSchema for Expression {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        String::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        String::json_schema(generator)
    }
}
