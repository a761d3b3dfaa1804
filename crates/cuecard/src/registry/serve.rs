//! Turns a REF into a prompt. A version never changes, so it is kept; a label is read again when it is old.

use std::sync::Arc;
use std::time::{Duration, Instant};

use cuecard_compiler::Prompt;
use cuecard_core::Diagnostic;
use cuecard_store::Transaction;
use quick_cache::sync::Cache;

use super::listing::{files, find_served};
use super::{Name, Reference, Version, VersionStatus, is_path};
use crate::{Attribution, Engine, Result, store};

/// Half of the second within which a moved label must be seen. The rest is for the store to answer.
const FRESH: Duration = Duration::from_millis(500);

/// Of REFs, and of versions. One that is pushed out is only read again.
const REMEMBERED: usize = 1024;

/// The prompt that a call is to use.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Served {
    /// The prompt.
    pub prompt: Arc<Prompt>,
    /// The unit and its arm, for [`Options::record`](crate::Options::record).
    pub attribution: Attribution,
    /// That the version is deprecated, or that a live experiment was passed by.
    pub warnings: Vec<Diagnostic>,
}

/// What the store said, and when it was asked.
#[derive(Debug)]
struct Recent<T: Clone>(Cache<String, (Instant, T)>);

impl<T: Clone> Recent<T> {
    fn get(&self, key: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
        let now = Instant::now();
        if let Some((_, known)) = self.0.get(key).filter(|(asked, _)| now - *asked < FRESH) {
            return Ok(known);
        }
        read().inspect(|found| self.0.insert(key.to_owned(), (now, found.clone())))
    }
}

/// What a process remembers of the registry.
#[derive(Debug)]
pub(crate) struct Serving {
    references: Recent<(Arc<Prompt>, VersionStatus)>,
    /// By a prompt's name, the experiment that takes its traffic.
    experiments: Recent<Option<String>>,
    /// By name, version and checksum.
    versions: Cache<[String; 3], Arc<Prompt>>,
}

impl Default for Serving {
    fn default() -> Self {
        Self {
            references: Recent(Cache::new(REMEMBERED)),
            experiments: Recent(Cache::new(REMEMBERED)),
            versions: Cache::new(REMEMBERED),
        }
    }
}

impl Serving {
    /// Drops all that a change to the registry can outdate.
    pub(crate) fn forget(&self) {
        self.references.0.clear();
        self.experiments.0.clear();
    }

    pub(super) fn prompt(&self, view: &mut Transaction, found: &Version) -> Result<Arc<Prompt>> {
        let Version { name, version, checksum, .. } = found;
        self.versions.get_or_insert_with(&[name, version, checksum].map(String::clone), || {
            let prompt = files(view, found)?.load()?;
            if *prompt.identity().checksum != **checksum {
                Err(store::damaged(format!(
                    "the text of {name}@{version} does not have its checksum"
                )))?;
            }
            Ok(Arc::new(prompt.published_as(name, version)))
        })
    }
}

fn deprecation(prompt: &Prompt, status: VersionStatus) -> Vec<Diagnostic> {
    let (name, version) =
        (&prompt.identity().name, prompt.identity().version.as_deref().unwrap_or_default());
    Vec::from_iter((status == VersionStatus::Deprecated).then(|| {
        Diagnostic::warning("version-deprecated", format!("{name}@{version} is deprecated"))
    }))
}

impl Engine {
    /// The prompt that the REF `reference` names: a path that ends in `.yaml` or `.yml`; or, in the registry,
    /// `name`, `name@version`, `name@label` or `name@a,b`. A moved label is seen within a second.
    pub fn resolve(&self, reference: &str) -> Result<Arc<Prompt>> {
        Ok(self.with_status(reference)?.0)
    }

    fn with_status(&self, reference: &str) -> Result<(Arc<Prompt>, VersionStatus)> {
        if is_path(reference) {
            return Ok((Arc::new(self.load(reference)?), VersionStatus::Draft));
        }
        self.served.references.get(reference, || {
            let (reference, view) = (Reference::parse(reference)?, &mut self.store.read()?);
            let found = find_served(view, &reference)?;
            Ok((self.served.prompt(view, &found)?, found.status))
        })
    }

    /// The like of [`Self::resolve`] for one call. If `reference` asks for production and the prompt has a
    /// live experiment, the `unit` is assigned, and gets its arm.
    pub fn serve(&self, reference: &str, unit: Option<&str>) -> Result<Served> {
        let unit = unit.map(|unit| Name::Foreign("unit").check(unit)).transpose()?;
        let attribution = Attribution { unit: unit.map(str::to_owned), ..Attribution::default() };
        let live = Reference::parse(reference).ok().filter(Reference::is_live);
        if let (Some(live), Some(unit)) = (&live, unit)
            && let Some(id) = self.live_experiment(live.name)?
        {
            match self.assign(&id, unit) {
                Ok(assigned) => {
                    let (prompt, status) = self.with_status(&assigned.prompt)?;
                    let attribution = Attribution {
                        experiment: Some(id),
                        arm: Some(assigned.arm),
                        ..attribution
                    };
                    return Ok(Served {
                        warnings: deprecation(&prompt, status),
                        prompt,
                        attribution,
                    });
                }
                // It has ended within the last moment, and its winner may have been promoted.
                Err(refusal) if refusal.first().code == "experiment-stopped" => {
                    self.served.forget();
                }
                Err(failure) => return Err(failure),
            }
        }
        let (prompt, status) = self.with_status(reference)?;
        let (name, mut warnings) = (&prompt.identity().name, deprecation(&prompt, status));
        // A file can be run whatever is wrong with the store.
        if let Some(id) = unit.and_then(|_| self.live_experiment(name).ok().flatten()) {
            let message = format!(
                "`{reference}` is used as it is, though `{name}` has the live experiment `{id}`"
            );
            warnings.push(
                Diagnostic::warning("experiment-bypassed", message)
                    .hint(format!("run `{name}` to use the unit's arm")),
            );
        }
        Ok(Served { prompt, attribution, warnings })
    }

    fn live_experiment(&self, name: &str) -> Result<Option<String>> {
        let oldest = |view: &mut Transaction| {
            Ok(view.experiments(Some(name))?.into_iter().next().map(|row| row.id))
        };
        self.served.experiments.get(name, || self.store.list(oldest))
    }
}
