//! The rules for stored state: prompt versions and labels, A/B tests, call records and API keys.

mod calls;
mod experiment;
mod handle;
mod keys;
mod page;
mod sessions;
pub mod store;
mod versions;

pub use self::calls::{
    About, Backlog, CallFilter, CallRecord, CallSummary, Feedback, FeedbackReceipt, FeedbackRecord,
    reserve_call_id,
};
pub use self::experiment::{
    ArmPlan, ArmReport, Assignment, Combine, Experiment, Observation, Recorded, Report, Snapshot,
    Stopped,
};
pub use self::handle::{Registry, SuiteReader};
pub use self::keys::{IssuedKey, Key, KeyRole};
pub use self::page::{Page, Paging};
pub use self::sessions::SESSION_LIFE;
pub use self::versions::{
    Diff, DiffLine, DiffSide, Event, EventAction, FileDiff, Fingerprinted, Listed, Moved, Note,
    PRODUCTION, PromptFiles, Provenance, Published, Served, Shown, Version, VersionStatus,
    add_verdict, has_verdict, suite_name, text_diff,
};
