//! Arguments of the API key commands. Doc comments here are the help text.

use clap::Subcommand;
use cuecard::keys::KeyRole;

use super::one_of;

#[derive(Subcommand)]
pub(crate) enum Keys {
    /// List the API keys, without their secrets
    List,
    /// Create an API key and print its secret, which is shown only once
    Create {
        /// Name of the key, shown in logs
        name: String,
        /// A client key can use prompts and send feedback; an admin key can do everything
        #[arg(long, default_value = "client", value_parser = one_of::<KeyRole>(&["client", "admin"]))]
        role: KeyRole,
        /// Grant the key a scope that prompt sections require; can be repeated
        #[arg(long, value_name = "SCOPE")]
        scope: Vec<String>,
    },
    /// Revoke an API key
    Revoke {
        /// Name of the key
        name: String,
    },
}
