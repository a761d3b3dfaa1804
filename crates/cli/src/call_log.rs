//! The `calls` and `feedback` commands.

use cuecard::Result;
use cuecard::calls::CallRecord;
use cuecard_api::operations::{FeedbackList, GetCall, GiveFeedback, ListCalls, ListFeedback};
use cuecard_api::{Backend, MetricValue, Unit};
use serde_json::json;

use crate::args::CallLog;
use crate::display;
use crate::output::Output;
use crate::requests::{fetch_list, perform};

impl CallLog {
    pub(crate) fn run(&self, backend: &impl Backend, output: Output) -> Result<()> {
        let fetch_call = |id: &str| perform(backend, GetCall { id: id.to_owned() });
        match self {
            Self::Calls { id: Some(id), .. } => {
                let call = fetch_call(id)?;
                output.print_result(&call, |out| display::call(out, &call))
            }
            Self::Calls { id: None, prompt, unit, limit, cases } => {
                let calls = fetch_list(backend, Some(*limit), |limit, after| ListCalls {
                    prompt: prompt.clone(),
                    unit: unit.clone(),
                    limit,
                    after,
                })?;
                if *cases {
                    let oldest_first = calls.items.iter().rev().map(|call| fetch_call(&call.id));
                    output.print_json_lines(CallRecord::to_cases(oldest_first)?.into_iter())
                } else if unit.is_some() {
                    let request = ListFeedback { call: None, unit: unit.clone() };
                    let FeedbackList { feedback } = perform(backend, request)?;
                    output
                        .print_result(&json!({"calls": calls.items, "feedback": feedback}), |out| {
                            display::calls_with_feedback(out, &calls.items, &feedback)
                        })
                } else {
                    output.print_page("calls", &calls, display::calls, backend)
                }
            }
            Self::Feedback { call, value, unit, metric, key } => {
                let request = GiveFeedback {
                    call: call.clone(),
                    unit: unit.as_deref().map(Unit::from),
                    value: MetricValue(*value),
                    metric: metric.clone(),
                    key: key.clone(),
                };
                let receipt = perform(backend, request)?;
                output.print_diagnostics(&receipt.warnings);
                output.print_result(&receipt, |out| display::feedback_receipt(out, &receipt))
            }
        }
    }
}
