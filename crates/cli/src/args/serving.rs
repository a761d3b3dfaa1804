//! Arguments of the server and API key commands. Doc comments here are the help text.

use std::time::Duration;

use clap::{Args, Subcommand, value_parser};
use cuecard::keys::KeyRole;

use super::{one_of, seconds};

#[derive(Args)]
#[cfg(feature = "server")]
pub(crate) struct Serve {
    /// Address to listen on; port 0 picks a free port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8642")]
    pub(crate) listen: String,
    /// Serve the examples from a temporary database, with a simulated model and history
    #[arg(long)]
    pub(crate) demo: bool,
    /// Maximum size of a request body. Default: 96
    #[arg(long, value_name = "MB", value_parser = value_parser!(u32).range(1..=4096))]
    pub(crate) max_body: Option<u32>,
    /// Maximum duration of a request. Default: 3600
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) timeout: Option<Duration>,
    /// Maximum number of concurrent requests. Default: 2048
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000))]
    pub(crate) concurrency: Option<u32>,
}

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
