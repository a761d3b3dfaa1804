//! The rules for stored state: prompt versions and labels, A/B tests, call records and API keys.
//!
//! The SQL is in `cuecard-store`, and compiling and running prompts is in `cuecard-runtime`.
//!
//! # Terms
//!
//! - A **reference** (`REF` on the command line) names a prompt: a file path, `name`, `name@version` or
//!   `name@label`.
//! - An **experiment** is an A/B test, and its **arms** are the variants. A **unit** is the user, session or
//!   account that is assigned to an arm.
//! - The **release gate** requires a version to pass an eval suite before it can go to production.
//!
//! # Modules
//!
//! Each module imports only those before it: `store`, `model`, `state`, `versions`, `experiments`, `serving`,
//! `release`, `calls`, `auth` and `maintenance`.

mod auth;
mod calls;
mod experiments;
mod maintenance;
mod model;
mod release;
mod serving;
mod state;
pub mod store;
mod units;
mod versions;

pub use self::auth::{RateLimited, SESSION_TTL};
pub use self::calls::{
    Backlog, CallFilter, CallRecord, CallStatus, CallSummary, Erased, Feedback, FeedbackReceipt,
    FeedbackRecord, FeedbackTarget, ForwardedCall, GroupBy, Pruned, UsageQuery, UsageRow,
    reserve_call_id,
};
pub use self::experiments::{ArmReport, Observation, ObservationCounts, Report, Snapshot};
pub use self::model::{
    ArmPlan, Assignment, AuditInfo, Combine, Event, EventAction, Experiment, IssuedKey, Key,
    KeyLimits, KeyRole, PRODUCTION, Permission, PromptFiles, Provenance, Version, VersionStatus,
};
pub use self::release::{
    Fingerprinted, LabelChange, Published, StoppedExperiment, add_verdict, has_verdict,
    split_promotion_source, suite_name,
};
pub use self::serving::Served;
pub use self::state::{Registry, SuiteReader};
pub use self::store::{Page, Paging};
pub use self::versions::{
    Diff, DiffLine, DiffSide, FileDiff, PromptSummary, VersionWithFiles, text_diff,
};
