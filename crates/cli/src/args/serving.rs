//! Arguments of the `serve` command. Doc comments here are the help text.

use std::time::Duration;

use clap::{Args, value_parser};

use super::seconds;

#[derive(Args)]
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
