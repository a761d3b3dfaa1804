//! The server and its keys. The comments here are the help text.

use std::time::Duration;

use clap::{Args, Subcommand, value_parser};
use cuecard::keys::KeyRole;

use super::{one_of, seconds};

#[derive(Args)]
pub(crate) struct Serve {
    /// The address to listen at; port 0 takes a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8642")]
    pub(crate) listen: String,
    /// Serve the examples from a throwaway store, with a simulated history and model
    #[arg(long)]
    pub(crate) demo: bool,
    /// The largest body of a request. Default: 96
    #[arg(long, value_name = "MB", value_parser = value_parser!(u32).range(1..=4096))]
    pub(crate) max_body: Option<u32>,
    /// The longest time of a request. Default: 600
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) timeout: Option<Duration>,
    /// The most requests under way at once. Default: 512
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000))]
    pub(crate) concurrency: Option<u32>,
}

#[derive(Subcommand)]
pub(crate) enum Keys {
    /// List the keys, without their secrets
    List,
    /// Make a key, and print it this once
    Create {
        /// Its name, for the log
        name: String,
        /// A client uses prompts and gives feedback; an admin may do all
        #[arg(long, default_value = "client", value_parser = one_of::<KeyRole>(&["client", "admin"]))]
        role: KeyRole,
        /// Grant its calls a scope that sections require; may be repeated
        #[arg(long, value_name = "SCOPE")]
        scope: Vec<String>,
    },
    /// Revoke a key
    Revoke {
        /// Its name
        name: String,
    },
}
