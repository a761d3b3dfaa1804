//! The settings, inputs and results of a search.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Outcome;

/// The goal and the limits of a search.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    /// The pass rate on the validation cases at which the search stops. Default: 0.8.
    pub target: f64,
    /// The maximum number of rounds. Default: 3.
    pub rounds: usize,
    /// The maximum number of model calls, including those for the release gate. Default: 600.
    pub budget: usize,
    /// The maximum number of few-shot examples in a prompt. Default: 24.
    pub examples: usize,
    /// The seed for splitting the cases and for every random choice. Default: 0.
    pub seed: u64,
}

impl Default for Plan {
    fn default() -> Self {
        Self { target: 0.8, rounds: 3, budget: 600, examples: 24, seed: 0 }
    }
}

/// The parts of a prompt that the search may change.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Draft {
    /// The templates that may be rewritten, in the order they appear in the prompt.
    pub texts: Vec<String>,
    /// The few-shot examples to add to the prompt.
    pub examples: Vec<Example>,
}

/// A few-shot example.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Example {
    /// The user's message.
    pub user: String,
    /// The correct response.
    pub assistant: String,
}

/// The operations that a search needs from the prompt and the models. Cases are identified by index.
pub trait Optimizer {
    /// An error that aborts the search.
    type Error;

    /// Runs `draft` on each of `cases`. Returns `None` if the call budget does not cover them all.
    fn evaluate_draft(
        &mut self,
        draft: &Draft,
        cases: &[usize],
    ) -> Result<Option<Vec<Outcome>>, Self::Error>;

    /// Rewrites the template at `index` in `draft` to address `failures`. The inner result is the
    /// new template, or the reason that there is no usable one.
    fn rewrite(
        &mut self,
        draft: &Draft,
        index: usize,
        failures: &[(usize, Outcome)],
    ) -> Result<Result<String, String>, Self::Error>;

    /// Builds an example from `case` and its expected answer or, if it has none, from a
    /// `passing_response`.
    fn example(&mut self, case: usize, passing_response: Option<&str>) -> Option<Example>;
}

/// A prompt that the search produced.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Candidate {
    /// The round that produced the candidate, or 0 for the original prompt.
    pub round: usize,
    /// The index of the candidate that this one was derived from.
    pub parent: Option<usize>,
    /// A description of the change from the parent.
    pub change: String,
    /// The pass rate on the validation cases, if the candidate was run on all of them.
    pub score: Option<f64>,
    /// The reason that the candidate was rejected, if it was.
    pub rejected: Option<String>,
    /// The candidate's templates and examples.
    #[serde(flatten)]
    pub draft: Draft,
}

/// The reason that a search ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StopReason {
    /// A candidate reached the target pass rate.
    Target,
    /// The last round finished.
    Rounds,
    /// The call budget ran out.
    Budget,
}
