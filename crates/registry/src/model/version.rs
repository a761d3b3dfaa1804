//! Published versions of prompts.

use std::fmt;

use cuecard_compiler::Metadata;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One published version of a prompt. Only its status and labels ever change.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Version {
    /// The prompt's name.
    pub name: String,
    /// The version.
    pub version: String,
    /// The hash of everything in the prompt that affects a request.
    pub checksum: String,
    /// The version's lifecycle status.
    pub status: VersionStatus,
    /// The labels that point at this version.
    pub labels: Vec<String>,
    /// Who published the version, and from what source.
    #[serde(flatten)]
    pub provenance: Provenance,
}

/// The lifecycle status of a [`Version`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum VersionStatus {
    /// The version has never been in production.
    Draft,
    /// The `production` label points at the version.
    Active,
    /// The version is served with a warning. A version gets this status when it leaves production.
    Deprecated,
    /// The version is not served.
    Archived,
}

impl fmt::Display for VersionStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Who published a [`Version`], when, why and from which commit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Provenance {
    /// Who published the version.
    pub author: String,
    /// When the version was published.
    #[schemars(with = "String")]
    pub published_at: Timestamp,
    /// The author's message.
    pub message: Option<String>,
    /// The git commit that was checked out, if the prompt file was in a repository.
    pub commit: Option<String>,
    /// Whether any of the prompt's files differed from that commit.
    pub uncommitted: bool,
    /// The prompt's `metadata` block.
    pub metadata: Metadata,
}
