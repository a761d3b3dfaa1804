//! Controls what is recorded about a call, and whom the call is attributed to.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What is recorded about each call. This is the `calls` key in settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recording {
    /// Whether calls are recorded at all. Default: true.
    pub record: bool,
    /// Whether inputs, messages and responses are recorded too, with sensitive data masked. Default: false.
    pub text: bool,
    /// How many days recorded text is kept. Default: 30.
    pub keep_days: u32,
    /// Whether records are written in background batches instead of before each run returns. If you set this,
    /// call `Engine::flush` before the process exits.
    #[serde(skip)]
    pub batched: bool,
}

impl Default for Recording {
    fn default() -> Self {
        Self { record: true, text: false, keep_days: 30, batched: false }
    }
}

/// How long records are kept. This is the `retention` key in settings. By default, nothing is ever deleted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    /// The number of days after which a call's record, text and feedback are deleted. Usage totals stay.
    pub calls_days: Option<NonZeroU32>,
    /// The number of days after which an eval run is deleted, unless the release gate relies on it.
    pub evals_days: Option<NonZeroU32>,
}

/// The user that a call is made for, and the A/B test variant that they were assigned.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Attribution {
    /// The user, session or account ID (the randomization unit).
    pub unit: Option<String>,
    /// The ID of the A/B test that chose the prompt.
    pub experiment: Option<String>,
    /// The name of the assigned variant.
    pub arm: Option<String>,
    /// A preassigned ID for the call's record. An attribution that sets it is for a single run.
    #[serde(skip)]
    pub id: Option<String>,
}

impl Attribution {
    /// Creates the attribution of a call that is not part of an A/B test.
    pub fn for_unit(unit: Option<String>) -> Self {
        Self { unit, ..Self::default() }
    }
}
