//! Configuration: project settings, model metadata, providers and per-call options.

mod access;
mod embeddings;
#[cfg(feature = "providers")]
mod endpoint;
mod gateway;
pub(crate) mod memory;
pub(crate) mod model_location;
mod models;
mod names;
mod options;
#[cfg(feature = "providers")]
mod platform;
mod presets;
mod providers;
mod recording;
mod settings;
pub(crate) mod tokenizer;
mod toolbox;

pub use self::access::Access;
pub use self::embeddings::{Embedder, Embeddings};
pub use self::gateway::GatewaySettings;
pub use self::models::Models;
pub(crate) use self::models::{Catalog, convert_table};
pub use self::names::{Name, is_path};
pub use self::options::{Options, OutputType, OutputValidator, Progress, WarningListener};
#[cfg(feature = "providers")]
pub(crate) use self::presets::HUB;
pub use self::providers::Provider;
pub use self::recording::{Attribution, Recording, Retention};
pub(crate) use self::settings::SETTINGS_FILE;
pub use self::settings::Settings;
pub use self::toolbox::{Approval, ApprovalRequest, Toolbox};

/// Returns the error for an `action` that needs the network, in a build that has no network code.
#[cfg(not(feature = "providers"))]
pub(crate) fn needs_providers_feature(action: &str) -> cuecard_core::Diagnostic {
    let message = format!("{action} is not supported by this build");
    cuecard_core::Diagnostic::error(cuecard_core::Code::ProviderSettings, message)
        .hint("enable cuecard's `providers` feature")
}
