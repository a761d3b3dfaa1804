//! Rules for handling a response that fails validation.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The upper limit of `repairs`. Each repair pays for the whole request again, and a model that
/// fails three times is unlikely to succeed later.
pub(super) const MAX_REPAIRS: u8 = 3;

/// How to handle a response that fails validation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReplyRules {
    /// How many times to ask the model to correct a response that does not match the output format.
    /// Default: 1.
    #[schemars(range(max = MAX_REPAIRS))]
    pub repairs: u8,
    /// What to do if a response repeats much of the system prompt. Default: `refuse`.
    pub system_leak: Verdict,
    /// What to do if a response cites something that was not sent. Default: `warn`.
    pub unsent_citation: Verdict,
}

impl Default for ReplyRules {
    fn default() -> Self {
        Self { repairs: 1, system_leak: Verdict::Refuse, unsent_citation: Verdict::Warn }
    }
}

/// Whether a problem in a response fails the call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Fail the call with an error.
    Refuse,
    /// Return the response with a warning.
    Warn,
}
