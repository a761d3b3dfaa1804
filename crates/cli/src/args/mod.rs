//! The commands and their flags. Doc comments here are the help text.

mod batch;
mod call_log;
mod evals;
mod experiments;
mod keys;
mod registry;
#[cfg(feature = "server")]
mod serving;

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueHint};
use clap_complete::Shell;
use cuecard::conversation::Protocol;
use serde::de::DeserializeOwned;

pub(crate) use self::batch::Batch;
pub(crate) use self::call_log::{CallLog, CallSelection};
pub(crate) use self::evals::{Eval, EvalFlags, Evals, Optimize, ReportFlags};
pub(crate) use self::experiments::{CreateExperiment, Experiment};
pub(crate) use self::keys::Keys;
pub(crate) use self::registry::{AuditFlags, Registry, Transfer};
#[cfg(feature = "server")]
pub(crate) use self::serving::Serve;

/// Compile a prompt and its inputs into an LLM request that fits the context window, and run it.
#[derive(Parser)]
#[command(
    name = "cuecard",
    version,
    after_help = "\
Get started:
  cuecard init demo
  cuecard compile demo/prompt.yaml --inputs demo/inputs.yaml

Exit codes: 0 success; 1 input rejected or check failed; 2 could not run; 3 release gate inconclusive."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Print the result or error as JSON
    #[arg(long, global = true, display_order = 100)]
    pub(crate) json: bool,
    /// Read settings from FILE instead of the nearest cuecard.yaml
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    pub(crate) settings: Option<PathBuf>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Compile a prompt and its inputs into a request, and show what was included or dropped
    Compile {
        #[command(flatten)]
        call: PromptArgs,
        /// Print only the JSON request body, or a list of bodies if the prompt uses `split`
        #[arg(long)]
        request: bool,
    },
    /// Compile a prompt, call the model and validate its response
    Run {
        #[command(flatten)]
        call: PromptArgs,
        #[command(flatten)]
        flags: RunFlags,
    },
    /// Run a prompt on every row of a table, and resume where an earlier run stopped
    Batch(Box<Batch>),
    /// Check prompt files for errors; no inputs are needed
    Check {
        /// A prompt file, a directory to search, or a published prompt
        #[arg(default_value = ".")]
        path: PathBuf,
        #[command(flatten)]
        budget: BudgetFlags,
        /// Treat warnings as errors
        #[arg(long)]
        strict: bool,
    },
    /// Count the tokens in a text, document or image
    Count {
        /// File to count; reads standard input if omitted or `-`
        file: Option<PathBuf>,
        #[command(flatten)]
        file_flags: FileFlags,
    },
    /// Show how a file is split into chunks, and whether a model supports it
    Inspect {
        /// File to inspect, or `-` for standard input
        file: PathBuf,
        #[command(flatten)]
        file_flags: FileFlags,
        /// Field separator of a table, if it is detected incorrectly
        #[arg(long, value_name = "C")]
        separator: Option<char>,
        /// Line number of a table's header, if it is detected incorrectly
        #[arg(long, value_name = "N")]
        header_line: Option<usize>,
        /// Include a spreadsheet's hidden sheets, rows and columns
        #[arg(long)]
        include_hidden: bool,
    },
    /// Scan text or a file for prompt injection and sensitive data
    Scan {
        /// File to scan; reads standard input if omitted or `-`
        file: Option<PathBuf>,
        /// Treat the text as a document or tool result instead of a user's message
        #[arg(long)]
        document: bool,
        /// Read one {"text": …} object per line, and print one JSON result per line
        #[arg(long)]
        jsonl: bool,
        /// Encoding of the text if it is not UTF-8, such as gbk
        #[arg(long, value_name = "E")]
        encoding: Option<String>,
    },
    #[command(flatten)]
    Registry(Registry),
    #[command(flatten)]
    Transfer(Transfer),
    #[command(flatten)]
    CallLog(CallLog),
    /// Run A/B tests that compare prompt versions on live traffic
    #[command(subcommand)]
    Experiment(Experiment),
    #[command(flatten)]
    Evals(Evals),
    /// Serve OpenAI's and Anthropic's APIs, the REST API and the web console
    #[cfg(feature = "server")]
    Serve(Serve),
    /// List, create and revoke the server's API keys
    Keys {
        #[command(subcommand)]
        command: Option<Keys>,
    },
    /// List the known models, or update the catalogue
    #[command(args_conflicts_with_subcommands = true)]
    Models {
        /// List the models whose ID contains this text, including retired ones
        filter: Option<String>,
        #[command(subcommand)]
        command: Option<ModelsCommand>,
    },
    /// Create a project with settings, an example prompt and inputs
    Init {
        /// Directory to create the project in
        #[arg(default_value = ".", value_hint = ValueHint::DirPath)]
        folder: PathBuf,
    },
    /// Print the JSON Schema for prompt files, for use in editors
    Schema {
        /// Print the server's OpenAPI document instead
        #[cfg(feature = "server")]
        #[arg(long)]
        openapi: bool,
    },
    /// Print a shell completion script
    Completions {
        /// Shell to generate the script for
        shell: Shell,
    },
}

#[derive(Subcommand)]
pub(crate) enum ModelsCommand {
    /// Refresh the catalogue's models, limits and prices from LiteLLM's table
    Update {
        /// Path or URL of the table. Default: the latest one on GitHub
        #[arg(value_name = "FILE|URL")]
        source: Option<String>,
        /// Write the catalogue to this file instead of the cache directory
        #[arg(long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

#[derive(Args)]
pub(crate) struct PromptArgs {
    /// A prompt file, or a published prompt such as support, support@2 or support@canary,production
    #[arg(value_name = "REF", value_hint = ValueHint::FilePath)]
    pub(crate) prompt: String,
    /// YAML or JSON map of inputs; paths in it are relative to that file
    #[arg(long, value_name = "FILE")]
    pub(crate) inputs: Option<PathBuf>,
    /// Set an input, parsed as its declared type; can be repeated
    #[arg(long, value_name = "NAME=TEXT", value_parser = assignment)]
    pub(crate) set: Vec<(String, String)>,
    /// Attach a file, directory or glob to a `files` input, replacing the files in --inputs; can be repeated
    #[arg(long, value_name = "NAME=PATH", value_parser = assignment)]
    pub(crate) file: Vec<(String, String)>,
    #[command(flatten)]
    pub(crate) budget: BudgetFlags,
    /// Grant a scope that prompt sections require; can be repeated
    #[arg(long, value_name = "SCOPE")]
    pub(crate) grant: Vec<String>,
    /// Encoding of text files that are not UTF-8, such as gbk
    #[arg(long, value_name = "E")]
    pub(crate) encoding: Option<String>,
}

#[derive(Args)]
pub(crate) struct RunFlags {
    /// User, session or account ID, which selects the variant in a running A/B test
    #[arg(long, value_name = "U")]
    pub(crate) unit: Option<String>,
    /// Stream the response as it arrives; with --json, print one object per line
    #[arg(long)]
    pub(crate) stream: bool,
    #[command(flatten)]
    pub(crate) sending: SendFlags,
}

#[derive(Args)]
pub(crate) struct SendFlags {
    /// Number of requests in flight at once. Default: 4 for the parts of a split, and 16 for a batch
    #[arg(long, short = 'j', value_name = "N")]
    pub(crate) concurrency: Option<usize>,
    /// Model to try if the previous ones fail, replacing the prompt's fallbacks; can be repeated
    #[arg(long, value_name = "M")]
    pub(crate) fallback: Vec<String>,
    /// Maximum time to wait for the response or, when streaming, for the next chunk
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) timeout: Option<Duration>,
    /// Number of times to retry a failed request
    #[arg(long, value_name = "N")]
    pub(crate) retries: Option<u32>,
}

#[derive(Args)]
pub(crate) struct BudgetFlags {
    /// Model to use instead of the prompt's model, such as openai/gpt-5.4-mini
    #[arg(long, value_name = "M")]
    pub(crate) model: Option<String>,
    /// API to write the request for, instead of the provider's usual one
    #[arg(long, value_parser = one_of::<Protocol>(&["chat", "responses", "anthropic", "gemini"]))]
    pub(crate) api: Option<Protocol>,
    /// Context window in tokens, shared by the request and the response
    #[arg(long, value_name = "N")]
    pub(crate) window: Option<usize>,
    /// Number of tokens to reserve for the response
    #[arg(long, value_name = "N")]
    pub(crate) reserve: Option<usize>,
}

#[derive(Args)]
pub(crate) struct FileFlags {
    /// Model to use, such as openai/gpt-5.4-mini
    #[arg(long, value_name = "M")]
    pub(crate) model: Option<String>,
    /// Encoding of the text if it is not UTF-8, such as gbk
    #[arg(long, value_name = "E")]
    pub(crate) encoding: Option<String>,
    /// Media type of the file, such as text/csv; overrides the file extension
    #[arg(long, value_name = "TYPE")]
    pub(crate) media_type: Option<String>,
}

/// Parses a positive number of seconds.
fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("expected a number of seconds greater than 0")
}

/// Returns a parser that accepts one of `words` and deserializes it as a `T`.
fn one_of<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| serde_json::from_value(word.into()))
}

/// Parses `NAME=VALUE`.
fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}
