//! Finds the experiments that feedback on a call or a unit counts in, and those that it misses.
//!
//! Feedback misses an experiment when the prompt was called without an assignment: with no unit, by a pinned
//! version or a file, or while the store was unavailable. This is worked out when the feedback arrives, so it
//! does not depend on what the process that made the call knew of the experiment.

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::Result;
use cuecard_store::{CallQuery, Transaction};

use super::id::CallId;
use crate::model::StoredExperiment;
use crate::store;

/// The experiments that a call or a unit is part of.
#[derive(Default)]
pub(super) struct Membership {
    /// The unit that is assigned in the experiments, or an empty string if there are none.
    pub(super) unit: String,
    /// The experiments that the feedback can count in, ordered by id.
    pub(super) experiments: Vec<StoredExperiment>,
    /// A warning for each experiment that the feedback cannot count in, though its sender may expect it to.
    pub(super) warnings: Vec<Diagnostic>,
    /// Whether the warnings are provisional, because the call's record has not been written yet.
    pub(super) needs_record: bool,
}

impl Membership {
    pub(super) fn of_call(tx: &mut Transaction, id: &str) -> Result<Self> {
        let call_id = CallId::parse(id);
        let tag = call_id.as_ref().and_then(|call_id| call_id.tag);
        // The ID identifies the assignment, so the feedback counts even if the record is queued or lost.
        if let Some(tag) = tag
            && let Some((experiment, unit)) = tx.unit_by_tag(tag)?
        {
            let experiments = vec![StoredExperiment::load(tx, &experiment)?];
            return Ok(Self { unit, experiments, ..Self::default() });
        }
        if tag.is_some() || !call_id.as_ref().is_some_and(CallId::is_recent) {
            // Only a record can show that this call exists.
            super::find_record(tx, id)?;
        }

        let called_at = call_id.map_or_else(store::now, |call_id| call_id.at);
        let record = tx.calls(CallQuery { id: Some(id), ..CallQuery::default() }, 1)?.pop();
        let mut warnings = Vec::new();
        for experiment in StoredExperiment::all(tx)?
            .iter()
            .filter(|experiment| experiment.was_running_at(called_at))
        {
            let reason = match &record {
                Some(record) if record.prompt != experiment.prompt => continue,
                Some(record) if record.unit.is_empty() => "the call had no unit",
                Some(_) => {
                    "the call named a version, a label or a file, or was made while the store was unavailable"
                }
                None => "the call was given no arm, and has no record to show which prompt it used",
            };
            warnings.push(missed_warning(experiment, reason));
        }
        let needs_record = record.is_none() && !warnings.is_empty();
        Ok(Self { warnings, needs_record, ..Self::default() })
    }

    pub(super) fn of_unit(tx: &mut Transaction, unit: &str) -> Result<Self> {
        let mut running = Vec::new();
        let mut stopped = Vec::new();
        let mut unassigned = Vec::new();
        for experiment in StoredExperiment::all(tx)? {
            let is_assigned = !tx.units(&experiment.plan.id, &[unit])?.is_empty();
            match (is_assigned, experiment.stopped_at) {
                (true, None) => running.push(experiment),
                (true, Some(_)) => stopped.push(experiment),
                (false, None) => unassigned.push(experiment),
                (false, Some(_)) => {}
            }
        }
        if running.is_empty() && stopped.is_empty() && !has_call(tx, unit, None)? {
            let message = format!("the unit `{unit}` has no recorded call and no arm");
            return Err(Diagnostic::error(Code::UnknownUnit, message)
                .cli_hint("a unit becomes known when it is passed to `cuecard run --unit`")
                .into());
        }

        let mut warnings = Vec::new();
        // Since the experiment stopped, the unit has been served the production version, so only the sender
        // knows which version the feedback is about.
        if running.is_empty()
            && let Some(last) = stopped.iter().max_by_key(|experiment| experiment.stopped_at)
        {
            let message =
                format!("it does not count in the experiment `{}`, which is stopped", last.plan.id);
            warnings.push(Diagnostic::warning(Code::ExperimentStopped, message).cli_hint(
                "if the feedback is for that experiment, use `cuecard experiment record`",
            ));
        }
        for experiment in &unassigned {
            // Only one experiment at a time receives a prompt's traffic.
            let is_in_another = running.iter().any(|other| other.prompt == experiment.prompt);
            if !is_in_another && has_call(tx, unit, Some(&experiment.prompt))? {
                warnings
                    .push(missed_warning(experiment, "none of the unit's calls was given an arm"));
            }
        }
        running.sort_by(|a, b| a.plan.id.cmp(&b.plan.id));
        Ok(Self { unit: unit.to_owned(), experiments: running, warnings, needs_record: false })
    }
}

/// Returns whether `unit` has a recorded call, optionally only to `prompt`.
fn has_call(tx: &mut Transaction, unit: &str, prompt: Option<&str>) -> Result<bool> {
    let query = CallQuery { unit: Some(unit), prompt, ..CallQuery::default() };
    Ok(!tx.calls(query, 1)?.is_empty())
}

fn missed_warning(experiment: &StoredExperiment, reason: &str) -> Diagnostic {
    let message =
        format!("the feedback does not count in the experiment `{}`: {reason}", experiment.plan.id);
    Diagnostic::warning(Code::ExperimentMissed, message)
        .hint(format!("to take part, call `{}` by that name alone, with a unit", experiment.prompt))
}
