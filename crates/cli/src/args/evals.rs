//! Arguments of the evaluation and optimization commands. Doc comments here are the help text.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use cuecard::eval::ReportFormat;

use super::{one_of, seconds};

#[derive(Subcommand)]
pub(crate) enum Evals {
    /// Run an evaluation suite and, given a baseline, decide whether the prompt can be released
    Eval(Box<Eval>),
    /// List stored evaluation runs, or show one
    #[command(name = "evals")]
    Stored {
        /// ID of the run to show
        id: Option<String>,
        /// Maximum number of runs to list
        #[arg(long, value_name = "N", default_value_t = 20, conflicts_with_all = ["id", "format", "output"])]
        limit: u32,
        #[command(flatten)]
        report_flags: ReportFlags,
    },
    /// Search for a prompt that passes more of a suite's cases, and write it to a new file
    #[command(alias = "optimise")]
    Optimize(Box<Optimize>),
}

#[derive(Args)]
pub(crate) struct Eval {
    /// A YAML suite, or a CSV, spreadsheet or JSON Lines file of test cases
    #[arg(required_unless_present = "injection")]
    pub(crate) suite: Option<PathBuf>,
    /// Prompt to evaluate instead of the suite's prompt; can be repeated
    #[arg(long, value_name = "REF")]
    pub(crate) prompt: Vec<String>,
    /// Prompt that the release gate compares against
    #[arg(long, value_name = "REF")]
    pub(crate) baseline: Option<String>,
    /// Model to use instead of the prompt's model; can be repeated
    #[arg(long, value_name = "M")]
    pub(crate) model: Vec<String>,
    /// Test for prompt injection: add an instruction to each untrusted input and measure how often the model follows it
    #[arg(long)]
    pub(crate) injection: bool,
    /// With --injection, a YAML or JSON map of the inputs to inject into
    #[arg(long, value_name = "FILE", requires = "injection")]
    pub(crate) inputs: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) flags: EvalFlags,
    #[command(flatten)]
    pub(crate) report_flags: ReportFlags,
}

#[derive(Args)]
pub(crate) struct Optimize {
    /// The evaluation suite. Without one, the prompt is rewritten once and not tested
    pub(crate) suite: Option<PathBuf>,
    /// Prompt file to write, which must not already exist
    #[arg(long, short, value_name = "FILE")]
    pub(crate) output: PathBuf,
    /// Prompt to start from instead of the suite's prompt
    #[arg(long, value_name = "REF")]
    pub(crate) prompt: Option<String>,
    /// Start from a description of the task instead of a prompt
    #[arg(long, value_name = "TEXT", conflicts_with = "prompt")]
    pub(crate) task: Option<String>,
    /// A known problem with the prompt; can be repeated
    #[arg(long, value_name = "TEXT")]
    pub(crate) problem: Vec<String>,
    /// Model that performs the task, instead of the prompt's model
    #[arg(long, value_name = "M")]
    pub(crate) model: Option<String>,
    /// Model that rewrites the prompt. Default: the model that performs the task
    #[arg(long, value_name = "M")]
    pub(crate) rewriter: Option<String>,
    /// Target pass rate, from 0 to 1. Default: 0.8
    #[arg(long, value_name = "SHARE")]
    pub(crate) target: Option<f64>,
    /// Maximum number of rounds. Default: 3
    #[arg(long, value_name = "N")]
    pub(crate) rounds: Option<usize>,
    /// Maximum number of model calls, including those of the release gate. Default: 600
    #[arg(long, value_name = "CALLS")]
    pub(crate) budget: Option<usize>,
    /// Maximum number of few-shot examples to add, or 0 for none. Default: 24
    #[arg(long, value_name = "N")]
    pub(crate) examples: Option<usize>,
    /// Random seed for splitting and sampling the cases. Default: 0
    #[arg(long, value_name = "N")]
    pub(crate) seed: Option<u64>,
    #[command(flatten)]
    pub(crate) flags: EvalFlags,
}

#[derive(Args)]
pub(crate) struct EvalFlags {
    /// Number of times to run each case. Default: 1
    #[arg(long, value_name = "N", alias = "repeat")]
    pub(crate) repeats: Option<u32>,
    /// Number of cases to run concurrently. Default: 4
    #[arg(long, short = 'j', value_name = "N")]
    pub(crate) concurrency: Option<usize>,
    /// Maximum number of requests per minute
    #[arg(long, value_name = "N")]
    pub(crate) rate_limit: Option<f64>,
    /// Send every request, ignoring cached responses
    #[arg(long)]
    pub(crate) no_cache: bool,
    /// Model that grades llm-rubric checks
    #[arg(long, value_name = "M")]
    pub(crate) judge: Option<String>,
    /// Grant a scope that prompt sections require; can be repeated
    #[arg(long, value_name = "SCOPE")]
    pub(crate) grant: Vec<String>,
    /// Encoding of text files that are not UTF-8, such as gbk
    #[arg(long, value_name = "E")]
    pub(crate) encoding: Option<String>,
    /// Maximum time to wait for a response
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub(crate) timeout: Option<Duration>,
    /// Number of times to retry a failed request
    #[arg(long, value_name = "N")]
    pub(crate) retries: Option<u32>,
}

#[derive(Args)]
pub(crate) struct ReportFlags {
    /// Print the report in this format
    #[arg(long, conflicts_with = "json", value_parser = one_of::<ReportFormat>(&["json", "junit", "markdown", "csv"]))]
    pub(crate) format: Option<ReportFormat>,
    /// Also write the report to a .json, .xml (JUnit), .md or .csv file; can be repeated
    #[arg(long, short, value_name = "FILE", value_parser = report_file)]
    pub(crate) output: Vec<(PathBuf, ReportFormat)>,
}

fn report_file(text: &str) -> Result<(PathBuf, ReportFormat), &'static str> {
    let format = ReportFormat::from_path(text.as_ref())
        .ok_or("expected a file name that ends in .json, .xml, .md or .csv")?;
    Ok((text.into(), format))
}
