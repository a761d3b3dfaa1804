//! Arguments of the A/B test commands. Doc comments here are the help text.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use cuecard::experiment::{Allocation, Combine, Direction};

use super::registry::ReleaseFlags;
use super::{assignment, one_of};

#[derive(Subcommand)]
pub(crate) enum Experiment {
    /// Start an A/B test on the traffic of the first variant's prompt
    Create(Box<CreateExperiment>),
    /// Assign a user to a variant; the assignment never changes
    Assign {
        /// ID of the A/B test
        id: String,
        /// User, session or account ID
        unit: String,
    },
    /// Record feedback for one user, or import feedback from a file
    #[command(allow_negative_numbers = true)]
    Record {
        /// ID of the A/B test
        id: String,
        /// User, session or account ID
        #[arg(required_unless_present = "file")]
        unit: Option<String>,
        /// Value of the metric
        #[arg(required_unless_present = "file")]
        value: Option<f64>,
        /// Idempotency key; repeating a key has no effect
        #[arg(long, value_name = "K")]
        key: Option<String>,
        /// CSV, spreadsheet or JSON Lines file with the fields `unit`, `value` and optionally `key`
        #[arg(long, value_name = "FILE", conflicts_with_all = ["unit", "value", "key"])]
        file: Option<PathBuf>,
        /// Encoding of the file if it is not UTF-8, such as gbk
        #[arg(long, value_name = "E", requires = "file")]
        encoding: Option<String>,
    },
    /// Show each variant's mean, the differences with confidence intervals, and the verdict
    Report {
        /// ID of the A/B test
        id: String,
    },
    /// Stop an A/B test
    Stop {
        /// ID of the A/B test
        id: String,
        /// Point the production label at the winner; if there is no winner, the test keeps running
        #[arg(long)]
        promote: bool,
        #[command(flatten)]
        release: ReleaseFlags,
    },
    /// List the A/B tests, newest first
    List,
}

#[derive(Args)]
pub(crate) struct CreateExperiment {
    /// ID for the A/B test, which cannot be reused
    pub(crate) id: String,
    /// A variant and its prompt; give at least two, with the control first
    #[arg(long, value_name = "NAME=REF", value_parser = assignment, required = true, num_args = 1..)]
    pub(crate) arm: Vec<(String, String)>,
    /// A variant's share of the traffic in a split; give it for every variant or for none
    #[arg(long, value_name = "NAME=N", value_parser = weight)]
    pub(crate) weight: Vec<(String, f64)>,
    /// How new users are assigned to variants; `bandit` means thompson. Default: split
    #[arg(long, value_parser = one_of::<Allocation>(&["split", "thompson", "ucb1", "bandit"]))]
    pub(crate) policy: Option<Allocation>,
    /// Name of the metric. Default: score
    #[arg(long, value_name = "NAME")]
    pub(crate) metric: Option<String>,
    /// Whether higher or lower values are better. Default: higher
    #[arg(long, value_parser = one_of::<Direction>(&["higher", "lower"]))]
    pub(crate) direction: Option<Direction>,
    /// Minimum and maximum value of the metric. Default: 0..1
    #[arg(long, value_name = "LOW..HIGH", value_parser = range, allow_hyphen_values = true)]
    pub(crate) range: Option<(f64, f64)>,
    /// How to combine one user's feedback into a single observation. Default: mean
    #[arg(long, value_parser = one_of::<Combine>(&["mean", "last", "max"]))]
    pub(crate) combine: Option<Combine>,
    /// Significance level: the probability of declaring a false winner. Default: 0.05
    #[arg(long, value_name = "P")]
    pub(crate) alpha: Option<f64>,
    /// Number of users with feedback that each variant needs before a winner is declared. Default: 100
    #[arg(long, value_name = "N")]
    pub(crate) min_units: Option<u32>,
    /// Combined sample size of two variants at which the confidence interval is tightest. Default: 5000
    #[arg(long, value_name = "N")]
    pub(crate) tuning: Option<u32>,
    /// Use a fixed-horizon z-test, run once when each variant has feedback from N users
    #[arg(long, value_name = "N", conflicts_with_all = ["min_units", "tuning"])]
    pub(crate) horizon: Option<u32>,
    #[command(flatten)]
    pub(crate) release: ReleaseFlags,
}

fn weight(text: &str) -> Result<(String, f64), &'static str> {
    let (name, number) = assignment(text)?;
    Ok((name, number.parse().map_err(|_| "expected NAME=NUMBER")?))
}

/// Parses `LOW..HIGH`. A colon or a comma can also separate the numbers.
fn range(text: &str) -> Result<(f64, f64), &'static str> {
    let ends = text.split_once("..").or_else(|| text.split_once([':', ',']));
    let numbers =
        ends.and_then(|(low, high)| low.trim().parse().ok().zip(high.trim().parse().ok()));
    numbers.ok_or("expected two numbers, such as 1..5")
}
