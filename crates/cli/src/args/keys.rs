//! Arguments of the API key commands. Doc comments here are the help text.

use std::num::NonZeroU32;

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
        /// A client uses prompts, a viewer reads, an editor also runs and publishes, and an admin can do everything
        #[arg(long, default_value = "client", value_parser = one_of::<KeyRole>(&["client", "viewer", "editor", "admin"]))]
        role: KeyRole,
        /// Grant the key a scope that prompt sections require; can be repeated
        #[arg(long, value_name = "SCOPE")]
        scope: Vec<String>,
        /// When the key stops working: a date, a timestamp, or a duration such as 30d
        #[arg(long, value_name = "WHEN")]
        expires: Option<String>,
        /// Maximum number of requests in any minute
        #[arg(long, value_name = "N")]
        rpm: Option<NonZeroU32>,
        /// Maximum spending in a calendar month, in US dollars
        #[arg(long, value_name = "USD")]
        budget: Option<f64>,
        /// Allow only this model, or those that match a prefix such as 'openai/*'; can be repeated
        #[arg(long, value_name = "MODEL", value_delimiter = ',')]
        model: Vec<String>,
        /// Allow a client key only this prompt; can be repeated
        #[arg(long, value_name = "NAME", value_delimiter = ',')]
        prompt: Vec<String>,
    },
    /// Revoke an API key
    Revoke {
        /// Name of the key
        name: String,
    },
}
