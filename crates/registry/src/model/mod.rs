//! The data types that the registry stores, shared by all of its operations.

mod event;
mod experiment;
mod files;
mod key;
mod origin;
mod plan;
mod reference;
mod version;

pub use self::event::{Event, EventAction};
pub use self::experiment::Assignment;
pub(crate) use self::experiment::{ExperimentState, StoredExperiment, check_id};
pub use self::files::PromptFiles;
pub use self::key::{IssuedKey, Key, KeyLimits, KeyRole, Permission};
pub use self::origin::AuditInfo;
pub(crate) use self::origin::{GitCommit, ResolvedAuditInfo};
pub(crate) use self::plan::DEFAULT_METRIC;
pub use self::plan::{ArmPlan, Combine, Experiment};
pub use self::reference::PRODUCTION;
pub(crate) use self::reference::Reference;
pub use self::version::{Provenance, Version, VersionStatus};
