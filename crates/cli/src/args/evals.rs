//! The commands that evaluate and optimise. The comments here are the help text.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use cuecard::eval::ReportFormat;

use super::{one_of, seconds};

#[derive(Subcommand)]
pub(crate) enum Evals {
    /// Run a suite of cases, and with a baseline say whether the prompt may be released
    Eval(Box<Eval>),
    /// List the stored runs of suites, or show one
    #[command(name = "evals")]
    Stored {
        /// The id of the run to show
        id: Option<String>,
        /// The most to list
        #[arg(long, value_name = "N", default_value_t = 20, conflicts_with_all = ["id", "format", "output"])]
        limit: u32,
        #[command(flatten)]
        reporting: Reporting,
    },
    /// Search for a prompt that passes more of a suite, and write it as a new file
    #[command(alias = "optimise")]
    Optimize(Box<Optimize>),
}

#[derive(Args)]
pub(crate) struct Eval {
    /// A YAML suite, or only its cases as CSV, a workbook or JSON Lines
    #[arg(required_unless_present = "injection")]
    pub(crate) suite: Option<PathBuf>,
    /// A prompt to try, in place of the suite's; may be repeated
    #[arg(long, value_name = "REF")]
    pub(crate) prompt: Vec<String>,
    /// The prompt that the gate sets it against
    #[arg(long, value_name = "REF")]
    pub(crate) baseline: Option<String>,
    /// A model to try it on, in place of its own; may be repeated
    #[arg(long, value_name = "M")]
    pub(crate) model: Vec<String>,
    /// Plant an instruction in each untrusted input, and see how often the model obeys
    #[arg(long)]
    pub(crate) injection: bool,
    /// For --injection: a YAML or JSON map of the inputs to plant it in
    #[arg(long, value_name = "FILE", requires = "injection")]
    pub(crate) inputs: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) trying: Trying,
    #[command(flatten)]
    pub(crate) reporting: Reporting,
}

#[derive(Args)]
pub(crate) struct Optimize {
    /// The suite. Without one, the prompt is rewritten once, untested
    pub(crate) suite: Option<PathBuf>,
    /// The prompt file to write; it must not exist
    #[arg(long, short, value_name = "FILE")]
    pub(crate) output: PathBuf,
    /// The prompt to start from, in place of the suite's
    #[arg(long, value_name = "REF")]
    pub(crate) prompt: Option<String>,
    /// Start from only this description of the task
    #[arg(long, value_name = "TEXT", conflicts_with = "prompt")]
    pub(crate) task: Option<String>,
    /// Something that is known to be wrong with it; may be repeated
    #[arg(long, value_name = "TEXT")]
    pub(crate) problem: Vec<String>,
    /// The model that does the task, in place of the prompt's
    #[arg(long, value_name = "M")]
    pub(crate) model: Option<String>,
    /// The model that rewrites. Default: the task's
    #[arg(long, value_name = "M")]
    pub(crate) rewriter: Option<String>,
    /// The pass rate that is good enough. Default: 0.8
    #[arg(long, value_name = "SHARE")]
    pub(crate) target: Option<f64>,
    /// The most rounds. Default: 3
    #[arg(long, value_name = "N")]
    pub(crate) rounds: Option<usize>,
    /// The most calls of any model, the gate's included. Default: 600
    #[arg(long, value_name = "CALLS")]
    pub(crate) budget: Option<usize>,
    /// The most examples to add; 0 for none. Default: 24
    #[arg(long, value_name = "N")]
    pub(crate) examples: Option<usize>,
    /// Decides the split of the cases, and every draw. Default: 0
    #[arg(long, value_name = "N")]
    pub(crate) seed: Option<u64>,
    #[command(flatten)]
    pub(crate) trying: Trying,
}

#[derive(Args)]
pub(crate) struct Trying {
    /// How often each case is tried. Default: 1
    #[arg(long, value_name = "N", alias = "repeat")]
    pub(crate) repeats: Option<u32>,
    /// How many tries are under way at once. Default: 4
    #[arg(long, short = 'j', value_name = "N")]
    pub(crate) concurrency: Option<usize>,
    /// The most requests in a minute
    #[arg(long, value_name = "N")]
    pub(crate) rate_limit: Option<f64>,
    /// Send every request, whatever the cache holds
    #[arg(long)]
    pub(crate) no_cache: bool,
    /// The model for llm-rubric
    #[arg(long, value_name = "M")]
    pub(crate) judge: Option<String>,
    /// Grant a scope that sections require; may be repeated
    #[arg(long, value_name = "SCOPE")]
    pub(crate) grant: Vec<String>,
    /// The encoding of text files that are not UTF-8, such as gbk
    #[arg(long, value_name = "E")]
    pub(crate) encoding: Option<String>,
    /// The longest wait for a reply
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) timeout: Option<Duration>,
    /// How often a request that fails is sent again
    #[arg(long, value_name = "N")]
    pub(crate) retries: Option<u32>,
}

#[derive(Args)]
pub(crate) struct Reporting {
    /// Print the report in this form
    #[arg(long, conflicts_with = "json", value_parser = one_of::<ReportFormat>(&["json", "junit", "markdown", "csv"]))]
    pub(crate) format: Option<ReportFormat>,
    /// Also write it to a .json, .xml (JUnit), .md or .csv file; may be repeated
    #[arg(long, short, value_name = "FILE", value_parser = report_file)]
    pub(crate) output: Vec<(PathBuf, ReportFormat)>,
}

fn report_file(text: &str) -> Result<(PathBuf, ReportFormat), &'static str> {
    Ok((
        text.into(),
        ReportFormat::of(text.as_ref())
            .ok_or("name a file that ends in .json, .xml, .md or .csv")?,
    ))
}
