//! The commands about live traffic: calls, feedback and experiments. The comments here are the help text.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use cuecard::experiment::{Allocation, Combine, Direction};

use super::registry::Release;
use super::{assignment, one_of};

#[derive(Subcommand)]
pub(crate) enum Traffic {
    /// List the newest recorded calls, or show one
    Calls {
        /// The id of the call to show
        #[arg(conflicts_with_all = ["prompt", "unit", "limit", "cases"])]
        id: Option<String>,
        /// Only those of the prompt of this name
        #[arg(long, value_name = "NAME")]
        prompt: Option<String>,
        /// Only those of this unit
        #[arg(long, value_name = "U")]
        unit: Option<String>,
        /// Print them as the cases of a suite, in JSON Lines; their text must have been recorded
        #[arg(long)]
        cases: bool,
        /// The most to list
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: u32,
    },
    /// Attach a rating or a measure to a call or a unit
    #[command(allow_missing_positional = true, allow_negative_numbers = true)]
    Feedback {
        /// The id that `run` printed
        #[arg(required_unless_present = "unit", conflicts_with = "unit")]
        call: Option<String>,
        /// The value
        value: f64,
        /// The unit that it is about, in place of a call
        #[arg(long, value_name = "U")]
        unit: Option<String>,
        /// What it measures. Default: the experiment's metric, else score
        #[arg(long, value_name = "NAME")]
        metric: Option<String>,
        /// An idempotency key: sending it again changes nothing
        #[arg(long, value_name = "K")]
        key: Option<String>,
    },
    /// Learn from live traffic which version is better
    #[command(subcommand)]
    Experiment(Experiment),
}

#[derive(Subcommand)]
pub(crate) enum Experiment {
    /// Start an experiment on the traffic of its first arm's prompt
    Create(Box<Plan>),
    /// Give a unit its arm, which never changes
    Assign {
        /// The experiment
        id: String,
        /// The user, session or account
        unit: String,
    },
    /// Record feedback on a unit, or a file of it
    #[command(allow_negative_numbers = true)]
    Record {
        /// The experiment
        id: String,
        /// The unit
        #[arg(required_unless_present = "file")]
        unit: Option<String>,
        /// The metric's value
        #[arg(required_unless_present = "file")]
        value: Option<f64>,
        /// An idempotency key: sending it again changes nothing
        #[arg(long, value_name = "K")]
        key: Option<String>,
        /// A CSV, workbook or JSON Lines file with `unit`, `value` and perhaps `key`
        #[arg(long, value_name = "FILE", conflicts_with_all = ["unit", "value", "key"])]
        file: Option<PathBuf>,
        /// The encoding of that file, if it is not UTF-8, such as gbk
        #[arg(long, value_name = "E", requires = "file")]
        encoding: Option<String>,
    },
    /// Show the means, their difference with its interval, and the verdict
    Report {
        /// The experiment
        id: String,
    },
    /// End an experiment
    Stop {
        /// The experiment
        id: String,
        /// Point production at the winner; without one, nothing is stopped
        #[arg(long)]
        promote: bool,
        #[command(flatten)]
        why: Release,
    },
    /// List the experiments, the newest first
    List,
}

#[derive(Args)]
pub(crate) struct Plan {
    /// Its id, which is used once
    pub(crate) id: String,
    /// An arm and its prompt; two or more, the control first
    #[arg(long, value_name = "NAME=REF", value_parser = assignment, required = true, num_args = 1..)]
    pub(crate) arm: Vec<(String, String)>,
    /// An arm's share of a split; give it for every arm or for none
    #[arg(long, value_name = "NAME=N", value_parser = weight)]
    pub(crate) weight: Vec<(String, f64)>,
    /// How a new unit gets its arm. Default: split; `bandit` is thompson
    #[arg(long, value_parser = one_of::<Allocation>(&["split", "thompson", "ucb1", "bandit"]))]
    pub(crate) policy: Option<Allocation>,
    /// The name of what is measured. Default: score
    #[arg(long, value_name = "NAME")]
    pub(crate) metric: Option<String>,
    /// Which way it is better. Default: higher
    #[arg(long, value_parser = one_of::<Direction>(&["higher", "lower"]))]
    pub(crate) direction: Option<Direction>,
    /// Its least and greatest value. Default: 0..1
    #[arg(long, value_name = "LOW..HIGH", value_parser = range, allow_hyphen_values = true)]
    pub(crate) range: Option<(f64, f64)>,
    /// How a unit's feedback becomes its one observation. Default: mean
    #[arg(long, value_parser = one_of::<Combine>(&["mean", "last", "max"]))]
    pub(crate) combine: Option<Combine>,
    /// The chance of naming a false winner. Default: 0.05
    #[arg(long, value_name = "P")]
    pub(crate) alpha: Option<f64>,
    /// The units with feedback that each arm needs before there can be a winner. Default: 100
    #[arg(long, value_name = "N")]
    pub(crate) min_units: Option<u64>,
    /// The units in two arms together at which the interval is tightest. Default: 5000
    #[arg(long, value_name = "N")]
    pub(crate) tuning: Option<u64>,
    /// Judge once, by a z-test, when each arm has feedback from N units
    #[arg(long, value_name = "N", conflicts_with_all = ["min_units", "tuning"])]
    pub(crate) horizon: Option<u64>,
    #[command(flatten)]
    pub(crate) why: Release,
}

fn weight(text: &str) -> Result<(String, f64), &'static str> {
    let (name, number) = assignment(text)?;
    Ok((name, number.parse().map_err(|_| "write an arm's name, `=` and a number")?))
}

fn range(text: &str) -> Result<(f64, f64), &'static str> {
    let ends = text.split_once("..").or_else(|| text.split_once([':', ',']));
    let numbers =
        ends.and_then(|(low, high)| low.trim().parse().ok().zip(high.trim().parse().ok()));
    numbers.ok_or("write two numbers, as in 1..5")
}
