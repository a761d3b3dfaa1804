//! How an experiment's results have come about. Its arms are noted each time that the observations have grown
//! by a twentieth, so a million leave some 230 notes.

use cuecard_runtime::Result;
use cuecard_stats::{Arm, Interval};
use cuecard_store::Transaction;
use jiff::Timestamp;
use serde::Serialize;

use super::{StoredExperiment, check_id};
use crate::handle::Registry;
use crate::store;

const GROWTH: f64 = 1.05;

/// An experiment at one moment.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Snapshot {
    /// That moment.
    pub at: Timestamp,
    /// The units with feedback, in all arms.
    pub units: u64,
    /// For each arm, the units that it had been given.
    pub assigned: Vec<u64>,
    /// For each arm, its mean less the control's, once both have two observations.
    pub differences: Vec<Option<Interval>>,
}

fn units(arms: &[Arm]) -> u64 {
    arms.iter().map(|arm| arm.moments.count).sum()
}

impl Registry {
    /// The experiment `id` over time. The last is as its report has it.
    pub fn experiment_history(&self, id: &str) -> Result<Vec<Snapshot>> {
        let (id, view) = (check_id(id)?, &mut self.store.read()?);
        let (trial, mut all) = (StoredExperiment::load(view, id)?, Vec::new());
        let last = trial.state.at_horizon.as_ref().unwrap_or(&trial.state.arms);
        let snapshot = |at, arms: &[Arm]| Snapshot {
            at,
            units: units(arms),
            assigned: arms.iter().map(|arm| arm.assigned).collect(),
            differences: trial
                .plan
                .design
                .analyse(arms)
                .comparisons
                .iter()
                .map(|one| Some(one.as_ref()?.difference))
                .collect(),
        };
        let mut end = trial.stopped_at.unwrap_or_else(store::now);
        for (at, detail) in view.snapshots(id)? {
            let arms: Vec<Arm> = store::decode(&detail)?;
            match units(&arms) < units(last) && arms.len() == last.len() {
                true => all.push(snapshot(store::time(at), &arms)),
                false => end = end.min(store::time(at)),
            }
        }
        all.push(snapshot(end, last));
        Ok(all)
    }
}

impl StoredExperiment {
    /// Notes its arms, if they have grown enough since they had `before` observations.
    pub(super) fn note_growth(&self, change: &mut Transaction, before: usize) -> Result<()> {
        let (now, step) = (self.observations(), |count: usize| (count as f64).log(GROWTH).floor());
        if step(now) > step(before) {
            change.add_snapshot(
                &self.plan.id,
                now,
                store::now().as_millisecond(),
                &store::encode(&self.state.arms)?,
            )?;
        }
        Ok(())
    }
}
