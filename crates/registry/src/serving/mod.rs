//! Resolves a reference to the prompt that a call should use, taking running experiments into account.

mod check;

use std::sync::Arc;

use cuecard_compiler::Prompt;
use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Attribution, Name, Options, Result, is_path};

use crate::model::{Assignment, PRODUCTION, Reference, StoredExperiment, VersionStatus};
use crate::state::{RECORD_BYTES, Registry};
use crate::versions::find_servable_version;

/// The prompt that a call is to use.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Served {
    /// The prompt.
    pub prompt: Arc<Prompt>,
    /// The call's unit and arm, to be passed as `Options::record`.
    pub attribution: Attribution,
    /// Warnings that the version is deprecated, or that a running experiment was bypassed.
    pub warnings: Vec<Diagnostic>,
}

fn deprecation_warnings(prompt: &Prompt, status: VersionStatus) -> Vec<Diagnostic> {
    if status != VersionStatus::Deprecated {
        return Vec::new();
    }
    let name = &prompt.identity().name;
    let version = prompt.identity().version.as_deref().unwrap_or_default();
    vec![Diagnostic::warning(Code::VersionDeprecated, format!("{name}@{version} is deprecated"))]
}

impl Registry {
    /// Loads the prompt that `reference` names. That is a path ending in `.yaml` or `.yml`, or a published
    /// `name`, `name@version`, `name@label` or `name@a,b`. A label move takes effect within a second.
    pub fn resolve(&self, reference: &str) -> Result<Arc<Prompt>> {
        Ok(self.resolve_with_status(reference)?.0)
    }

    fn resolve_with_status(&self, reference: &str) -> Result<(Arc<Prompt>, VersionStatus)> {
        if is_path(reference) {
            return Ok((Arc::new(self.runtime().load(reference)?), VersionStatus::Draft));
        }
        let (cached, status) =
            self.caches.references.get(self, reference, |registry, reference| {
                let reference = Reference::parse(reference)?;
                let tx = &mut registry.store.read()?;
                let stored = find_servable_version(tx, &reference)?;
                Ok((registry.load_version(tx, &stored)?, stored.status))
            })?;
        Ok((cached.prompt, status))
    }

    /// Resolves `reference` for one call. If it asks for production and the prompt has a running experiment,
    /// the `unit` is assigned to an arm and gets that arm's prompt.
    pub fn serve(&self, reference: &str, unit: Option<&str>) -> Result<Served> {
        if let Some(unit) = unit
            && let Ok(parsed) = Reference::parse(reference)
            && parsed.asks_for_production()
            && let Some(experiment) = self.running_experiment(parsed.name)?
            && let Some(served) = self.serve_arm(&experiment, unit)?
        {
            return Ok(served);
        }
        let (prompt, status) = self.resolve_with_status(reference)?;
        let name = &prompt.identity().name;
        let mut warnings = deprecation_warnings(&prompt, status);
        // Store errors are ignored here, so that a prompt file can run without a working store.
        if unit.is_some()
            && let Ok(Some(experiment)) = self.running_experiment(name)
        {
            let message = format!(
                "`{reference}` is used as it is, though `{name}` has the live experiment `{}`",
                experiment.plan.id
            );
            warnings.push(
                Diagnostic::warning(Code::ExperimentBypassed, message)
                    .hint(format!("run `{name}` to use the unit's arm")),
            );
        }
        Ok(Served { warnings, ..Served::new(prompt, unit)? })
    }

    /// Does what [`Self::serve`] does, unless the API key in `options` may not use the prompt.
    pub fn serve_within_limits(
        &self,
        reference: &str,
        unit: Option<&str>,
        options: &Options,
    ) -> Result<Served> {
        let name = reference.split_once('@').map_or(reference, |(name, _)| name);
        options.check_access(|access| access.check_prompt(Some(name)))?;
        self.serve(reference, unit)
    }

    /// Returns the unit's arm from the cache or the store, or `None` if it is not cached and the store is unavailable.
    fn stored_assignment(&self, id: &str, unit: &str) -> Option<Result<Assignment>> {
        let key = [id.to_owned(), unit.to_owned()];
        if let Some(assignment) = self.caches.arms.get(&key) {
            return Some(Ok(assignment));
        }
        if self.caches.is_store_unavailable() {
            return None;
        }
        let result = self.assign_stored(id, &[unit]).map(|mut assigned| assigned.swap_remove(0));
        if let Ok(assignment) = &result {
            self.caches.arms.insert(key, assignment.clone(), unit.len() + RECORD_BYTES / 2);
        }
        Some(result)
    }

    /// Serves the unit's arm, or returns `None` if the experiment has stopped since it was cached.
    fn serve_arm(&self, experiment: &StoredExperiment, unit: &str) -> Result<Option<Served>> {
        let id = &experiment.plan.id;
        let (assigned, is_stored) = match self.stored_assignment(id, unit) {
            Some(Ok(assigned)) => (assigned, true),
            Some(Err(error)) if error.first().code == Code::ExperimentStopped => {
                // The winner may have been promoted, so the cached production version may be stale too.
                self.caches.invalidate();
                return Ok(None);
            }
            Some(Err(error)) if error.first().code != Code::StoreFailed => return Err(error),
            _ => (experiment.likely_assignment(unit), false),
        };
        let (prompt, status) = self.resolve_with_status(&assigned.prompt)?;
        let mut served = Served {
            warnings: deprecation_warnings(&prompt, status),
            ..Served::new(prompt, Some(unit))?
        };
        if is_stored {
            served.attribution.experiment = Some(id.clone());
            served.attribution.arm = Some(assigned.arm);
        } else {
            let message = format!(
                "the store is unavailable, so this call gets the arm `{}` but does not count in `{id}`",
                assigned.arm
            );
            served.warnings.push(Diagnostic::warning(Code::UnitUnassigned, message));
        }
        Ok(Some(served))
    }

    /// Returns the experiment that receives the traffic of the prompt `name`: the oldest one that is running.
    fn running_experiment(&self, name: &str) -> Result<Option<Arc<StoredExperiment>>> {
        self.caches.experiments.get(self, name, |registry, name| {
            let oldest = registry.store.read_or_default(|tx| {
                Ok(tx
                    .experiments(Some(name))?
                    .into_iter()
                    .next()
                    .map(StoredExperiment::from_row)
                    .transpose()?)
            })?;
            // Cache every arm now, so that all can be served if the store becomes unavailable.
            for arm in oldest.iter().flat_map(|experiment| &experiment.plan.arms) {
                registry.resolve_with_status(&arm.prompt)?;
            }
            Ok(oldest.map(Arc::new))
        })
    }

    /// Lists a reference for each label of each prompt. The `production` label is listed as the bare name.
    pub fn servable(&self) -> Result<Arc<[String]>> {
        self.caches.servable.get(self, "", |registry, _| {
            let reference = |name: &str, label: &str| {
                if label == PRODUCTION { name.to_owned() } else { format!("{name}@{label}") }
            };
            Ok(registry
                .prompts()?
                .iter()
                .flat_map(|prompt| prompt.labels.keys().map(|label| reference(&prompt.name, label)))
                .collect())
        })
    }

    /// Returns whether a prompt called `name` has been published, with or without a label. The answer is cached.
    pub fn has_prompt(&self, name: &str) -> Result<bool> {
        let names = self.caches.servable.get(self, "names", |registry, _| {
            Ok(registry.prompts()?.into_iter().map(|prompt| prompt.name).collect())
        })?;
        Ok(names.iter().any(|known| known == name))
    }

    /// Returns whether the store has failed recently, so that cached values are being served.
    pub fn is_store_unavailable(&self) -> bool {
        self.caches.is_store_unavailable()
    }
}

impl Served {
    /// Serves `prompt` to `unit` directly, outside any experiment.
    pub fn new(prompt: Arc<Prompt>, unit: Option<&str>) -> Result<Self> {
        let unit =
            unit.map(|unit| Name::Foreign("unit").check(unit).map(str::to_owned)).transpose()?;
        Ok(Self { prompt, attribution: Attribution::for_unit(unit), warnings: Vec::new() })
    }
}
