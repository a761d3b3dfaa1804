//! The commands for recorded calls: `calls`, `usage`, `feedback`, `erase` and `prune`.

use cuecard::Result;
use cuecard::calls::{CallRecord, Erased};
use cuecard_api::operations::{
    Erase, FeedbackList, GetCall, GetUsage, GiveFeedback, ListCalls, ListFeedback, Prune,
};
use cuecard_api::{Backend, MetricValue, Unit};
use serde_json::json;

use crate::args::{CallLog, CallSelection};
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
            Self::Calls { id: None, selection, status, error, unit, limit, cases } => {
                let CallSelection { prompt, version, model, key, from, to } = selection;
                let calls = fetch_list(backend, Some(*limit), |limit, after| ListCalls {
                    prompt: prompt.clone(),
                    version: version.clone(),
                    model: model.clone(),
                    key: key.clone(),
                    unit: unit.clone(),
                    id: None,
                    status: *status,
                    error: error.clone(),
                    from: from.clone(),
                    to: to.clone(),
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
            Self::Usage { group_by, selection } => {
                let CallSelection { prompt, version, model, key, from, to } = selection.clone();
                let report = perform(
                    backend,
                    GetUsage { group_by: group_by.clone(), from, to, prompt, version, model, key },
                )?;
                output.print_result(&report, |out| display::usage_report(out, &report.rows))
            }
            Self::Erase { unit } => {
                let erased = perform(backend, Erase { unit: unit.as_str().into() })?;
                let Erased { calls, feedback, assignments, .. } = erased;
                output.print_result(&erased, |out| writeln!(out, "Erased calls: {calls}; feedback on the unit: {feedback}; A/B test assignments: {assignments}"))
            }
            Self::Prune => {
                let pruned = perform(backend, Prune {})?;
                output.print_result(&pruned, |out| {
                    writeln!(out, "Deleted calls: {}; eval runs: {}", pruned.calls, pruned.evals)
                })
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
