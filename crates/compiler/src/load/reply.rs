//! What is done about a reply that fails a check.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each repair pays for the whole request again, and a model that fails three will fail more.
pub(super) const MAX_REPAIRS: u8 = 3;

/// What is done about a reply that fails a check.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReplyRules {
    /// How often the model is asked again for a reply that is not in the output format. Default: 1.
    #[schemars(range(max = MAX_REPAIRS))]
    pub repairs: u8,
    /// For a reply that repeats much of the system text. Default: `refuse`.
    pub system_leak: Verdict,
    /// For a reply that cites what was not sent. Default: `warn`.
    pub unsent_citation: Verdict,
}

impl Default for ReplyRules {
    fn default() -> Self {
        Self { repairs: 1, system_leak: Verdict::Refuse, unsent_citation: Verdict::Warn }
    }
}

/// Whether a fault in a reply fails the call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// It is an error.
    Refuse,
    /// The reply is given, with a warning.
    Warn,
}
