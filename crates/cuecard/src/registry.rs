//! The prompt registry: published versions, the labels that point at them, and a log of who changed what.

pub use cuecard_compiler::{Aspect, Effect};
pub use cuecard_registry::{
    Diff, DiffLine, DiffSide, Event, EventAction, FileDiff, Listed, Moved, Note, PRODUCTION,
    PromptFiles, Provenance, Published, Served, Shown, Version, VersionStatus,
};
pub use cuecard_runtime::is_path;
