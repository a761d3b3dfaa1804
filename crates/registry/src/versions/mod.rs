//! Read-only access to published versions: finding, loading, listing and comparing them.

mod diff;
mod lines;
mod listing;
mod load;
mod lookup;

pub use self::diff::{Diff, DiffSide};
pub use self::lines::{DiffLine, FileDiff, text_diff};
pub use self::listing::{PromptSummary, VersionWithFiles};
pub(crate) use self::lookup::{find_servable_version, find_version, read_events, read_version};
