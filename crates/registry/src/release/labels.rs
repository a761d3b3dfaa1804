//! Moves labels and updates the statuses of versions. Every move goes through [`move_label`].

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Name, Result};
use cuecard_store::{Lock, Transaction};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{gate, stop};
use crate::model::{
    AuditInfo, Event, EventAction, PRODUCTION, Reference, ResolvedAuditInfo, Version, VersionStatus,
};
use crate::state::Registry;
use crate::store;
use crate::versions::{find_servable_version, find_version, read_version};

/// The expected version of a label that does not exist. No version has this name, since each starts with a digit.
const NO_VERSION: &str = "none";

/// The result of moving a label.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct LabelChange {
    /// The prompt's name.
    pub name: String,
    /// The label.
    pub label: String,
    /// The version that the label now points at, or `None` if it was removed.
    pub version: Option<String>,
    /// The version that it pointed at before. If this equals `version`, nothing was changed or logged.
    pub previous: Option<String>,
    /// Warnings that the move stopped an experiment or ended gating, or that an experiment diverts traffic.
    pub warnings: Vec<Diagnostic>,
}

/// Splits the `reference` that `label` is to point at into a prompt's name and its version or label.
///
/// A bare name means the production version, so it is rejected as the source for `production` itself.
pub fn split_promotion_source<'a>(
    reference: &'a str,
    label: &str,
) -> Result<(&'a str, &'a str), Diagnostic> {
    if let Some(parts) = reference.split_once('@') {
        return Ok(parts);
    }
    let name = Reference::parse(reference)?.name;
    if label == PRODUCTION {
        let message = format!("`{name}` does not say which version to promote");
        let hint =
            format!("write `{name}@VERSION` or `{name}@LABEL`; `cuecard list {name}` shows them");
        return Err(Diagnostic::error(Code::InvalidName, message).cli_hint(hint));
    }
    Ok((name, PRODUCTION))
}

impl Registry {
    /// Points `label` at the version that `reference` names.
    pub fn promote(&self, reference: &str, label: &str, audit: &AuditInfo) -> Result<LabelChange> {
        self.promote_expecting(reference, label, None, audit)
    }

    /// Promotes as [`Self::promote`] does, but only if the label points at the `expected` version now.
    /// Otherwise it changes nothing and fails with `unexpected-version`. Pass `Some("none")` to require that
    /// the label does not exist yet.
    pub fn promote_expecting(
        &self,
        reference: &str,
        label: &str,
        expected: Option<&str>,
        audit: &AuditInfo,
    ) -> Result<LabelChange> {
        split_promotion_source(reference, label)?;
        self.change_registry(audit, |tx, audit_info| {
            promote(tx, reference, label, expected, audit_info)
        })
    }

    /// Moves a `label` of the prompt `name` back to its previous version, skipping archived versions. Each
    /// further rollback goes back one more step. Any experiment that serves the version leaving production is
    /// stopped.
    pub fn rollback(&self, name: &str, label: &str, audit: &AuditInfo) -> Result<LabelChange> {
        self.rollback_expecting(name, label, None, audit)
    }

    /// Rolls back as [`Self::rollback`] does, but only if the label points at the `expected` version now.
    /// Otherwise it changes nothing and fails with `unexpected-version`, which makes it safe to retry.
    pub fn rollback_expecting(
        &self,
        name: &str,
        label: &str,
        expected: Option<&str>,
        audit: &AuditInfo,
    ) -> Result<LabelChange> {
        let name = Name::Prompt.check(name)?;
        let label = Name::Label.check(label)?;
        self.change_registry(audit, |tx, audit_info| {
            let target = previous_version(tx, name, label)?;
            if target.is_none() {
                // Report an unknown prompt or label in preference to a missing history.
                find_version(tx, &Reference { name, selectors: vec![label] })?;
            }
            check_expected(tx, name, label, expected)?;
            if let Some(target) = target {
                return move_label(
                    tx,
                    EventAction::Rollback,
                    name,
                    label,
                    Some(&target),
                    audit_info,
                );
            }
            let message = format!("`{label}` of `{name}` has no earlier version to go back to");
            Err(Diagnostic::error(Code::NoRollback, message)
                .cli_hint(format!("see `cuecard log {name}`"))
                .into())
        })
    }

    /// Returns the version that [`Self::rollback`] would move the label to, if there is one.
    pub fn rollback_target(&self, name: &str, label: &str) -> Result<Option<String>> {
        previous_version(
            &mut self.store.read()?,
            Name::Prompt.check(name)?,
            Name::Label.check(label)?,
        )
    }

    /// Removes a `label` of the prompt `name`. A reference such as `name@a,b` then falls back to its next label.
    pub fn unlabel(&self, name: &str, label: &str, audit: &AuditInfo) -> Result<LabelChange> {
        let name = Name::Prompt.check(name)?;
        let label = Name::Label.check(label)?;
        self.change_registry(audit, |tx, audit_info| {
            find_version(tx, &Reference { name, selectors: vec![label] })?;
            move_label(tx, EventAction::Unlabel, name, label, None, audit_info)
        })
    }

    /// Marks a version as deprecated. If it was archived, it can be served again.
    pub fn deprecate(&self, reference: &str, audit: &AuditInfo) -> Result<Version> {
        self.retire(reference, EventAction::Deprecate, VersionStatus::Deprecated, audit)
    }

    /// Stops a version from being served, and removes the labels that point at it.
    pub fn archive(&self, reference: &str, audit: &AuditInfo) -> Result<Version> {
        self.retire(reference, EventAction::Archive, VersionStatus::Archived, audit)
    }

    /// Gives a version the `status` deprecated or archived. Fails if the version is still in use.
    fn retire(
        &self,
        reference: &str,
        action: EventAction,
        status: VersionStatus,
        audit: &AuditInfo,
    ) -> Result<Version> {
        let reference = Reference::parse(reference)?;
        self.change_registry(audit, |tx, audit_info| {
            let mut stored = find_version(tx, &reference)?;
            let name = stored.name.clone();
            let pinned = format!("{}@{}", stored.name, stored.version);
            let in_use = |reason: String, hint: &str| {
                Diagnostic::error(Code::VersionInUse, format!("{pinned} is {reason}")).hint(hint)
            };
            if stored.status == VersionStatus::Active {
                return Err(in_use(
                    "in production".to_owned(),
                    "promote another version first, or remove the label",
                )
                .into());
            }
            if status == VersionStatus::Archived {
                if let Some(id) = stop::running_experiment_with_arm(tx, &pinned)? {
                    return Err(in_use(
                        format!("an arm of the live experiment `{id}`"),
                        "stop that experiment first",
                    )
                    .into());
                }
                for label in std::mem::take(&mut stored.labels) {
                    move_label(tx, EventAction::Unlabel, &name, &label, None, audit_info)?;
                }
            }
            if stored.status != status {
                tx.set_status(&name, &stored.version, &status.to_string())?;
                Event::new(action, &name, Some(&stored.version), audit_info).log(tx)?;
            }
            Ok(Version { status, ..stored })
        })
    }

    /// Runs `work` while holding the registry lock, then invalidates this process's caches.
    pub(super) fn change_registry<T>(
        &self,
        audit: &AuditInfo,
        work: impl FnOnce(&mut Transaction, &ResolvedAuditInfo) -> Result<T>,
    ) -> Result<T> {
        let audit_info = audit.resolve();
        let result = self.store.write(Lock::Registry, |tx| work(tx, &audit_info));
        self.caches.invalidate();
        result
    }
}

pub(super) fn promote(
    tx: &mut Transaction,
    reference: &str,
    label: &str,
    expected: Option<&str>,
    audit_info: &ResolvedAuditInfo,
) -> Result<LabelChange> {
    let stored = find_servable_version(tx, &Reference::parse(reference)?)?;
    let label = Name::Label.check(label)?;
    check_expected(tx, &stored.name, label, expected)?;
    move_label(tx, EventAction::Promote, &stored.name, label, Some(&stored.version), audit_info)
}

/// Fails unless the label points at the `expected` version. The caller holds the lock on the registry, so the
/// label cannot move between this check and the caller's change.
fn check_expected(
    tx: &mut Transaction,
    name: &str,
    label: &str,
    expected: Option<&str>,
) -> Result<()> {
    let Some(expected) = expected else { return Ok(()) };
    if expected != NO_VERSION {
        Name::Version.check(expected)?;
    }
    let row = tx.version(name, label)?;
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

/// Points `label` at `version`, or removes the label if `version` is `None`.
fn move_label(
    tx: &mut Transaction,
    action: EventAction,
    name: &str,
    label: &str,
    version: Option<&str>,
    audit_info: &ResolvedAuditInfo,
) -> Result<LabelChange> {
    let is_production = label == PRODUCTION;
    let is_rollback = action == EventAction::Rollback;
    let previous = tx.version(name, label)?.map(|row| row.version);
    let gate_warning = match version {
        Some(new) if is_production => gate::gate_ended_warning(tx, name, new)?,
        _ => None,
    };
    if previous.as_deref() != version {
        let mut event = Event::new(action, name, version, audit_info);
        if is_production && !is_rollback {
            gate::check_move(tx, &mut event, audit_info)?;
        }
        tx.set_label(name, label, version)?;
        if is_production && let Some(previous) = &previous {
            tx.set_status(name, previous, &VersionStatus::Deprecated.to_string())?;
        }
        if is_production && let Some(version) = version {
            tx.set_status(name, version, &VersionStatus::Active.to_string())?;
        }
        Event { label: Some(label.to_owned()), previous: previous.clone(), ..event }.log(tx)?;
    }
    let mut warnings = Vec::new();
    if is_production {
        let withdrawn = if is_rollback { previous.as_deref() } else { None };
        warnings = stop::after_production_move(tx, name, withdrawn, audit_info)?;
    }
    if let Some(warning) = gate_warning {
        warnings.push(warning);
    }
    Ok(LabelChange {
        warnings,
        name: name.to_owned(),
        label: label.to_owned(),
        version: version.map(str::to_owned),
        previous,
    })
}

/// Returns the most recent earlier version of `label` that is not archived.
fn previous_version(tx: &mut Transaction, name: &str, label: &str) -> Result<Option<String>> {
    let rows = tx.events_containing(name, &format!("\"{label}\""))?;
    let events = rows.iter().map(|detail| store::decode(detail)).collect::<Result<_, _>>()?;
    let mut history = label_history(events, label);
    let current = history.pop().flatten();
    for candidate in history.into_iter().rev().flatten() {
        if Some(&candidate) != current.as_ref()
            && let Some(version) = read_version(tx, name, &candidate)?
            && version.status != VersionStatus::Archived
        {
            return Ok(Some(candidate));
        }
    }
    Ok(None)
}

/// Returns the versions that `label` has pointed at, oldest first, without the moves that were rolled back.
fn label_history(log: Vec<Event>, label: &str) -> Vec<Option<String>> {
    let mut history = Vec::new();
    for event in log.into_iter().filter(|event| event.label.as_deref() == Some(label)) {
        if event.action == EventAction::Rollback {
            let target = history.iter().rposition(|version| *version == event.version);
            history.truncate(target.map_or(0, |index| index + 1));
        } else {
            history.push(event.version);
        }
    }
    history
}
