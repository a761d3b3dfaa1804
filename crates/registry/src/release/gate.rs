//! The release gate. If the production version names an eval suite, its replacement must pass that suite.

use cuecard_core::{Code, Diagnostic};
use cuecard_eval::GateVerdict;
use cuecard_runtime::Result;
use cuecard_store::Transaction;

use super::required::RequiredSuites;
use super::verdicts::{StoredVerdict, suite_name, verdicts};
use crate::model::{Event, PRODUCTION, ResolvedAuditInfo, Version};
use crate::versions::read_version;

/// Returns the production version of `name` and the path of its suite, if that version names a suite.
fn gated_version(tx: &mut Transaction, name: &str) -> Result<Option<(Version, String)>> {
    Ok(read_version(tx, name, PRODUCTION)?
        .and_then(|old| old.provenance.metadata.suite.clone().map(|path| (old, path))))
}

/// Returns the verdicts of the suite at `path` on replacing `old` with `new`, oldest first.
fn history(
    tx: &mut Transaction,
    [old, new]: [&Version; 2],
    path: &str,
) -> Result<Vec<StoredVerdict>> {
    let mut history = verdicts(tx, &old.checksum, path)?;
    history.retain(|verdict| verdict.candidate == new.checksum);
    Ok(history)
}

/// Returns the newest failure in `history` that no later run has cleared.
fn unresolved_failure(history: &[StoredVerdict]) -> Option<&StoredVerdict> {
    let failures = history.iter().enumerate().filter(|(_, run)| run.verdict == GateVerdict::Fail);
    failures
        .rev()
        .find(|(index, failure)| !history[index + 1..].iter().any(|later| clears(later, failure)))
        .map(|(_, failure)| failure)
}

/// A run clears a failure only if it tests at least as much and the candidate does better. Diluting the failing
/// cases with many easy ones, or making the baseline fail them too, is not enough.
fn clears(later: &StoredVerdict, failure: &StoredVerdict) -> bool {
    let suites = later.fingerprint.as_ref().zip(failure.fingerprint.as_ref());
    later.verdict != GateVerdict::Fail
        && later.failed_attempts < failure.failed_attempts
        && suites.is_some_and(|(later, failed)| later.covers(failed))
}

/// The reason that production may not move without an override, and how to fix it.
struct Objection {
    reason: String,
    remedy: String,
}

/// Returns the ID of the passing run that allows `new` to be promoted, given the `history` of its verdicts.
fn passing_run(
    history: &[StoredVerdict],
    required: &RequiredSuites,
    new: &Version,
    path: &str,
) -> Result<String, Objection> {
    let weakening = |run: &StoredVerdict| {
        if run.verdict != GateVerdict::Pass {
            return None;
        }
        required.weakening(run.fingerprint.as_ref()?)
    };
    let deciding = unresolved_failure(history)
        .or_else(|| history.iter().rev().find(|run| weakening(run).is_none()));
    match (deciding, history.last().and_then(weakening)) {
        (Some(run), _) if run.verdict == GateVerdict::Pass => Ok(run.eval.clone()),
        (_, Some(description)) => Err(Objection {
            reason: format!("this change passed only a weakened suite: {description}"),
            remedy: "restore the suite and run it again".to_owned(),
        }),
        (Some(run), None) => Err(Objection {
            reason: format!("the verdict on this change is `{}`", run.verdict),
            remedy: format!("see `cuecard evals {}`", run.eval),
        }),
        (None, None) => Err(Objection {
            reason: "this change has not been evaluated with it".to_owned(),
            remedy: format!(
                "run `cuecard eval {path} --prompt REF --baseline {}` with this version or its file as REF",
                new.name
            ),
        }),
    }
}

/// Rejects an experiment arm that has failed the gate, unless there is an override, which is then recorded in
/// `event`. An arm that has never been evaluated is allowed.
pub(super) fn check_arm(
    tx: &mut Transaction,
    arm: &Version,
    event: &mut Event,
    audit_info: &ResolvedAuditInfo,
) -> Result<()> {
    let Some((old, path)) = gated_version(tx, &event.name)? else { return Ok(()) };
    let history = history(tx, [&old, arm], &path)?;
    match (unresolved_failure(&history), &audit_info.override_reason) {
        (None, _) => {}
        (Some(_), Some(reason)) => event.override_reason = Some(reason.clone()),
        (Some(StoredVerdict { eval, .. }), None) => {
            let message = format!(
                "{}@{} has failed the suite `{path}`, and would get production's traffic",
                arm.name, arm.version
            );
            return Err(Diagnostic::error(Code::GateRequired, message)
                .cli_hint(format!("see `cuecard evals {eval}`, or give `--override REASON`"))
                .into());
        }
    }
    Ok(())
}

/// Returns a warning if production is about to move from a version that names a suite to one that names none.
pub(super) fn gate_ended_warning(
    tx: &mut Transaction,
    name: &str,
    new: &str,
) -> Result<Option<Diagnostic>> {
    let is_ungated =
        read_version(tx, name, new)?.is_some_and(|new| new.provenance.metadata.suite.is_none());
    let Some((_, path)) = gated_version(tx, name)? else { return Ok(None) };
    if !is_ungated {
        return Ok(None);
    }
    let message = format!("{name}@{new} names no suite, so any version may follow it");
    let hint = format!("put `suite: {path}` in the next version");
    Ok(Some(Diagnostic::warning(Code::GateEnded, message).hint(hint)))
}

/// Checks the move of production that `event` describes. If it is allowed, records in `event` the passing run
/// or the override that allowed it.
pub(super) fn check_move(
    tx: &mut Transaction,
    event: &mut Event,
    audit_info: &ResolvedAuditInfo,
) -> Result<()> {
    let Some((old, path)) = gated_version(tx, &event.name)? else { return Ok(()) };
    let new = match &event.version {
        Some(version) => read_version(tx, &event.name, version)?,
        None => None,
    };
    let suite = suite_name(&path);
    let is_equivalent = |new: &Version| {
        new.checksum == old.checksum
            && new.provenance.metadata.suite.as_ref().map(suite_name).as_ref() == Some(&suite)
    };
    if new.as_ref().is_some_and(is_equivalent) {
        return Ok(());
    }
    let name = &event.name;
    let mut newest_pass = None;
    let outcome = match &new {
        Some(new) if new.provenance.metadata.suite.is_some() => {
            let history = history(tx, [&old, new], &path)?;
            let newest = history.last().filter(|run| run.verdict == GateVerdict::Pass);
            newest_pass = newest.map(|run| run.eval.clone());
            passing_run(&history, &RequiredSuites::load(tx, new)?, new, &path)
        }
        Some(new) => Err(Objection {
            reason: format!("{name}@{} names none, so any version could follow it", new.version),
            remedy: format!("put `suite: {path}` in its metadata"),
        }),
        None => Err(Objection {
            reason: "without the label, any version could follow it".to_owned(),
            remedy: "promote a version that has passed".to_owned(),
        }),
    };
    let Objection { reason, remedy } = match outcome {
        Ok(eval) => {
            event.eval = Some(eval);
            return Ok(());
        }
        Err(objection) => objection,
    };
    if audit_info.override_reason.is_some() {
        // Later versions must cover the suite of this passing run.
        event.eval = newest_pass;
        event.override_reason.clone_from(&audit_info.override_reason);
        return Ok(());
    }
    let message = format!(
        "{name}@{} is in production and names the suite `{path}`, and {reason}",
        old.version
    );
    Err(Diagnostic::error(Code::GateRequired, message)
        .cli_hint(format!("{remedy}, or give `--override REASON`"))
        .into())
}
