//! The request and response types of every [`Operation`](crate::Operation), and the parsing of requests from JSON.
//!
//! The doc comments on the request types become descriptions in the OpenAPI document.

mod body;
mod call_log;
mod compile;
mod evals;
mod experiments;
mod files;
mod keys;
mod labels;
mod list;
mod usage;
mod versions;

pub use self::body::{deserialize, estimate_memory, parse_json};
pub use self::call_log::{
    Erase, FeedbackList, GetCall, GiveFeedback, ListCalls, ListFeedback, Prune,
};
pub use self::compile::{Compile, CompileResponse, PromptSource, Run, RunResponse};
pub use self::evals::{EvalPage, Evaluate, GetEval, ListEvals, Optimize, SuiteSource};
pub use self::experiments::{Assign, CreateExperiment, GetReport, ListExperiments, Record, Stop};
pub use self::files::{Count, FileInput, Inspect, Scan};
pub use self::keys::{CreateKey, ListKeys, RevokeKey};
pub use self::labels::{ListEvents, Promote, Rollback, Unlabel};
pub use self::list::{List, ListItem, MAX_PAGE_SIZE};
pub use self::usage::{GetUsage, UsageReport};
pub use self::versions::{
    Archive, Deprecate, DiffPrompts, GetVersion, ListPrompts, ListVersions, Publish,
    PublishResponse,
};
