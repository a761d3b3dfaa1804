//! Arguments of the call log and feedback commands. Doc comments here are the help text.

use clap::{Args, Subcommand};
use cuecard::calls::CallStatus;

use super::one_of;

/// The flags that choose calls, for a list or for a usage report.
#[derive(Clone, Args)]
pub(crate) struct CallSelection {
    /// Only calls of this prompt
    #[arg(long, value_name = "NAME")]
    pub(crate) prompt: Option<String>,
    /// Only calls of this version; `draft` means unpublished prompts
    #[arg(long, value_name = "V")]
    pub(crate) version: Option<String>,
    /// Only calls to this model
    #[arg(long, value_name = "MODEL")]
    pub(crate) model: Option<String>,
    /// Only calls made with the API key of this name
    #[arg(long, value_name = "NAME")]
    pub(crate) key: Option<String>,
    /// Only calls from this time on: a date in UTC, a timestamp, or a time ago such as 24h
    #[arg(long, value_name = "TIME")]
    pub(crate) from: Option<String>,
    /// Only calls before this time; a date includes that whole day
    #[arg(long, value_name = "TIME")]
    pub(crate) to: Option<String>,
}

#[derive(Subcommand)]
pub(crate) enum CallLog {
    /// List the most recent recorded calls, or show one
    Calls {
        /// ID of the call to show
        #[arg(conflicts_with_all = ["CallSelection", "unit", "status", "error", "limit", "cases"])]
        id: Option<String>,
        #[command(flatten)]
        selection: CallSelection,
        /// Only successful or only failed calls
        #[arg(long, value_parser = one_of::<CallStatus>(&["ok", "error"]))]
        status: Option<CallStatus>,
        /// Only calls that failed with this error code
        #[arg(long, value_name = "CODE")]
        error: Option<String>,
        /// Only calls for this user, session or account ID
        #[arg(long, value_name = "U")]
        unit: Option<String>,
        /// Print the calls as test cases in JSON Lines; their text must have been recorded
        #[arg(long)]
        cases: bool,
        /// Maximum number of calls to list
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: u32,
    },
    /// Report calls, errors, tokens, cost and latency
    Usage {
        /// Fields to group by, separated by commas: hour, day, prompt, version, model, key
        #[arg(long, value_name = "FIELDS")]
        group_by: Option<String>,
        #[command(flatten)]
        selection: CallSelection,
    },
    /// Delete everything that is stored about a user; totals do not change
    Erase {
        /// User, session or account ID
        #[arg(long, value_name = "U")]
        unit: String,
    },
    /// Delete the calls and eval runs that are older than `retention` in cuecard.yaml allows
    Prune,
    /// Record a rating or other metric for a call or a user
    #[command(allow_missing_positional = true, allow_negative_numbers = true)]
    Feedback {
        /// The call ID that `run` printed
        #[arg(required_unless_present = "unit", conflicts_with = "unit")]
        call: Option<String>,
        /// Value of the metric
        value: f64,
        /// User, session or account ID to record the feedback for, instead of a call
        #[arg(long, value_name = "U")]
        unit: Option<String>,
        /// Name of the metric. Default: the A/B test's metric, or else score
        #[arg(long, value_name = "NAME")]
        metric: Option<String>,
        /// Idempotency key; repeating a key has no effect
        #[arg(long, value_name = "K")]
        key: Option<String>,
    },
}
