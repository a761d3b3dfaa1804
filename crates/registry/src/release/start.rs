//! Starts experiments.

use cuecard_core::{Code, Diagnostic, Error};
use cuecard_runtime::{Result, is_path};
use cuecard_stats::{Arm, Moments};
use cuecard_store::Lock;

use super::gate;
use crate::experiments::Report;
use crate::model::{
    ArmPlan, AuditInfo, Event, EventAction, Experiment, ExperimentState, Reference,
    StoredExperiment,
};
use crate::state::Registry;
use crate::versions::find_servable_version;

impl Registry {
    /// Starts `experiment`. Each arm is pinned to the version that its reference currently resolves to. An arm
    /// that is a file is published first.
    pub fn start_experiment(
        &self,
        mut experiment: Experiment,
        audit: &AuditInfo,
    ) -> Result<Report> {
        experiment.check()?;
        let prepare = |arm: &ArmPlan| {
            is_path(&arm.prompt).then(|| self.prepare_file(arm.prompt.as_ref())).transpose()
        };
        let releases = Error::gather(experiment.arms.iter().map(prepare))?;
        let audit_info = audit.resolve();
        let report = self.store.write_or_create(Lock::Registry, |tx| {
            if tx.experiment(&experiment.id)?.is_some() {
                let message = format!("an experiment `{}` already exists", experiment.id);
                return Err(Diagnostic::error(Code::ExperimentExists, message)
                    .hint("experiment ids cannot be reused; choose another")
                    .into());
            }
            let mut versions = Vec::new();
            for (arm, release) in experiment.arms.iter_mut().zip(releases) {
                if let Some(release) = release {
                    let published = release.add(tx, &audit_info)?;
                    arm.prompt = format!("{}@{}", published.name, published.version);
                }
                let stored = find_servable_version(tx, &Reference::parse(&arm.prompt)?)?;
                arm.prompt = format!("{}@{}", stored.name, stored.version);
                versions.push(stored);
            }
            let prompt = versions[0].name.clone();
            let empty_arm = |arm: &ArmPlan| Arm {
                weight: arm.weight,
                assigned: 0,
                moments: Moments::default(),
            };
            let state = ExperimentState {
                arms: experiment.arms.iter().map(empty_arm).collect(),
                at_horizon: None,
            };
            let mut event = Event::new(EventAction::Start, &prompt, None, &audit_info);
            for version in &versions {
                gate::check_arm(tx, version, &mut event, &audit_info)?;
            }
            let experiment = StoredExperiment {
                plan: experiment,
                prompt,
                started_at: event.at,
                stopped_at: None,
                state,
            };
            experiment.save(tx)?;
            experiment.log(event, tx)?;
            experiment.report(tx)
        });
        self.caches.invalidate();
        report
    }
}
