//! Compiles and runs prompts: settings, files, caches and calls to models.
//!
//! It connects the pure compiler to the file system and the providers. It stores nothing, and reports each
//! call to a [`CallSink`] instead.

mod bound;
mod cache;
mod check;
pub mod disk;
mod embed;
mod folder;
pub mod fork;
mod host;
mod init;
mod inspection;
mod mask_key;
mod memory;
mod models;
mod names;
mod open;
mod options;
mod preview;
mod providers;
mod recording;
mod records;
mod redact;
mod reply;
mod retirement;
mod run;
mod runtime;
mod scan;
mod settings;
mod snapshot;

pub use self::bound::BoundPrompt;
pub use self::cache::{CacheUse, Kept, Key, prompt_weight};
pub use self::check::Checked;
pub use self::embed::{Embedder, Embeddings};
pub use self::host::Progress;
pub use self::init::init;
pub use self::inspection::Inspection;
pub use self::models::Models;
pub use self::names::{Name, is_path};
pub use self::options::{Options, WarningListener};
pub use self::preview::{Outline, Owner, Preview, Stretch};
pub use self::providers::Provider;
pub use self::recording::{Attribution, Recording};
pub use self::records::{Record, Records, field};
pub use self::redact::Redactor;
pub use self::reply::{
    Call, Citation, Reply, RunError, StepReply, UsageSummary, json_span, with_exact_numbers,
};
pub use self::run::{CallSink, Ending, ModelClient, Run, RunResult, Sink, is_whole};
pub use self::runtime::{Count, Runtime};
pub use self::scan::{Scan, Spotted};
pub use self::settings::Settings;

/// The result of anything that can be refused or fail.
pub type Result<T, E = cuecard_core::Error> = std::result::Result<T, E>;
