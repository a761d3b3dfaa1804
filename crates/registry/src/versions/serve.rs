//! Turns a REF into a prompt. A version never changes, so it is kept; a label is read again when it is old.

use std::sync::Arc;

use cuecard_compiler::Prompt;
use cuecard_core::{ByteCache, Code, Diagnostic};
use cuecard_runtime::{Attribution, Name, Result, is_path, prompt_weight};
use cuecard_store::Transaction;

use super::listing::{files, find_served};
use super::recent::{Contact, Recent};
use super::{PRODUCTION, Reference, Version, VersionStatus};
use crate::experiment::{Assignment, StoredExperiment};
use crate::handle::Registry;
use crate::keys::Keyring;
use crate::store;

/// The bound of each cache of prompts or keys, and of each other cache. What is pushed out is only read again.
const LARGE_CACHE_BYTES: u64 = 64 << 20;
const SMALL_CACHE_BYTES: u64 = 16 << 20;

/// About the memory of one arm of an experiment, one REF or one key.
const RECORD_BYTES: usize = 256;

/// A published prompt, with about how much memory it takes.
type Weighed = (Arc<Prompt>, usize);

/// The prompt that a call is to use.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Served {
    /// The prompt.
    pub prompt: Arc<Prompt>,
    /// The unit and its arm, for `Options::record`.
    pub attribution: Attribution,
    /// That the version is deprecated, or that a live experiment was passed by.
    pub warnings: Vec<Diagnostic>,
}

/// What a process remembers of the store.
#[derive(Debug)]
pub(crate) struct Serving {
    pub(super) contact: Contact,
    references: Recent<(Weighed, VersionStatus)>,
    /// By a prompt's name, the experiment that takes its traffic.
    experiments: Recent<Option<Arc<StoredExperiment>>>,
    /// Under one key, every REF that is a label.
    servable: Recent<Arc<[String]>>,
    pub(crate) keys: Recent<Arc<Keyring>>,
    /// By name, version and checksum.
    versions: ByteCache<[String; 3], Weighed>,
    /// By experiment and unit. An arm never changes.
    arms: ByteCache<[String; 2], Assignment>,
}

impl Default for Serving {
    fn default() -> Self {
        Self {
            contact: Contact::default(),
            references: Recent::new(LARGE_CACHE_BYTES, |((_, bytes), _)| *bytes),
            experiments: Recent::new(SMALL_CACHE_BYTES, |trial| {
                trial.as_ref().map_or(0, |trial| RECORD_BYTES * trial.plan.arms.len())
            }),
            servable: Recent::new(SMALL_CACHE_BYTES, |references| {
                references.iter().map(String::len).sum()
            }),
            keys: Recent::new(LARGE_CACHE_BYTES, |keys| RECORD_BYTES * keys.len()),
            versions: ByteCache::new(LARGE_CACHE_BYTES),
            arms: ByteCache::new(SMALL_CACHE_BYTES),
        }
    }
}

impl Serving {
    /// Has all be read again that a change to the store can outdate.
    pub(crate) fn forget(&self) {
        self.contact.outdate();
    }

    pub(super) fn prompt(&self, view: &mut Transaction, found: &Version) -> Result<Arc<Prompt>> {
        Ok(self.weighed(view, found)?.0)
    }

    fn weighed(&self, view: &mut Transaction, found: &Version) -> Result<Weighed> {
        let Version { name, version, checksum, .. } = found;
        self.versions.get_or_insert_with(&[name, version, checksum].map(String::clone), || {
            let files = files(view, found)?;
            let prompt = files.load()?;
            if *prompt.identity().checksum != **checksum {
                Err(store::damaged(format!(
                    "the text of {name}@{version} does not have its checksum"
                )))?;
            }
            let bytes = prompt_weight(files.files.values());
            Ok(((Arc::new(prompt.published_as(name, version)), bytes), bytes))
        })
    }
}

fn deprecation(prompt: &Prompt, status: VersionStatus) -> Vec<Diagnostic> {
    let (name, version) =
        (&prompt.identity().name, prompt.identity().version.as_deref().unwrap_or_default());
    Vec::from_iter((status == VersionStatus::Deprecated).then(|| {
        Diagnostic::warning(Code::VersionDeprecated, format!("{name}@{version} is deprecated"))
    }))
}

impl Registry {
    /// The prompt that the REF `reference` names: a path that ends in `.yaml` or `.yml`; or, in the registry,
    /// `name`, `name@version`, `name@label` or `name@a,b`. A moved label is seen within a second.
    pub fn resolve(&self, reference: &str) -> Result<Arc<Prompt>> {
        Ok(self.with_status(reference)?.0)
    }

    fn with_status(&self, reference: &str) -> Result<(Arc<Prompt>, VersionStatus)> {
        if is_path(reference) {
            return Ok((Arc::new(self.runtime().load(reference)?), VersionStatus::Draft));
        }
        let ((prompt, _), status) =
            self.served.references.get(self, reference, |registry, reference| {
                let (reference, view) = (Reference::parse(reference)?, &mut registry.store.read()?);
                let found = find_served(view, &reference)?;
                Ok((registry.served.weighed(view, &found)?, found.status))
            })?;
        Ok((prompt, status))
    }

    /// The like of [`Self::resolve`] for one call. If `reference` asks for production and the prompt has a
    /// live experiment, the `unit` is assigned, and gets its arm.
    pub fn serve(&self, reference: &str, unit: Option<&str>) -> Result<Served> {
        let live = unit.and_then(|unit| {
            Some((Reference::parse(reference).ok().filter(Reference::is_live)?, unit))
        });
        if let Some((live, unit)) = live
            && let Some(trial) = self.live_experiment(live.name)?
            && let Some(served) = self.serve_arm(&trial, unit)?
        {
            return Ok(served);
        }
        let (prompt, status) = self.with_status(reference)?;
        let (name, mut warnings) = (&prompt.identity().name, deprecation(&prompt, status));
        // A file can be run whatever is wrong with the store.
        if let Some(trial) = unit.and_then(|_| self.live_experiment(name).ok().flatten()) {
            let message = format!(
                "`{reference}` is used as it is, though `{name}` has the live experiment `{}`",
                trial.plan.id
            );
            warnings.push(
                Diagnostic::warning(Code::ExperimentBypassed, message)
                    .hint(format!("run `{name}` to use the unit's arm")),
            );
        }
        Ok(Served { warnings, ..Served::new(prompt, unit)? })
    }

    /// None if the experiment has ended within the last moment.
    fn serve_arm(&self, trial: &StoredExperiment, unit: &str) -> Result<Option<Served>> {
        let (id, known) = (&trial.plan.id, &self.served.arms);
        let key = [id.clone(), unit.to_owned()];
        let assign = || {
            (!self.served.contact.is_away()).then(|| {
                self.assign(id, unit).inspect(|arm| {
                    known.insert(key.clone(), arm.clone(), unit.len() + RECORD_BYTES / 2);
                })
            })
        };
        let (assigned, is_stored) = match known.get(&key).map(Ok).or_else(assign) {
            Some(Ok(assigned)) => (assigned, true),
            Some(Err(refusal)) if refusal.first().code == Code::ExperimentStopped => {
                // Its winner may have been promoted.
                self.served.forget();
                return Ok(None);
            }
            Some(Err(refusal)) if refusal.first().code != Code::StoreFailed => return Err(refusal),
            _ => (trial.likely_assignment(unit), false),
        };
        let (prompt, status) = self.with_status(&assigned.prompt)?;
        let mut served =
            Served { warnings: deprecation(&prompt, status), ..Served::new(prompt, Some(unit))? };
        if is_stored {
            (served.attribution.experiment, served.attribution.arm) =
                (Some(id.clone()), Some(assigned.arm));
        } else {
            let message = format!(
                "the store is away, so this call gets the arm `{}` but does not count in `{id}`",
                assigned.arm
            );
            served.warnings.push(Diagnostic::warning(Code::UnitUnassigned, message));
        }
        Ok(Some(served))
    }

    fn live_experiment(&self, name: &str) -> Result<Option<Arc<StoredExperiment>>> {
        self.served.experiments.get(self, name, |registry, name| {
            let oldest = registry.store.list(|view| {
                Ok(view
                    .experiments(Some(name))?
                    .into_iter()
                    .next()
                    .map(StoredExperiment::of)
                    .transpose()?)
            })?;
            // So that every arm can be served while the store is away.
            for arm in oldest.iter().flat_map(|trial| &trial.plan.arms) {
                registry.with_status(&arm.prompt)?;
            }
            Ok(oldest.map(Arc::new))
        })
    }

    /// The REF of each label of each prompt; for `production`, the bare name.
    pub fn servable(&self) -> Result<Arc<[String]>> {
        self.served.servable.get(self, "", |registry, _| {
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

    /// Whether the store has lately failed to answer, so that what was read before is being served.
    pub fn is_store_away(&self) -> bool {
        self.served.contact.is_away()
    }
}

impl Served {
    /// `prompt` as it is, for `unit`.
    pub fn new(prompt: Arc<Prompt>, unit: Option<&str>) -> Result<Self> {
        let unit =
            unit.map(|unit| Name::Foreign("unit").check(unit).map(str::to_owned)).transpose()?;
        Ok(Self { prompt, attribution: Attribution::for_unit(unit), warnings: Vec::new() })
    }
}
