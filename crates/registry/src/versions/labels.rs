//! Moves labels, and with them the statuses of versions. Every move is made by [`point`].

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Name, Result};
use cuecard_store::{Lock, Transaction};
use serde::Serialize;

use super::listing::{find, find_served, version};
use super::{Event, EventAction, Note, PRODUCTION, Reference, Signature, Version, VersionStatus};
use crate::handle::Registry;
use crate::{experiment, store};

/// The expected version of a label that does not exist. No version has this name, since each starts with a digit.
const NO_VERSION: &str = "none";

/// Where a label points now, and where it did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Moved {
    /// The prompt's name.
    pub name: String,
    /// The label.
    pub label: String,
    /// The version that it points at, unless it was removed.
    pub version: Option<String>,
    /// The one before. If that is the same, nothing was changed or logged.
    pub previous: Option<String>,
    /// That an experiment was stopped by the move, or keeps traffic from the version; that the gating ends.
    pub warnings: Vec<Diagnostic>,
}

impl Registry {
    /// Points `label` at the version that `reference` names.
    pub fn promote(&self, reference: &str, label: &str, note: &Note) -> Result<Moved> {
        self.promote_expecting(reference, label, None, note)
    }

    /// Promotes as [`Self::promote`] does, but only if the label points at the `expected` version now.
    /// Otherwise it changes nothing and fails with `unexpected-version`. Pass `Some("none")` to require that
    /// the label does not exist yet.
    pub fn promote_expecting(
        &self,
        reference: &str,
        label: &str,
        expected: Option<&str>,
        note: &Note,
    ) -> Result<Moved> {
        if !reference.contains('@') && label == PRODUCTION {
            let name = Reference::parse(reference)?.name;
            Err(Diagnostic::error(
                Code::InvalidName,
                format!("`{name}` does not say which version to promote"),
            )
            .cli_hint(format!(
                "write `{name}@VERSION` or `{name}@LABEL`; `cuecard list {name}` shows them"
            )))?;
        }
        self.change_registry(note, |change, by| promote(change, reference, label, expected, by))
    }

    /// Points a `label` of the prompt `name` at the version that it had before. Each further rollback goes
    /// one step further, and passes over archived versions. An experiment that serves the version which leaves
    /// production is stopped.
    pub fn rollback(&self, name: &str, label: &str, note: &Note) -> Result<Moved> {
        self.rollback_expecting(name, label, None, note)
    }

    /// Rolls back as [`Self::rollback`] does, but only if the label points at the `expected` version now.
    /// Otherwise it changes nothing and fails with `unexpected-version`, which makes it safe to retry.
    pub fn rollback_expecting(
        &self,
        name: &str,
        label: &str,
        expected: Option<&str>,
        note: &Note,
    ) -> Result<Moved> {
        let name = Name::Prompt.check(name)?;
        let label = Name::Label.check(label)?;
        self.change_registry(note, |change, by| {
            let target = earlier(change, name, label)?;
            if target.is_none() {
                // An unknown prompt or label is reported as that.
                find(change, &Reference { name, selectors: vec![label] })?;
            }
            check_expected(change, name, label, expected)?;
            if let Some(target) = target {
                return point(change, EventAction::Rollback, (name, label), Some(&target), by);
            }
            let message = format!("`{label}` of `{name}` has no earlier version to go back to");
            Err(Diagnostic::error(Code::NoRollback, message)
                .cli_hint(format!("see `cuecard log {name}`"))
                .into())
        })
    }

    /// The version that [`Self::rollback`] would point that label at, if there is one.
    pub fn rollback_target(&self, name: &str, label: &str) -> Result<Option<String>> {
        earlier(&mut self.store.read()?, Name::Prompt.check(name)?, Name::Label.check(label)?)
    }

    /// Removes a `label` of the prompt `name`, so that a fallback list goes on to its next.
    pub fn unlabel(&self, name: &str, label: &str, note: &Note) -> Result<Moved> {
        let (name, label) = (Name::Prompt.check(name)?, Name::Label.check(label)?);
        self.change_registry(note, |change, by| {
            find(change, &Reference { name, selectors: vec![label] })?;
            point(change, EventAction::Unlabel, (name, label), None, by)
        })
    }

    /// Marks a version as one to move away from. An archived one is served again.
    pub fn deprecate(&self, reference: &str, note: &Note) -> Result<Version> {
        self.retire(reference, (EventAction::Deprecate, VersionStatus::Deprecated), note)
    }

    /// Stops a version from being served, and removes the labels that point at it.
    pub fn archive(&self, reference: &str, note: &Note) -> Result<Version> {
        self.retire(reference, (EventAction::Archive, VersionStatus::Archived), note)
    }

    fn retire(
        &self,
        reference: &str,
        (deed, status): (EventAction, VersionStatus),
        note: &Note,
    ) -> Result<Version> {
        let reference = Reference::parse(reference)?;
        self.change_registry(note, |change, by| {
            let mut found = find(change, &reference)?;
            let (name, pinned) = (found.name.clone(), format!("{}@{}", found.name, found.version));
            let in_use = |why: String, hint: &str| {
                Diagnostic::error(Code::VersionInUse, format!("{pinned} is {why}")).hint(hint)
            };
            if found.status == VersionStatus::Active {
                Err(in_use(
                    "in production".to_owned(),
                    "promote another version first, or remove the label",
                ))?;
            }
            if status == VersionStatus::Archived {
                if let Some(id) = experiment::live_with_arm(change, &pinned)? {
                    Err(in_use(
                        format!("an arm of the live experiment `{id}`"),
                        "stop that first",
                    ))?;
                }
                for label in std::mem::take(&mut found.labels) {
                    point(change, EventAction::Unlabel, (&name, &label), None, by)?;
                }
            }
            if found.status != status {
                change.set_status(&name, &found.version, &status.to_string())?;
                Event::new(deed, &name, Some(&found.version), by).log(change)?;
            }
            Ok(Version { status, ..found })
        })
    }

    /// Runs `work` under the lock on the registry. This process sees its outcome at once.
    pub(crate) fn change_registry<T>(
        &self,
        note: &Note,
        work: impl FnOnce(&mut Transaction, &Signature) -> Result<T>,
    ) -> Result<T> {
        let by = note.sign();
        let done = self.store.change(Lock::Registry, |change| work(change, &by));
        self.served.forget();
        done
    }
}

pub(crate) fn promote(
    change: &mut Transaction,
    reference: &str,
    label: &str,
    expected: Option<&str>,
    by: &Signature,
) -> Result<Moved> {
    let found = find_served(change, &Reference::parse(reference)?)?;
    let label = Name::Label.check(label)?;
    check_expected(change, &found.name, label, expected)?;
    point(change, EventAction::Promote, (&found.name, label), Some(&found.version), by)
}

/// Fails unless the label points at the `expected` version. The caller holds the lock on the registry, so the
/// label cannot move between this check and the caller's change.
fn check_expected(
    change: &mut Transaction,
    name: &str,
    label: &str,
    expected: Option<&str>,
) -> Result<()> {
    let Some(expected) = expected else { return Ok(()) };
    if expected != NO_VERSION {
        Name::Version.check(expected)?;
    }
    let row = change.version(name, label)?;
    let current = row.as_ref().map_or(NO_VERSION, |row| &row.version);
    if current == expected {
        return Ok(());
    }
    let message = format!(
        "the current version of `{name}@{label}` is {current}, but {expected} was expected, so nothing was changed"
    );
    Err(Diagnostic::error(Code::UnexpectedVersion, message)
        .hint(
            "the log shows who moved the label; an earlier try of this request may have succeeded",
        )
        .into())
}

fn point(
    change: &mut Transaction,
    deed: EventAction,
    (name, label): (&str, &str),
    version: Option<&str>,
    by: &Signature,
) -> Result<Moved> {
    let previous = change.version(name, label)?.map(|row| row.version);
    let ending =
        version.filter(|_| label == PRODUCTION).map(|new| super::gate::ending(change, name, new));
    let ending = ending.transpose()?.flatten();
    if previous.as_deref() != version {
        let mut event = Event::new(deed, name, version, by);
        if label == PRODUCTION && deed != EventAction::Rollback {
            super::gate::admit(change, &mut event, by)?;
        }
        change.set_label(name, label, version)?;
        let statuses =
            [(previous.as_deref(), VersionStatus::Deprecated), (version, VersionStatus::Active)];
        for (version, status) in statuses.into_iter().filter(|_| label == PRODUCTION) {
            version
                .map_or(Ok(()), |version| change.set_status(name, version, &status.to_string()))?;
        }
        let (label, previous) = (Some(label.to_owned()), previous.clone());
        Event { label, previous, ..event }.log(change)?;
    }
    let warnings = match label == PRODUCTION {
        true => experiment::after_move(
            change,
            name,
            previous.as_deref().filter(|_| deed == EventAction::Rollback),
            by,
        )?,
        false => Vec::new(),
    };
    Ok(Moved {
        warnings: warnings.into_iter().chain(ending).collect(),
        name: name.to_owned(),
        label: label.to_owned(),
        version: version.map(str::to_owned),
        previous,
    })
}

fn earlier(view: &mut Transaction, name: &str, label: &str) -> Result<Option<String>> {
    let moves = view.events_holding(name, &format!("\"{label}\""))?;
    let mut trail =
        trail(moves.iter().map(|detail| store::decode(detail)).collect::<Result<_, _>>()?, label);
    let current = trail.pop().flatten();
    for earlier in trail.into_iter().rev().flatten().filter(|one| Some(one) != current.as_ref()) {
        if version(view, name, &earlier)?.is_some_and(|one| one.status != VersionStatus::Archived) {
            return Ok(Some(earlier));
        }
    }
    Ok(None)
}

/// Where `label` has pointed, up to now, without the moves that were rolled back.
fn trail(log: Vec<Event>, label: &str) -> Vec<Option<String>> {
    let mut trail = Vec::new();
    for event in log.into_iter().filter(|event| event.label.as_deref() == Some(label)) {
        match event.action {
            EventAction::Rollback => trail.truncate(
                trail.iter().rposition(|one| *one == event.version).map_or(0, |at| at + 1),
            ),
            _ => trail.push(event.version),
        }
    }
    trail
}
