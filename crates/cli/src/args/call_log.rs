//! Arguments of the call log and feedback commands. Doc comments here are the help text.

use clap::Subcommand;

#[derive(Subcommand)]
pub(crate) enum CallLog {
    /// List the most recent recorded calls, or show one
    Calls {
        /// ID of the call to show
        #[arg(conflicts_with_all = ["prompt", "unit", "limit", "cases"])]
        id: Option<String>,
        /// List only calls of this prompt
        #[arg(long, value_name = "NAME")]
        prompt: Option<String>,
        /// List only calls for this user, session or account ID
        #[arg(long, value_name = "U")]
        unit: Option<String>,
        /// Print the calls as test cases in JSON Lines; their text must have been recorded
        #[arg(long)]
        cases: bool,
        /// Maximum number of calls to list
        #[arg(long, value_name = "N", default_value_t = 20)]
        limit: u32,
    },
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
