//! The registry: what was released, which version each label points at, and who changed that.

mod check;
mod diff;
mod files;
mod gate;
mod labels;
mod lines;
mod listing;
mod origin;
mod publish;
mod recent;
mod reference;
mod required;
mod serve;
mod verdicts;

use std::fmt;

use cuecard_compiler::Metadata;
use cuecard_core::Diagnostic;
use cuecard_store::{EventRow, Transaction};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::diff::{Diff, DiffSide};
pub use self::files::PromptFiles;
pub(crate) use self::gate::admit_arm;
pub use self::labels::Moved;
pub(crate) use self::labels::promote;
pub use self::lines::{DiffLine, FileDiff, text_diff};
pub use self::listing::{Listed, Shown};
pub(crate) use self::listing::{events, find_served};
pub use self::origin::Note;
pub(crate) use self::origin::Signature;
pub use self::publish::Published;
pub use self::reference::PRODUCTION;
pub(crate) use self::reference::Reference;
pub use self::serve::Served;
pub(crate) use self::serve::Serving;
pub use self::verdicts::{Fingerprinted, add_verdict, has_verdict, suite_name};
use crate::store;

/// One published version of a prompt. Only its status and labels ever change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Version {
    /// The prompt's name.
    pub name: String,
    /// The version.
    pub version: String,
    /// The hash of all in it that affects a request.
    pub checksum: String,
    /// Where it is in its life.
    pub status: VersionStatus,
    /// The labels that point at it.
    pub labels: Vec<String>,
    /// Where it came from.
    #[serde(flatten)]
    pub provenance: Provenance,
}

/// Where a [`Version`] is in its life.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum VersionStatus {
    /// It has never been in production.
    Draft,
    /// `production` points at it.
    Active,
    /// It is served with a warning. A version that leaves production becomes this.
    Deprecated,
    /// It is not served.
    Archived,
}

impl fmt::Display for VersionStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Who published a [`Version`], when, why and from what.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Provenance {
    /// Who.
    pub author: String,
    /// When.
    pub published_at: Timestamp,
    /// Why.
    pub message: Option<String>,
    /// The git commit that was checked out, if its file is in a repository.
    pub commit: Option<String>,
    /// Whether any of its files differed from that commit.
    pub uncommitted: bool,
    /// The prompt's own `metadata`.
    pub metadata: Metadata,
}

/// One entry of the log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// When.
    pub at: Timestamp,
    /// Who.
    pub author: String,
    /// What was done.
    pub action: EventAction,
    /// To which prompt.
    pub name: String,
    /// To which version. For the end of an experiment, the REF of its winner.
    pub version: Option<String>,
    /// The label that was moved.
    pub label: Option<String>,
    /// The version that this pointed at before.
    pub previous: Option<String>,
    /// The experiment that was started or stopped.
    pub experiment: Option<String>,
    /// Why.
    pub message: Option<String>,
    /// The id of the eval run whose pass let production move.
    pub eval: Option<String>,
    /// Why production was moved without such a pass, or on the pass of a weakened suite.
    pub overriding: Option<String>,
}

/// What an [`Event`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum EventAction {
    /// A version was added.
    Publish,
    /// A label was pointed at a version.
    Promote,
    /// A label went back to where it was.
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
    pub fn new(action: EventAction, name: &str, version: Option<&str>, by: &Signature) -> Self {
        Self {
            at: store::now(),
            author: by.author.clone(),
            action,
            name: name.to_owned(),
            version: version.map(str::to_owned),
            label: None,
            previous: None,
            experiment: None,
            eval: None,
            overriding: None,
            message: by.message.clone(),
        }
    }

    pub(crate) fn log(&self, change: &mut Transaction) -> Result<(), Diagnostic> {
        change.add_event(&EventRow { name: self.name.clone(), detail: store::encode(self)? })
    }
}
