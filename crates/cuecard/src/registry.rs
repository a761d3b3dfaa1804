//! The registry: what was released, which version each label points at, and who changed that.

pub use cuecard_compiler::{Aspect, Effect};
pub use cuecard_registry::{
    Diff, DiffLine, DiffSide, Event, EventAction, FileDiff, Listed, Moved, Note, PRODUCTION,
    PromptFiles, Provenance, Published, Served, Shown, Version, VersionStatus,
};
pub use cuecard_runtime::is_path;
