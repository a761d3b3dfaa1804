//! The stored form of an experiment: its plan and the running statistics of its arms.

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::Result;
use cuecard_stats::Arm;
use cuecard_store::{ExperimentRow, Transaction};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::plan::EXPERIMENT_ID;
use super::{Event, Experiment};
use crate::store;

/// The arm that a unit is assigned to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Assignment {
    /// The arm's name.
    pub arm: String,
    /// The arm's prompt, as `name@version`.
    pub prompt: String,
}

/// An experiment that has been started.
#[derive(Debug)]
pub(crate) struct StoredExperiment {
    /// The plan, with each arm's reference pinned to a version.
    pub(crate) plan: Experiment,
    /// The name of the prompt whose traffic the experiment receives.
    pub(crate) prompt: String,
    pub(crate) started_at: Timestamp,
    pub(crate) stopped_at: Option<Timestamp>,
    pub(crate) state: ExperimentState,
}

/// The part of an experiment that changes as units are assigned and feedback arrives.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct ExperimentState {
    pub(crate) arms: Vec<Arm>,
    /// The arms' statistics when the fixed horizon (planned sample size) was reached. The test may use only these.
    pub(crate) at_horizon: Option<Vec<Arm>>,
}

impl StoredExperiment {
    pub(crate) fn load(tx: &mut Transaction, id: &str) -> Result<Self> {
        if let Some(row) = tx.experiment(id)? {
            return Ok(Self::from_row(row)?);
        }
        let known = tx.experiments(None)?;
        let message = format!("there is no experiment `{id}` in {}", tx.location());
        Err(Diagnostic::error(Code::UnknownExperiment, message)
            .suggest(id, known.iter().rev().take(12).map(|row| &*row.id))
            .into())
    }

    /// Loads all experiments, skipping damaged records.
    pub(crate) fn all(tx: &mut Transaction) -> Result<Vec<Self>> {
        Ok(tx.experiments(None)?.into_iter().filter_map(|row| Self::from_row(row).ok()).collect())
    }

    pub(crate) fn from_row(row: ExperimentRow) -> Result<Self, Diagnostic> {
        let record = format!("the experiment `{}`", row.id);
        let plan: Experiment = store::decode_named(&record, &row.detail)?;
        let state: ExperimentState = store::decode_named(&record, &row.state)?;
        if plan.arms.len() != state.arms.len() || state.arms.len() < 2 {
            return Err(store::damaged(format!("the arms of `{}` do not match its plan", row.id)));
        }
        Ok(Self {
            plan,
            prompt: row.prompt,
            started_at: store::time(row.created_at),
            stopped_at: row.stopped_at.map(store::time),
            state,
        })
    }

    /// Returns whether the experiment was running at `time`.
    pub(crate) fn was_running_at(&self, time: Timestamp) -> bool {
        self.started_at <= time && self.stopped_at.is_none_or(|stopped_at| time < stopped_at)
    }

    /// Writes the experiment to the store. The caller must hold the experiment's lock.
    pub(crate) fn save(&self, tx: &mut Transaction) -> Result<(), Diagnostic> {
        tx.put_experiment(&ExperimentRow {
            id: self.plan.id.clone(),
            prompt: self.prompt.clone(),
            created_at: self.started_at.as_millisecond(),
            stopped_at: self.stopped_at.map(Timestamp::as_millisecond),
            detail: store::encode(&self.plan)?,
            state: store::encode(&self.state)?,
        })
    }

    /// Adds `event` to the audit log, tagged with this experiment's ID.
    pub(crate) fn log(&self, event: Event, tx: &mut Transaction) -> Result<(), Diagnostic> {
        Event { experiment: Some(self.plan.id.clone()), ..event }.log(tx)
    }
}

/// Returns `id` if it is a valid ID for an experiment.
pub(crate) fn check_id(id: &str) -> Result<&str, Diagnostic> {
    EXPERIMENT_ID.check(id)
}
