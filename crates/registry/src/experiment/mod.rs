//! Experiments: which of several versions is better, by the feedback of live traffic.
//!
//! Each arm's count, mean and spread are kept up to date in the transaction that takes an observation, so
//! assigning and reporting cost the same however many there are.

mod assign;
mod file;
mod history;
mod observe;
mod plan;
mod report;
mod stop;

use cuecard_core::{Code, Diagnostic, Error};
use cuecard_runtime::{Name, Result, is_path};
use cuecard_stats::{Arm, Moments};
use cuecard_store::{ExperimentRow, Lock, Transaction};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use self::assign::Assignment;
pub use self::history::Snapshot;
pub(crate) use self::observe::check_repeat;
pub use self::observe::{Observation, Recorded};
pub(crate) use self::plan::METRIC;
pub use self::plan::{ArmPlan, Combine, Experiment};
pub use self::report::{ArmReport, Report};
pub use self::stop::Stopped;
pub(crate) use self::stop::{after_move, live_with_arm};
use crate::handle::Registry;
use crate::store;
use crate::versions::{
    Event, EventAction, Note, Reference, {self},
};

const ID: Name = Name::Plain("id of an experiment");

/// An experiment as the store has it.
#[derive(Debug)]
pub(crate) struct StoredExperiment {
    /// With each arm's REF pinned to a version.
    pub(crate) plan: Experiment,
    pub prompt: String,
    started_at: Timestamp,
    pub(crate) stopped_at: Option<Timestamp>,
    state: State,
}

#[derive(Debug, Serialize, Deserialize)]
struct State {
    arms: Vec<Arm>,
    /// The arms as they were when a fixed horizon was reached, which is all that its test may see.
    at_horizon: Option<Vec<Arm>>,
}

impl StoredExperiment {
    pub(crate) fn load(view: &mut Transaction, id: &str) -> Result<Self> {
        if let Some(row) = view.experiment(id)? {
            return Ok(Self::of(row)?);
        }
        let known = view.experiments(None)?;
        let message = format!("there is no experiment `{id}` in {}", view.location());
        Err(Diagnostic::error(Code::UnknownExperiment, message)
            .suggest(id, known.iter().rev().take(12).map(|row| &*row.id))
            .into())
    }

    /// Every experiment that can be read.
    pub fn all(view: &mut Transaction) -> Result<Vec<Self>> {
        Ok(view.experiments(None)?.into_iter().filter_map(|row| Self::of(row).ok()).collect())
    }

    pub(crate) fn of(row: ExperimentRow) -> Result<Self, Diagnostic> {
        let record = format!("the experiment `{}`", row.id);
        let plan: Experiment = store::decode_named(&record, &row.detail)?;
        let state: State = store::decode_named(&record, &row.state)?;
        if plan.arms.len() != state.arms.len() || state.arms.len() < 2 {
            Err(store::damaged(format!("the arms of `{}` do not match its plan", row.id)))?;
        }
        Ok(Self {
            plan,
            prompt: row.prompt,
            started_at: store::time(row.created_at),
            stopped_at: row.stopped_at.map(store::time),
            state,
        })
    }

    /// Whether it had started and was not yet stopped at `time`.
    pub(crate) fn was_live_at(&self, time: Timestamp) -> bool {
        self.started_at <= time && self.stopped_at.is_none_or(|stopped_at| time < stopped_at)
    }

    /// It needs the experiment's lock.
    fn save(&self, change: &mut Transaction) -> Result<(), Diagnostic> {
        change.put_experiment(&ExperimentRow {
            id: self.plan.id.clone(),
            prompt: self.prompt.clone(),
            created_at: self.started_at.as_millisecond(),
            stopped_at: self.stopped_at.map(Timestamp::as_millisecond),
            detail: store::encode(&self.plan)?,
            state: store::encode(&self.state)?,
        })
    }

    fn log(&self, event: Event, change: &mut Transaction) -> Result<(), Diagnostic> {
        Event { experiment: Some(self.plan.id.clone()), ..event }.log(change)
    }
}

fn check_id(id: &str) -> Result<&str, Diagnostic> {
    ID.check(id)
}

impl Registry {
    /// Starts `experiment`. Each arm is pinned to the version that its REF names now, and one that is a file
    /// is published for that.
    pub fn start_experiment(&self, mut experiment: Experiment, note: &Note) -> Result<Report> {
        experiment.check()?;
        let release = |arm: &ArmPlan| {
            is_path(&arm.prompt).then(|| self.release_file(arm.prompt.as_ref())).transpose()
        };
        let (releases, by) = (Error::gather(experiment.arms.iter().map(release))?, note.sign());
        let report = self.store.add(Lock::Registry, |change| {
            if change.experiment(&experiment.id)?.is_some() {
                let message = format!("there already is an experiment `{}`", experiment.id);
                Err(Diagnostic::error(Code::ExperimentExists, message)
                    .hint("an id is used once; choose another"))?;
            }
            let mut versions = Vec::new();
            for (arm, release) in experiment.arms.iter_mut().zip(releases) {
                if let Some(release) = release {
                    let published = release.add(change, &by)?;
                    arm.prompt = format!("{}@{}", published.name, published.version);
                }
                let found = versions::find_served(change, &Reference::parse(&arm.prompt)?)?;
                arm.prompt = format!("{}@{}", found.name, found.version);
                versions.push(found);
            }
            let prompt = versions[0].name.clone();
            let fresh = |arm: &ArmPlan| Arm {
                weight: arm.weight,
                assigned: 0,
                moments: Moments::default(),
            };
            let state =
                State { arms: experiment.arms.iter().map(fresh).collect(), at_horizon: None };
            let mut event = Event::new(EventAction::Start, &prompt, None, &by);
            versions
                .iter()
                .try_for_each(|arm| versions::admit_arm(change, arm, &mut event, &by))?;
            let trial = StoredExperiment {
                plan: experiment,
                prompt,
                started_at: event.at,
                stopped_at: None,
                state,
            };
            trial.save(change)?;
            trial.log(event, change)?;
            trial.report(change)
        });
        self.served.forget();
        report
    }
}
