//! Ends experiments, and keeps them and the label `production` from working against each other.

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::Result;
use cuecard_store::{Lock, Transaction};
use serde::Serialize;

use super::{Report, StoredExperiment, check_id};
use crate::handle::Registry;
use crate::versions::{
    Event, EventAction, Moved, Note, PRODUCTION, Reference, Signature, {self},
};

/// What `Engine::stop_experiment` did.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stopped {
    /// The results at the end.
    #[serde(flatten)]
    pub report: Report,
    /// The move of `production` to the winner, if that was asked for.
    pub promoted: Option<Moved>,
}

impl Registry {
    /// Ends the experiment `id`, so that its prompt's traffic goes to production again. With `promotes`, that
    /// is moved to the winner; if it cannot be, the experiment goes on. Stopping it again changes nothing.
    pub fn stop_experiment(&self, id: &str, promotes: bool, note: &Note) -> Result<Stopped> {
        self.change_registry(note, |change, by| {
            let (trial, report, was_live) = stop(change, check_id(id)?, by)?;
            let promoted =
                (promotes && was_live).then(|| trial.promote(&report, change, by)).transpose()?;
            let again = Diagnostic::warning(
                Code::ExperimentStopped,
                format!("`{id}` was stopped before, so nothing is promoted now"),
            );
            let warnings = report
                .warnings
                .iter()
                .cloned()
                .chain((promotes && !was_live).then_some(again))
                .collect();
            Ok(Stopped { report: Report { warnings, ..report }, promoted })
        })
    }
}

/// The experiment at its end, and whether it was live until now.
fn stop(
    change: &mut Transaction,
    id: &str,
    by: &Signature,
) -> Result<(StoredExperiment, Report, bool)> {
    change.lock(Lock::Experiment(id))?;
    let mut trial = StoredExperiment::load(change, id)?;
    let (event, was_live) =
        (Event::new(EventAction::Stop, &trial.prompt, None, by), trial.stopped_at.is_none());
    trial.stopped_at.get_or_insert(event.at);
    let report = trial.report(change)?;
    if was_live {
        trial.save(change)?;
        trial
            .log(Event { version: report.winning_prompt().map(str::to_owned), ..event }, change)?;
    }
    Ok((trial, report, was_live))
}

impl Report {
    /// The version of the arm that wins, as `name@version`.
    pub fn winning_prompt(&self) -> Option<&str> {
        self.arms
            .iter()
            .find(|arm| Some(&arm.name) == self.winner.as_ref())
            .map(|arm| arm.prompt.as_str())
    }
}

impl StoredExperiment {
    fn has_arm(&self, pinned: &str) -> bool {
        self.plan.arms.iter().any(|arm| arm.prompt == pinned)
    }

    fn promote(&self, report: &Report, change: &mut Transaction, by: &Signature) -> Result<Moved> {
        let refusal = |why: String, hint: String| {
            Diagnostic::error(Code::NoWinner, format!("nothing was stopped or promoted. {why}"))
                .hint(hint)
        };
        let (name, id) = (&self.prompt, &self.plan.id);
        let winner = report.winning_prompt().ok_or_else(|| {
            refusal(report.summary.clone(), "let it run, or stop it without promoting".into())
        })?;
        if Reference::parse(winner)?.name != name {
            let why =
                format!("The winner is {winner}, which those who call `{name}` would not get.");
            Err(refusal(
                why,
                format!("stop without promoting, and publish its file with `name: {name}`"),
            ))?;
        }
        let log = versions::events(change, Some(name))?;
        let since = log.iter().rev().take_while(|event| {
            !(event.action == EventAction::Start && event.experiment.as_ref() == Some(id))
        });
        let newest = since
            .filter(|event| event.label.as_deref() == Some(PRODUCTION))
            .find_map(|event| event.version.as_ref());
        if let Some(newer) =
            newest.map(|version| format!("{name}@{version}")).filter(|newer| !self.has_arm(newer))
        {
            let why = format!(
                "Since it began, production has moved to {newer}, which the winner was not compared with."
            );
            Err(refusal(
                why,
                format!(
                    "stop without promoting, and then promote {winner} if it should replace that"
                ),
            ))?;
        }
        let message = by.message.clone().or_else(|| Some(format!("won the experiment `{id}`")));
        versions::promote(change, winner, PRODUCTION, None, &Signature { message, ..by.clone() })
    }
}

/// The id of a live experiment that has the version `pinned` as an arm.
pub(crate) fn live_with_arm(view: &mut Transaction, pinned: &str) -> Result<Option<String>> {
    Ok(StoredExperiment::all(view)?
        .into_iter()
        .find(|trial| trial.stopped_at.is_none() && trial.has_arm(pinned))
        .map(|trial| trial.plan.id))
}

/// What a move of production means for the live experiments on the prompt `name`. A version that is `withdrawn`
/// by a rollback must reach no one, so those that serve it are stopped.
pub(crate) fn after_move(
    change: &mut Transaction,
    name: &str,
    withdrawn: Option<&str>,
    by: &Signature,
) -> Result<Vec<Diagnostic>> {
    let mut live = change.experiments(Some(name))?;
    live.sort_by(|a, b| a.id.cmp(&b.id));
    let consequence = |row| {
        let trial = StoredExperiment::of(row)?;
        let (id, pinned) = (&trial.plan.id, withdrawn.map(|version| format!("{name}@{version}")));
        let Some(pinned) = pinned.filter(|pinned| trial.has_arm(pinned)) else {
            let message = format!(
                "runs of `{name}` with a unit still get an arm of the live experiment `{id}`"
            );
            return Ok(Diagnostic::warning(Code::ExperimentLive, message)
                .cli_hint(format!("`cuecard experiment stop {id}` ends that")));
        };
        stop(
            change,
            id,
            &Signature { message: Some(format!("its arm {pinned} was rolled back")), ..by.clone() },
        )?;
        Ok(Diagnostic::warning(
            Code::ExperimentStopped,
            format!("the experiment `{id}` served {pinned}, and is stopped"),
        ))
    };
    live.into_iter().map(consequence).collect()
}
