//! The entry of one row in a batch's output.

use cuecard_core::{Diagnostic, Stop, ToolCall, Usage};
use cuecard_eval::Notice;
use cuecard_runtime::{Citation, Reply, RunResult, UsageSummary};
use serde::Serialize;
use serde_json::{Map, Value};

use super::rows::Row;

#[derive(Serialize)]
pub(super) struct Entry {
    pub(super) row: usize,
    pub(super) inputs: Map<String, Value>,
    #[serde(flatten)]
    pub(super) answer: Option<Answer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) error: Option<Notice>,
    /// The ID of the call's record.
    pub(super) id: Option<String>,
    pub(super) usage: Usage,
    pub(super) cost: Option<f64>,
    pub(super) warnings: Vec<Notice>,
    pub(super) fingerprint: String,
}

/// The fields of a row that succeeded. The responses to a split are joined.
#[derive(Serialize)]
pub(super) struct Answer {
    pub(super) text: String,
    pub(super) output: Option<Value>,
    stop: Stop,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) tool_calls: Vec<ToolCall>,
    citations: Vec<Citation>,
}

impl Entry {
    /// Creates the entry of a row that could not be run.
    pub(super) fn rejected(row: Row, error: &Diagnostic) -> Self {
        Self {
            row: row.number,
            inputs: row.fields,
            answer: None,
            error: Some(error.into()),
            id: None,
            usage: Usage::default(),
            cost: Some(0.0),
            warnings: Vec::new(),
            fingerprint: row.fingerprint,
        }
    }

    /// Creates the entry of a row that was run.
    pub(super) fn new(row: Row, outcome: RunResult<Vec<Reply>>) -> Self {
        let replies = match outcome {
            Ok(replies) => replies,
            Err(failed) => {
                let UsageSummary { usage, cost, .. } = failed.usage_summary;
                return Self {
                    id: failed.id,
                    usage,
                    cost,
                    ..Self::rejected(row, failed.error.first())
                };
            }
        };
        let UsageSummary { usage, cost, .. } =
            replies.iter().flat_map(|reply| reply.usage_summary.calls.iter().cloned()).collect();
        let all_replies = replies.iter().flat_map(Reply::with_steps);
        let mut warnings = Vec::<Notice>::new();
        for warning in all_replies
            .flat_map(|reply| reply.compiled.manifest.warnings.iter().chain(&reply.warnings))
        {
            if warnings.iter().all(|earlier| earlier.message != warning.message) {
                warnings.push(warning.into());
            }
        }
        let is_split = replies[0].compiled.manifest.split.is_some();
        let outputs: Option<Vec<Value>> =
            replies.iter().map(|reply| reply.output.clone()).collect();
        let answer = Answer {
            text: Vec::from_iter(replies.iter().map(|reply| reply.text.as_str())).join("\n\n"),
            output: outputs
                .map(|mut outputs| if is_split { outputs.into() } else { outputs.swap_remove(0) }),
            stop: replies[0].stop.clone(),
            tool_calls: replies.iter().flat_map(|reply| reply.message.tool_calls.clone()).collect(),
            citations: replies.iter().flat_map(|reply| reply.citations.clone()).collect(),
        };
        Self {
            row: row.number,
            inputs: row.fields,
            answer: Some(answer),
            error: None,
            id: replies[0].id.clone(),
            usage,
            cost,
            warnings,
            fingerprint: row.fingerprint,
        }
    }
}
