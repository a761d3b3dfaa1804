//! An experiment's results over time. A snapshot is stored whenever the number of observations has grown by 5%,
//! so a million observations leave about 230 snapshots.

use cuecard_runtime::Result;
use cuecard_stats::{Arm, Interval};
use cuecard_store::Transaction;
use jiff::Timestamp;
use serde::Serialize;

use crate::model::{StoredExperiment, check_id};
use crate::state::Registry;
use crate::store;

const SNAPSHOT_GROWTH: f64 = 1.05;

/// An experiment's results at one point in time.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Snapshot {
    /// When the snapshot was taken.
    pub at: Timestamp,
    /// The number of units with feedback, across all arms.
    pub units: u64,
    /// The number of units assigned to each arm.
    pub assigned: Vec<u64>,
    /// Each arm's mean minus the control's mean, once both have two observations.
    pub differences: Vec<Option<Interval>>,
}

fn observed_units(arms: &[Arm]) -> u64 {
    arms.iter().map(|arm| arm.moments.count).sum()
}

impl Registry {
    /// Returns the snapshots of the experiment `id`, oldest first. The last one matches the current report.
    pub fn experiment_history(&self, id: &str) -> Result<Vec<Snapshot>> {
        let id = check_id(id)?;
        let tx = &mut self.store.read()?;
        let experiment = StoredExperiment::load(tx, id)?;
        let mut snapshots = Vec::new();
        let last = experiment.state.at_horizon.as_ref().unwrap_or(&experiment.state.arms);
        let snapshot = |at, arms: &[Arm]| Snapshot {
            at,
            units: observed_units(arms),
            assigned: arms.iter().map(|arm| arm.assigned).collect(),
            differences: experiment
                .plan
                .design
                .analyse(arms)
                .comparisons
                .iter()
                .map(|comparison| Some(comparison.as_ref()?.difference))
                .collect(),
        };
        let mut end = experiment.stopped_at.unwrap_or_else(store::now);
        for (at, detail) in tx.snapshots(id)? {
            let arms: Vec<Arm> = store::decode(&detail)?;
            if observed_units(&arms) < observed_units(last) && arms.len() == last.len() {
                snapshots.push(snapshot(store::time(at), &arms));
            } else {
                end = end.min(store::time(at));
            }
        }
        snapshots.push(snapshot(end, last));
        Ok(snapshots)
    }
}

impl StoredExperiment {
    /// Stores a snapshot if the number of observations has grown enough from `previous_count`.
    pub(super) fn snapshot_if_grown(
        &self,
        tx: &mut Transaction,
        previous_count: usize,
    ) -> Result<()> {
        let count = self.observation_count();
        let growth_step = |count: usize| (count as f64).log(SNAPSHOT_GROWTH).floor();
        if growth_step(count) > growth_step(previous_count) {
            let arms = store::encode(&self.state.arms)?;
            tx.add_snapshot(&self.plan.id, count, store::now().as_millisecond(), &arms)?;
        }
        Ok(())
    }
}
