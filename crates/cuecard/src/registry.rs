//! The prompt registry: published versions, the labels that point at them, and a log of who changed what.

pub use cuecard_compiler::{Aspect, Effect};
pub use cuecard_registry::{
    AuditInfo, Diff, DiffLine, DiffSide, Event, EventAction, FileDiff, LabelChange, PRODUCTION,
    PromptFiles, PromptSummary, Provenance, Published, Served, Version, VersionStatus,
    VersionWithFiles,
};
pub use cuecard_runtime::is_path;
