//! Compiles and runs prompts: settings, files, caches and calls to models.
//!
//! This crate connects the pure compiler to the file system and to model providers. It has no database, and
//! reports each call to a [`CallSink`] instead. Start with [`Runtime`].

mod cache;
mod compile;
mod config;
mod embed;
mod files;
mod project;
mod redact;
mod response;
mod run;
mod runtime;

pub use self::cache::{CacheStats, CacheValue, Key, prompt_weight};
pub use self::compile::{
    Checked, Count, Inspection, Outline, Owner, Preview, Record, Records, Scan, ScanFinding,
    TextSpan, field,
};
pub use self::config::{
    Attribution, Embedder, Embeddings, Models, Name, Options, Progress, Provider, Recording,
    Settings, WarningListener, is_path,
};
pub use self::files::{disk, fork};
pub use self::project::init;
pub use self::redact::Redactor;
pub use self::response::{
    Call, Citation, Reply, RunError, StepReply, UsageSummary, json_span, with_exact_numbers,
};
pub use self::run::{BoundPrompt, RunResult, Sink, is_whole};
pub use self::runtime::{CallSink, ModelClient, Run, RunOutcome, Runtime};

/// The result of an operation that can fail with diagnostics.
pub type Result<T, E = cuecard_core::Error> = std::result::Result<T, E>;
