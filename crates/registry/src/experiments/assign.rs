//! Assigns units to arms. An assignment is permanent.

use std::collections::BTreeMap;

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Name, Result};
use cuecard_store::{Lock, Transaction, UnitRow};

use crate::model::{Assignment, StoredExperiment, check_id};
use crate::state::Registry;
use crate::store;
use crate::units::assigned_forms;

impl Registry {
    /// Returns the arm of `unit` in the experiment `id`, assigning one if the unit has none yet.
    pub fn assign(&self, id: &str, unit: &str) -> Result<Assignment> {
        Ok(self.assign_all(id, &[unit])?.swap_remove(0))
    }

    /// Assigns several `units` in one transaction, and returns their arms in the same order.
    pub fn assign_all(&self, id: &str, units: &[&str]) -> Result<Vec<Assignment>> {
        check_names(id, units)?;
        let forms = assigned_forms(&mut self.store.read()?, id, units)?;
        self.assign_stored(id, &Vec::from_iter(forms.iter().map(String::as_str)))
    }

    /// Assigns `units` under exactly these names, which are also those in their call records.
    pub(crate) fn assign_stored(&self, id: &str, units: &[&str]) -> Result<Vec<Assignment>> {
        check_names(id, units)?;
        // Most units are already assigned, so try without the write lock first.
        let (experiment, arms) = load_assignments(&mut self.store.read()?, id, units)?;
        if units.iter().all(|unit| arms.contains_key(*unit)) {
            return experiment.assignments(units, &arms);
        }
        self.store.write(Lock::Experiment(id), |tx| {
            let (mut experiment, mut arms) = load_assignments(tx, id, units)?;
            let mut added = Vec::new();
            if experiment.stopped_at.is_some() {
                let message = format!("the experiment `{id}` is stopped, and accepts no new units");
                return Err(Diagnostic::error(Code::ExperimentStopped, message)
                    .hint(format!("use `{}` as it is in production", experiment.prompt))
                    .into());
            }
            for &unit in units {
                arms.entry(unit.to_owned()).or_insert_with(|| {
                    let arm = experiment.plan.design.assign(id, unit, &experiment.state.arms);
                    experiment.state.arms[arm].assigned += 1;
                    added.push(UnitRow {
                        unit: unit.to_owned(),
                        arm: arm as i64,
                        feedback_count: 0,
                        value: 0.0,
                    });
                    arm
                });
            }
            tx.put_units(id, added.iter())?;
            experiment.save(tx)?;
            experiment.assignments(units, &arms)
        })
    }
}

fn check_names(id: &str, units: &[&str]) -> Result<()> {
    check_id(id)?;
    for unit in units {
        Name::Foreign("unit").check(unit)?;
    }
    Ok(())
}

/// Loads the experiment `id`, and the arm index of each of `units` that is already assigned.
fn load_assignments(
    tx: &mut Transaction,
    id: &str,
    units: &[&str],
) -> Result<(StoredExperiment, BTreeMap<String, usize>)> {
    let experiment = StoredExperiment::load(tx, id)?;
    let arms = tx.units(id, units)?.into_iter().map(|row| (row.unit, row.arm as usize)).collect();
    Ok((experiment, arms))
}

impl StoredExperiment {
    /// Computes the arm that `unit` would get now, without storing it. With a fixed split, this always equals
    /// the stored assignment.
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
