//! The audit log of changes to the registry.

use std::fmt;

use cuecard_core::Diagnostic;
use cuecard_store::{EventRow, Transaction};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ResolvedAuditInfo;
use crate::store;

/// One entry in the audit log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Event {
    /// When the change was made.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// Who made the change.
    pub author: String,
    /// What was done.
    pub action: EventAction,
    /// The name of the affected prompt.
    pub name: String,
    /// The affected version. When an experiment stops, this is the reference of its winner.
    pub version: Option<String>,
    /// The label that was moved.
    pub label: Option<String>,
    /// The version that the label pointed at before.
    pub previous: Option<String>,
    /// The experiment that was started or stopped.
    pub experiment: Option<String>,
    /// The author's message.
    pub message: Option<String>,
    /// The ID of the passing eval run that allowed production to move.
    pub eval: Option<String>,
    /// The reason given for moving production without a passing run, or with a pass of a weakened suite.
    #[serde(rename = "overriding")]
    pub override_reason: Option<String>,
}

/// The kind of change that an [`Event`] records.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EventAction {
    /// A version was added.
    Publish,
    /// A label was pointed at a version.
    Promote,
    /// A label was moved back to its previous version.
    Rollback,
    /// A label was removed.
    Unlabel,
    /// A version was deprecated.
    Deprecate,
    /// A version was archived.
    Archive,
    /// An experiment began.
    Start,
    /// An experiment ended.
    Stop,
}

impl fmt::Display for EventAction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Event {
    pub(crate) fn new(
        action: EventAction,
        name: &str,
        version: Option<&str>,
        audit_info: &ResolvedAuditInfo,
    ) -> Self {
        Self {
            at: store::now(),
            author: audit_info.author.clone(),
            action,
            name: name.to_owned(),
            version: version.map(str::to_owned),
            label: None,
            previous: None,
            experiment: None,
            eval: None,
            override_reason: None,
            message: audit_info.message.clone(),
        }
    }

    pub(crate) fn log(&self, tx: &mut Transaction) -> Result<(), Diagnostic> {
        tx.add_event(&EventRow { name: self.name.clone(), detail: store::encode(self)? })
    }
}
