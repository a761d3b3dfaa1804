//! Erases a unit, and deletes records that have outlived their retention period. Usage totals and the statistics of
//! A/B tests stay as they are.

use cuecard_runtime::{Name, Result};
use cuecard_store::{DAY, Lock, Transaction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::FeedbackTarget;
use super::recorder::OTHER_PROCESS_DELAY;
use crate::experiments::feedback_scope;
use crate::state::Registry;
use crate::store;

/// The most records that one transaction deletes, so that it does not block other writers for long.
const BATCH_SIZE: u32 = 1000;

/// What has been deleted.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Erased {
    /// The number of calls, each with its text and its feedback.
    pub calls: usize,
    /// The number of feedback records on the unit itself.
    pub feedback: usize,
    /// The number of A/B tests in which the unit had a variant.
    pub assignments: usize,
}

/// What has been deleted for being too old.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Pruned {
    /// The number of calls, each with its text and its feedback.
    pub calls: usize,
    /// The number of eval runs.
    pub evals: usize,
}

impl Registry {
    /// Deletes everything that is stored about `unit`, whether it is stored as it is or hashed. If this fails
    /// halfway, calling it again deletes the rest.
    pub fn erase(&self, unit: &str) -> Result<Erased> {
        let unit = Name::Foreign("unit").check(unit)?;
        // A missing store is an error, since reporting success would hide that the real one still has the data.
        self.store.open()?;
        // The record of a call that has just ended may still be queued in another process.
        std::thread::sleep(OTHER_PROCESS_DELAY);
        self.flush()?;
        let mut erased = Erased::default();
        for unit in self.stored_forms(unit)? {
            erased.calls +=
                self.delete_in_batches(|tx| tx.delete_calls_of_unit(&unit, BATCH_SIZE))?;
            let scope = FeedbackTarget::Unit(&unit).scope()?;
            erased.feedback +=
                self.store.write(Lock::Feedback(&scope), |tx| Ok(tx.delete_feedback(&scope)?))?;
            let experiments = self.store.read()?.experiments(None)?;
            for id in experiments.into_iter().map(|experiment| experiment.id) {
                let delete = |tx: &mut Transaction| {
                    Ok(tx.delete_assignment(&id, &feedback_scope(&id), &unit)?)
                };
                erased.assignments += usize::from(self.store.write(Lock::Experiment(&id), delete)?);
                self.caches.arms.remove(&[id, unit.clone()]);
            }
        }
        self.store.open()?.discard_deleted_data()?;
        Ok(erased)
    }

    /// Deletes the calls and the eval runs that are older than the settings' `retention` allows.
    pub fn prune(&self) -> Result<Pruned> {
        let retention = self.runtime().settings().retention;
        let oldest = |days: std::num::NonZeroU32| {
            (store::now().as_millisecond() - i64::from(days.get()) * DAY).max(0)
        };
        let mut pruned = Pruned::default();
        if let Some(time) = retention.calls_days.map(oldest) {
            pruned.calls = self.delete_in_batches(|tx| tx.delete_calls_before(time, BATCH_SIZE))?;
        }
        if let Some(id) = retention.evals_days.map(oldest).map(store::first_id_at) {
            // The registry's lock keeps a run from being deleted while its verdict is being stored.
            pruned.evals = self.delete_in_batches(|tx| {
                tx.lock(Lock::Registry)?;
                tx.delete_evals_before(&id, 1)
            })?;
        }
        Ok(pruned)
    }

    /// Calls `delete` in one transaction after another until it deletes nothing, and returns the total.
    fn delete_in_batches(
        &self,
        delete: impl Fn(&mut Transaction) -> cuecard_store::Result<usize>,
    ) -> Result<usize> {
        let mut total = 0;
        loop {
            match self.store.write(Lock::Nothing, |tx| Ok(delete(tx)?))? {
                0 => return Ok(total),
                count => total += count,
            }
        }
    }
}
