//! The settings and the attribution with which calls are recorded.

use serde::{Deserialize, Serialize};

/// What is kept of a call: `calls` in settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recording {
    /// Whether calls are recorded at all. Default: true.
    pub record: bool,
    /// Whether their inputs, messages and replies are too, masked. Default: false.
    pub text: bool,
    /// For how many days that text is kept. Default: 30.
    pub keep_days: u32,
    /// Whether records are written in batches, within moments, and not before each run returns. Whoever sets
    /// this calls `Engine::flush` before the process ends.
    #[serde(skip)]
    pub batched: bool,
}

impl Default for Recording {
    fn default() -> Self {
        Self { record: true, text: false, keep_days: 30, batched: false }
    }
}

/// Whom a call is for, and which arm they were given.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attribution {
    /// The user, session or account.
    pub unit: Option<String>,
    /// The id of the experiment that chose the prompt.
    pub experiment: Option<String>,
    /// The name of its arm.
    pub arm: Option<String>,
    /// The id that the one run with this attribution is to have.
    #[serde(skip)]
    pub id: Option<String>,
}

impl Attribution {
    /// The attribution of a call that is for `unit`, if it is for one, and is in no experiment.
    pub fn for_unit(unit: Option<String>) -> Self {
        Self { unit, ..Self::default() }
    }
}
