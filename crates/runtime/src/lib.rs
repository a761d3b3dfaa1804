//! Compiles and runs prompts: settings, files, caches and calls to models.
//!
//! This crate connects the pure compiler to the file system and to model providers. It has no database, and
//! reports each call to a [`CallSink`] instead. Start with [`Runtime`].
//!
//! Without the `providers` feature, it only compiles, and contains no network code.

mod bound;
mod cache;
mod compile;
mod config;
#[cfg(feature = "providers")]
mod download;
mod embed;
mod files;
mod json;
mod project;
#[cfg(feature = "providers")]
mod redact;
#[cfg(feature = "providers")]
mod response;
#[cfg(feature = "providers")]
mod run;
mod runtime;

pub use self::bound::BoundPrompt;
#[cfg(feature = "providers")]
pub use self::cache::ResponseKey;
pub use self::cache::{CacheKey, CacheStats, CacheValue, prompt_weight};
pub use self::compile::{
    Checked, Count, Inspection, Preview, Record, Records, RequestAnnotator, Scan, ScanFinding,
    SpanOrigin, TextSpan, find_field,
};
pub use self::config::{
    Access, Approval, ApprovalRequest, Attribution, Embedder, Embeddings, GatewaySettings, Models,
    Name, Options, OutputType, OutputValidator, Progress, Provider, Recording, Retention, Settings,
    Toolbox, WarningListener, is_path,
};
pub use self::files::{disk, fork};
pub use self::json::{json_span, with_exact_numbers};
pub use self::project::init;
#[cfg(feature = "providers")]
pub use self::redact::Redactor;
#[cfg(feature = "providers")]
pub use self::response::{Call, Citation, Reply, RunError, StepReply, UsageSummary};
#[cfg(feature = "providers")]
pub use self::run::{
    DEFAULT_CONCURRENCY, Estimate, RunResult, TextCallback, all_items_fit, min_text_tokens,
};
#[cfg(feature = "providers")]
pub use self::runtime::{CallSink, ModelClient, Run, RunOutcome};
pub use self::runtime::{CatalogUpdate, Runtime};

/// The result of an operation that can fail with diagnostics.
pub type Result<T, E = cuecard_core::Error> = std::result::Result<T, E>;
