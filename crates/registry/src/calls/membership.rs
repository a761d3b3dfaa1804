//! Finds the experiments that feedback on a call or a unit counts in, and those that it misses.
//!
//! Feedback misses an experiment when the prompt was called without an assignment: with no unit, by a pinned
//! version or a file, or while the store was unavailable. This is worked out when the feedback arrives, so it
//! does not depend on what the process that made the call knew of the experiment.

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::Result;
use cuecard_store::{CallsWanted, Transaction};

use super::id::Issued;
use crate::experiment::StoredExperiment;
use crate::store;

/// The experiments that a call or a unit is part of.
#[derive(Default)]
pub(super) struct Membership {
    /// The unit that is assigned in them. It is empty if there are none.
    pub(super) unit: String,
    /// The experiments that the feedback can count in, ordered by id.
    pub(super) trials: Vec<StoredExperiment>,
    /// A warning for each experiment that the feedback cannot count in, though its sender may expect it to.
    pub(super) warnings: Vec<Diagnostic>,
    /// Whether the warnings are a guess, because the call's record has not been written.
    pub(super) needs_record: bool,
}

impl Membership {
    pub(super) fn of_call(view: &mut Transaction, id: &str) -> Result<Self> {
        let issued = Issued::read(id);
        let tag = issued.as_ref().and_then(|issued| issued.tag);
        // The id names the assignment, so this feedback need not wait for the record, nor be lost with it.
        if let Some(tag) = tag
            && let Some((experiment, unit)) = view.tagged_unit(tag)?
        {
            let trials = vec![StoredExperiment::load(view, &experiment)?];
            return Ok(Self { unit, trials, ..Self::default() });
        }
        if tag.is_some() || !issued.as_ref().is_some_and(Issued::is_recent) {
            // Only a record can show that this call exists.
            super::find(view, id)?;
        }

        let called_at = issued.map_or_else(store::now, |issued| issued.at);
        let record = view.calls(CallsWanted { id: Some(id), ..CallsWanted::default() }, 1)?.pop();
        let mut warnings = Vec::new();
        for trial in
            StoredExperiment::all(view)?.iter().filter(|trial| trial.was_live_at(called_at))
        {
            let reason = match &record {
                Some(record) if record.prompt != trial.prompt => continue,
                Some(record) if record.unit.is_empty() => "the call had no unit",
                Some(_) => {
                    "the call named a version, a label or a file, or was made while the store was unavailable"
                }
                None => "the call was given no arm, and has no record to show which prompt it used",
            };
            warnings.push(missed(trial, reason));
        }
        let needs_record = record.is_none() && !warnings.is_empty();
        Ok(Self { warnings, needs_record, ..Self::default() })
    }

    pub(super) fn of_unit(view: &mut Transaction, unit: &str) -> Result<Self> {
        let mut live = Vec::new();
        let mut stopped = Vec::new();
        let mut unassigned = Vec::new();
        for trial in StoredExperiment::all(view)? {
            let is_assigned = !view.units(&trial.plan.id, &[unit])?.is_empty();
            match (is_assigned, trial.stopped_at) {
                (true, None) => live.push(trial),
                (true, Some(_)) => stopped.push(trial),
                (false, None) => unassigned.push(trial),
                (false, Some(_)) => {}
            }
        }
        if live.is_empty() && stopped.is_empty() && !has_call(view, unit, None)? {
            let message = format!("the unit `{unit}` has no recorded call and no arm");
            Err(Diagnostic::error(Code::UnknownUnit, message)
                .cli_hint("a unit is known once `cuecard run --unit` has named it"))?;
        }

        let mut warnings = Vec::new();
        // Production has served the unit since the stop, so only the sender knows which version this is about.
        if live.is_empty()
            && let Some(last) = stopped.iter().max_by_key(|trial| trial.stopped_at)
        {
            let message =
                format!("it does not count in the experiment `{}`, which is stopped", last.plan.id);
            warnings.push(
                Diagnostic::warning(Code::ExperimentStopped, message)
                    .cli_hint("if it is about that, give it to `cuecard experiment record`"),
            );
        }
        for trial in &unassigned {
            // Only one experiment at a time takes a prompt's calls.
            let is_in_another = live.iter().any(|other| other.prompt == trial.prompt);
            if !is_in_another && has_call(view, unit, Some(&trial.prompt))? {
                warnings.push(missed(trial, "none of the unit's calls was given an arm"));
            }
        }
        live.sort_by(|a, b| a.plan.id.cmp(&b.plan.id));
        Ok(Self { unit: unit.to_owned(), trials: live, warnings, needs_record: false })
    }
}

/// Whether `unit` has a recorded call, of `prompt` if that is given.
fn has_call(view: &mut Transaction, unit: &str, prompt: Option<&str>) -> Result<bool> {
    let wanted = CallsWanted { unit: Some(unit), prompt, ..CallsWanted::default() };
    Ok(!view.calls(wanted, 1)?.is_empty())
}

fn missed(trial: &StoredExperiment, reason: &str) -> Diagnostic {
    let message =
        format!("the feedback does not count in the experiment `{}`: {reason}", trial.plan.id);
    Diagnostic::warning(Code::ExperimentMissed, message)
        .hint(format!("to take part, call `{}` by that name alone, with a unit", trial.prompt))
}
