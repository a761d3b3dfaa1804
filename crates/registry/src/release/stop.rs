//! Stops experiments, and keeps running experiments consistent with the `production` label.

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::Result;
use cuecard_store::{Lock, Transaction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::labels::{self, LabelChange};
use crate::experiments::Report;
use crate::model::{
    AuditInfo, Event, EventAction, PRODUCTION, Reference, ResolvedAuditInfo, StoredExperiment,
    check_id,
};
use crate::state::Registry;
use crate::versions::read_events;

/// The result of stopping an experiment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct StoppedExperiment {
    /// The final results.
    #[serde(flatten)]
    pub report: Report,
    /// The move of `production` to the winner, if promotion was requested.
    pub promoted: Option<LabelChange>,
}

impl Registry {
    /// Stops the experiment `id`, so that its prompt's traffic goes to the production version again.
    ///
    /// With `promote`, the `production` label moves to the winner. If that fails, the experiment keeps running.
    /// Stopping an experiment a second time changes nothing.
    pub fn stop_experiment(
        &self,
        id: &str,
        promote: bool,
        audit: &AuditInfo,
    ) -> Result<StoppedExperiment> {
        self.change_registry(audit, |tx, audit_info| {
            let StopOutcome { experiment, mut report, was_running } =
                stop(tx, check_id(id)?, audit_info)?;
            let mut promoted = None;
            if promote && was_running {
                promoted = Some(experiment.promote_winner(&report, tx, audit_info)?);
            } else if promote {
                let message = format!("`{id}` was already stopped, so nothing is promoted now");
                report.warnings.push(Diagnostic::warning(Code::ExperimentStopped, message));
            }
            Ok(StoppedExperiment { report, promoted })
        })
    }
}

struct StopOutcome {
    experiment: StoredExperiment,
    report: Report,
    /// Whether the experiment was running until this call.
    was_running: bool,
}

/// Stops the experiment `id` and logs that, unless it has already stopped.
fn stop(tx: &mut Transaction, id: &str, audit_info: &ResolvedAuditInfo) -> Result<StopOutcome> {
    tx.lock(Lock::Experiment(id))?;
    let mut experiment = StoredExperiment::load(tx, id)?;
    let event = Event::new(EventAction::Stop, &experiment.prompt, None, audit_info);
    let was_running = experiment.stopped_at.is_none();
    experiment.stopped_at.get_or_insert(event.at);
    let report = experiment.report(tx)?;
    if was_running {
        experiment.save(tx)?;
        experiment
            .log(Event { version: report.winning_prompt().map(str::to_owned), ..event }, tx)?;
    }
    Ok(StopOutcome { experiment, report, was_running })
}

impl StoredExperiment {
    fn has_arm(&self, pinned: &str) -> bool {
        self.plan.arms.iter().any(|arm| arm.prompt == pinned)
    }

    /// Moves production to the winner. Fails if there is none, if it is another prompt, or if production
    /// has since moved to a version outside the experiment.
    fn promote_winner(
        &self,
        report: &Report,
        tx: &mut Transaction,
        audit_info: &ResolvedAuditInfo,
    ) -> Result<LabelChange> {
        let not_promoted = |reason: &str| {
            Diagnostic::error(Code::NoWinner, format!("nothing was stopped or promoted. {reason}"))
        };
        let name = &self.prompt;
        let id = &self.plan.id;
        let winner = report.winning_prompt().ok_or_else(|| {
            not_promoted(&report.summary).hint("let it run, or stop it without promoting")
        })?;
        if Reference::parse(winner)?.name != name {
            let reason =
                format!("The winner is {winner}, which callers of `{name}` would not get.");
            let hint = format!("stop without promoting, and publish its file with `name: {name}`");
            return Err(not_promoted(&reason).hint(hint).into());
        }
        let log = read_events(tx, Some(name))?;
        let since_start = log.iter().rev().take_while(|event| {
            !(event.action == EventAction::Start && event.experiment.as_ref() == Some(id))
        });
        let newer_production = since_start
            .filter(|event| event.label.as_deref() == Some(PRODUCTION))
            .find_map(|event| event.version.as_ref())
            .map(|version| format!("{name}@{version}"));
        if let Some(newer) = newer_production
            && !self.has_arm(&newer)
        {
            let reason = format!(
                "Since it began, production has moved to {newer}, which the winner was not compared with."
            );
            let hint = format!(
                "stop without promoting, and then promote {winner} if it should replace that"
            );
            return Err(not_promoted(&reason).hint(hint).into());
        }
        let message =
            audit_info.message.clone().or_else(|| Some(format!("won the experiment `{id}`")));
        labels::promote(
            tx,
            winner,
            PRODUCTION,
            None,
            &ResolvedAuditInfo { message, ..audit_info.clone() },
        )
    }
}

/// Returns the ID of a running experiment that has the version `pinned` as an arm, if there is one.
pub(super) fn running_experiment_with_arm(
    tx: &mut Transaction,
    pinned: &str,
) -> Result<Option<String>> {
    Ok(StoredExperiment::all(tx)?
        .into_iter()
        .find(|experiment| experiment.stopped_at.is_none() && experiment.has_arm(pinned))
        .map(|experiment| experiment.plan.id))
}

/// Handles the running experiments on the prompt `name` after `production` has moved, and returns a warning for
/// each. A version that was `withdrawn` by a rollback must not be served, so experiments that use it are stopped.
pub(super) fn after_production_move(
    tx: &mut Transaction,
    name: &str,
    withdrawn: Option<&str>,
    audit_info: &ResolvedAuditInfo,
) -> Result<Vec<Diagnostic>> {
    let mut running = tx.experiments(Some(name))?;
    running.sort_by(|a, b| a.id.cmp(&b.id));
    let withdrawn = withdrawn.map(|version| format!("{name}@{version}"));
    let mut warnings = Vec::new();
    for row in running {
        let experiment = StoredExperiment::from_row(row)?;
        let id = &experiment.plan.id;
        if let Some(pinned) = &withdrawn
            && experiment.has_arm(pinned)
        {
            let reason = format!("its arm {pinned} was rolled back");
            stop(tx, id, &ResolvedAuditInfo { message: Some(reason), ..audit_info.clone() })?;
            let message = format!("the experiment `{id}` served {pinned}, and is stopped");
            warnings.push(Diagnostic::warning(Code::ExperimentStopped, message));
        } else {
            let message = format!(
                "runs of `{name}` with a unit still get an arm of the live experiment `{id}`"
            );
            let hint = format!("to end it, run `cuecard experiment stop {id}`");
            warnings.push(Diagnostic::warning(Code::ExperimentLive, message).cli_hint(hint));
        }
    }
    Ok(warnings)
}
