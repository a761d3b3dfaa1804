//! Configuration: project settings, model metadata, providers and per-call options.

mod embeddings;
pub(crate) mod memory;
mod models;
mod names;
mod options;
mod providers;
mod recording;
mod settings;
pub(crate) mod tokenizer;

pub use self::embeddings::{Embedder, Embeddings};
pub use self::models::Models;
pub use self::names::{Name, is_path};
pub use self::options::{Options, Progress, WarningListener};
pub(crate) use self::providers::HUB;
pub use self::providers::Provider;
pub use self::recording::{Attribution, Recording};
pub(crate) use self::settings::SETTINGS_FILE;
pub use self::settings::Settings;
