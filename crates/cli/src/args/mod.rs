//! The commands and their flags. The comments here are the help text.

mod evals;
mod registry;
mod serving;
mod traffic;

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueHint};
use clap_complete::Shell;
use serde::de::DeserializeOwned;

pub(crate) use self::evals::{Eval, Evals, Optimize, Reporting, Trying};
pub(crate) use self::registry::Registry;
pub(crate) use self::serving::{Keys, Serve};
pub(crate) use self::traffic::{Experiment, Plan, Traffic};

/// Compile a prompt and real data into a request that fits the model's window, and run it.
#[derive(Parser)]
#[command(
    name = "cuecard",
    version,
    after_help = "\
Start with:
  cuecard init demo
  cuecard compile demo/prompt.yaml --inputs demo/inputs.yaml

Exit codes: 0 done; 1 input refused, or a check failed; 2 could not run; 3 the gate is inconclusive."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Print the result, or the error, as JSON
    #[arg(long, global = true, display_order = 100)]
    pub(crate) json: bool,
    /// Read settings from FILE, and not from the nearest cuecard.yaml
    #[arg(long, global = true, value_name = "FILE", display_order = 100)]
    pub(crate) settings: Option<PathBuf>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Compile a prompt and its inputs into a request, and show what went into it
    Compile {
        #[command(flatten)]
        call: Call,
        /// Print only the request's body, as JSON; a list of them if the prompt splits
        #[arg(long)]
        request: bool,
    },
    /// Compile a prompt, call the model and check its reply
    Run {
        #[command(flatten)]
        call: Call,
        #[command(flatten)]
        sending: Sending,
    },
    /// Find mistakes in prompt files, without inputs
    Check {
        /// A prompt file, a folder to search, or a published prompt
        #[arg(default_value = ".")]
        path: PathBuf,
        #[command(flatten)]
        budget: Budget,
        /// Fail on warnings too
        #[arg(long)]
        strict: bool,
    },
    /// Count the tokens of a text, a document or an image
    Count {
        /// The file; standard input if it is left out or `-`
        file: Option<PathBuf>,
        #[command(flatten)]
        reading: Reading,
    },
    /// Show the chunks that a file is cut into, and whether a model can take it
    Inspect {
        /// The file; standard input if it is `-`
        file: PathBuf,
        #[command(flatten)]
        reading: Reading,
        /// The character between a table's cells, if it is not found rightly
        #[arg(long, value_name = "C")]
        separator: Option<char>,
        /// The line that a table's header is on, if it is not found rightly
        #[arg(long, value_name = "N")]
        header_line: Option<usize>,
        /// Read a workbook's hidden sheets, rows and columns too
        #[arg(long)]
        include_hidden: bool,
    },
    /// Find injections and sensitive data in a text or a file
    Scan {
        /// The file; standard input if it is left out or `-`
        file: Option<PathBuf>,
        /// Judge the text as a document or a tool's result, and not as typed by a user
        #[arg(long)]
        document: bool,
        /// Read one {"text": …} a line, and print one result a line as JSON
        #[arg(long)]
        jsonl: bool,
        /// The encoding of the text, if it is not UTF-8, such as gbk
        #[arg(long, value_name = "E")]
        encoding: Option<String>,
    },
    #[command(flatten)]
    Registry(Registry),
    #[command(flatten)]
    Traffic(Traffic),
    #[command(flatten)]
    Evals(Evals),
    /// Serve chat completions and the REST API
    Serve(Serve),
    /// List, make and revoke the server's keys
    Keys {
        #[command(subcommand)]
        command: Option<Keys>,
    },
    /// List the known models
    Models {
        /// Only those whose id holds this text
        filter: Option<String>,
    },
    /// Start a project: settings, a prompt and inputs that compile
    Init {
        /// The folder to write into
        #[arg(default_value = ".", value_hint = ValueHint::DirPath)]
        folder: PathBuf,
    },
    /// Print the JSON Schema of the prompt file, for editors
    Schema,
    /// Print a script that completes cuecard's commands in a shell
    Completions {
        /// The shell
        shell: Shell,
    },
}

#[derive(Args)]
pub(crate) struct Call {
    /// A prompt file, or a published prompt: support, support@2 or support@canary,production
    #[arg(value_name = "REF", value_hint = ValueHint::FilePath)]
    pub(crate) prompt: String,
    /// A YAML or JSON map of inputs; its paths are relative to it
    #[arg(long, value_name = "FILE")]
    pub(crate) inputs: Option<PathBuf>,
    /// Set an input, read as its declared type; may be repeated
    #[arg(long, value_name = "NAME=TEXT", value_parser = assignment)]
    pub(crate) set: Vec<(String, String)>,
    /// Attach a file, folder or pattern to a `files` input, in place of those in --inputs; may be repeated
    #[arg(long, value_name = "NAME=PATH", value_parser = assignment)]
    pub(crate) file: Vec<(String, String)>,
    #[command(flatten)]
    pub(crate) budget: Budget,
    /// Grant a scope that sections require; may be repeated
    #[arg(long, value_name = "SCOPE")]
    pub(crate) grant: Vec<String>,
    /// The encoding of text files that are not UTF-8, such as gbk
    #[arg(long, value_name = "E")]
    pub(crate) encoding: Option<String>,
}

#[derive(Args)]
pub(crate) struct Sending {
    /// The user, session or account that it is for; it gets its arm of a live experiment
    #[arg(long, value_name = "U")]
    pub(crate) unit: Option<String>,
    /// Print the reply as it comes; with --json, one object a line
    #[arg(long)]
    pub(crate) stream: bool,
    /// A model to try if the ones before it fail, in place of the prompt's; may be repeated
    #[arg(long, value_name = "M")]
    pub(crate) fallback: Vec<String>,
    /// The longest wait for the reply or, in a stream, for its next piece
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) timeout: Option<Duration>,
    /// How often a request that fails is sent again
    #[arg(long, value_name = "N")]
    pub(crate) retries: Option<u32>,
}

#[derive(Args)]
pub(crate) struct Budget {
    /// The model, in place of the prompt's, such as openai/gpt-5.4-mini
    #[arg(long, value_name = "M")]
    pub(crate) model: Option<String>,
    /// The tokens that the request and the reply may take together
    #[arg(long, value_name = "N")]
    pub(crate) window: Option<usize>,
    /// The tokens that are kept for the reply
    #[arg(long, value_name = "N")]
    pub(crate) reserve: Option<usize>,
}

#[derive(Args)]
pub(crate) struct Reading {
    /// The model, such as openai/gpt-5.4-mini
    #[arg(long, value_name = "M")]
    pub(crate) model: Option<String>,
    /// The encoding of the text, if it is not UTF-8, such as gbk
    #[arg(long, value_name = "E")]
    pub(crate) encoding: Option<String>,
    /// The file's media type, in place of what its extension says, such as text/csv
    #[arg(long, value_name = "TYPE")]
    pub(crate) media_type: Option<String>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let time = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.filter(|time| !time.is_zero()).ok_or("write a number of seconds above 0")
}

fn one_of<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| serde_json::from_value(word.into()))
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("write a name, `=` and a value")?;
    Ok((name.to_owned(), value.to_owned()))
}
