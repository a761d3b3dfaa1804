//! Arguments of the `batch` command. Doc comments here are the help text.

use std::path::PathBuf;

use clap::Args;

use super::{PromptArgs, SendFlags};

#[derive(Args)]
pub(crate) struct Batch {
    #[command(flatten)]
    pub(crate) call: PromptArgs,
    /// A CSV, spreadsheet or JSON Lines file whose columns are the prompt's inputs
    pub(crate) rows: PathBuf,
    /// The .jsonl or .csv file for the results; rows that have a result in it are not sent again
    #[arg(long, short, value_name = "FILE", required_unless_present = "dry_run")]
    pub(crate) output: Option<PathBuf>,
    /// Estimate the tokens and the cost, without calling the model
    #[arg(long)]
    pub(crate) dry_run: bool,
    /// Start no row that is expected to take this run past this many US dollars
    #[arg(long, value_name = "USD")]
    pub(crate) max_cost: Option<f64>,
    /// Maximum number of requests per minute
    #[arg(long, value_name = "N")]
    pub(crate) rate_limit: Option<f64>,
    /// Field separator of the rows, if it is detected incorrectly
    #[arg(long, value_name = "C")]
    pub(crate) separator: Option<char>,
    /// Line number of the header, if it is detected incorrectly
    #[arg(long, value_name = "N")]
    pub(crate) header_line: Option<usize>,
    /// Ignore cached responses
    #[arg(long)]
    pub(crate) no_cache: bool,
    #[command(flatten)]
    pub(crate) sending: SendFlags,
}
