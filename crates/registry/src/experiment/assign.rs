//! Gives each unit one arm, for good.

use std::collections::BTreeMap;

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Name, Result};
use cuecard_store::{Lock, Transaction, UnitRow};
use serde::Serialize;

use super::{StoredExperiment, check_id};
use crate::handle::Registry;
use crate::store;

/// The arm of a unit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Assignment {
    /// Its name.
    pub arm: String,
    /// Its prompt, as `name@version`.
    pub prompt: String,
}

impl Registry {
    /// The arm of `unit` in the experiment `id`: the one that it was given before, or else a new one.
    pub fn assign(&self, id: &str, unit: &str) -> Result<Assignment> {
        Ok(self.assign_all(id, &[unit])?.swap_remove(0))
    }

    /// The like of [`Self::assign`] for many `units` in one transaction, in their order.
    pub fn assign_all(&self, id: &str, units: &[&str]) -> Result<Vec<Assignment>> {
        check_id(id)?;
        units.iter().try_for_each(|unit| Name::Foreign("unit").check(unit).map(drop))?;
        // Most units have been seen before, and need no lock.
        let (trial, arms) = known(&mut self.store.read()?, id, units)?;
        if units.iter().all(|unit| arms.contains_key(*unit)) {
            return trial.assignments(units, &arms);
        }
        self.store.change(Lock::Experiment(id), |change| {
            let ((mut trial, mut arms), mut added) = (known(change, id, units)?, Vec::new());
            if trial.stopped_at.is_some() {
                let message = format!("the experiment `{id}` is stopped, and takes no new unit");
                Err(Diagnostic::error(Code::ExperimentStopped, message)
                    .hint(format!("use `{}` as it is in production", trial.prompt)))?;
            }
            for &unit in units {
                arms.entry(unit.to_owned()).or_insert_with(|| {
                    let arm = trial.plan.design.assign(id, unit, &trial.state.arms);
                    trial.state.arms[arm].assigned += 1;
                    added.push(UnitRow {
                        unit: unit.to_owned(),
                        arm: arm as i64,
                        feedbacks: 0,
                        value: 0.0,
                    });
                    arm
                });
            }
            change.put_units(id, added.iter())?;
            trial.save(change)?;
            trial.assignments(units, &arms)
        })
    }
}

/// The experiment `id`, and the arms of those of `units` that have one.
fn known(
    view: &mut Transaction,
    id: &str,
    units: &[&str],
) -> Result<(StoredExperiment, BTreeMap<String, usize>)> {
    let trial = StoredExperiment::load(view, id)?;
    Ok((
        trial,
        view.units(id, units)?.into_iter().map(|row| (row.unit, row.arm as usize)).collect(),
    ))
}

impl StoredExperiment {
    /// The arm that `unit` would be given now, which for a split is the one that it has or will get.
    pub(crate) fn likely_assignment(&self, unit: &str) -> Assignment {
        let arm = &self.plan.arms[self.plan.design.assign(&self.plan.id, unit, &self.state.arms)];
        Assignment { arm: arm.name.clone(), prompt: arm.prompt.clone() }
    }

    fn assignments(
        &self,
        units: &[&str],
        arms: &BTreeMap<String, usize>,
    ) -> Result<Vec<Assignment>> {
        let assignment = |unit: &&str| {
            let arm = self
                .plan
                .arms
                .get(arms[*unit])
                .ok_or_else(|| store::damaged("a unit has no arm"))?;
            Ok(Assignment { arm: arm.name.clone(), prompt: arm.prompt.clone() })
        };
        units.iter().map(assignment).collect()
    }
}
