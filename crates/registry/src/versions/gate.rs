//! Holds production to the suite that its version names.

use cuecard_core::{Code, Diagnostic};
use cuecard_eval::GateVerdict;
use cuecard_runtime::Result;
use cuecard_store::Transaction;

use super::listing::version;
use super::required::RequiredSuites;
use super::verdicts::{StoredVerdict, suite_name, verdicts};
use super::{Event, PRODUCTION, Signature, Version};

/// The version of `name` in production and the path of its suite, if it names one.
fn gated(view: &mut Transaction, name: &str) -> Result<Option<(Version, String)>> {
    Ok(version(view, name, PRODUCTION)?
        .and_then(|old| old.provenance.metadata.suite.clone().map(|path| (old, path))))
}

/// The verdicts of the suite at `path` on going from `old` to `new`, oldest first.
fn history(
    view: &mut Transaction,
    [old, new]: [&Version; 2],
    path: &str,
) -> Result<Vec<StoredVerdict>> {
    let mut history = verdicts(view, &old.checksum, path)?;
    history.retain(|verdict| verdict.candidate == new.checksum);
    Ok(history)
}

/// The newest failure in `history` that no later run has lifted.
fn standing_failure(history: &[StoredVerdict]) -> Option<&StoredVerdict> {
    let failures = history.iter().enumerate().filter(|(_, one)| one.verdict == GateVerdict::Fail);
    failures
        .rev()
        .find(|(index, failure)| !history[index + 1..].iter().any(|later| lifts(later, failure)))
        .map(|(_, failure)| failure)
}

/// A run lifts a failure only if it tests as much and the candidate does better. Burying the same failing
/// cases under many easy ones, or making the baseline fail them too, is not enough.
fn lifts(later: &StoredVerdict, failure: &StoredVerdict) -> bool {
    let suites = later.fingerprint.as_ref().zip(failure.fingerprint.as_ref());
    later.verdict != GateVerdict::Fail
        && later.failed_tries < failure.failed_tries
        && suites.is_some_and(|(later, failed)| later.covers(failed))
}

/// Why production may not move without an override.
struct Objection {
    why: String,
    remedy: String,
}

/// The id of the run whose pass lets `new` be promoted, given the `history` of its verdicts.
fn passing_run(
    history: &[StoredVerdict],
    required: &RequiredSuites,
    new: &Version,
    path: &str,
) -> Result<String, Objection> {
    let weakening = |run: &StoredVerdict| {
        let suite = run.fingerprint.as_ref().filter(|_| run.verdict == GateVerdict::Pass)?;
        required.weakening(suite)
    };
    let deciding = standing_failure(history)
        .or_else(|| history.iter().rev().find(|run| weakening(run).is_none()));
    match (deciding, history.last().and_then(weakening)) {
        (Some(run), _) if run.verdict == GateVerdict::Pass => Ok(run.eval.clone()),
        (_, Some(how)) => Err(Objection {
            why: format!("this change passed only a weakened suite: {how}"),
            remedy: "restore the suite and run it again".to_owned(),
        }),
        (Some(run), None) => Err(Objection {
            why: format!("the verdict on this change is `{}`", run.verdict),
            remedy: format!("see `cuecard evals {}`", run.eval),
        }),
        (None, None) => Err(Objection {
            why: "this change has not been put to it".to_owned(),
            remedy: format!(
                "run `cuecard eval {path} --prompt REF --baseline {}` with this version or its file as REF",
                new.name
            ),
        }),
    }
}

/// Refuses to give `arm` the traffic of the prompt of `event` if it has failed the gate, or notes on that why
/// it gets it. One that has not been put to the gate may be tried.
pub(crate) fn admit_arm(
    change: &mut Transaction,
    arm: &Version,
    event: &mut Event,
    by: &Signature,
) -> Result<()> {
    let Some((old, path)) = gated(change, &event.name)? else { return Ok(()) };
    let history = history(change, [&old, arm], &path)?;
    match (standing_failure(&history), &by.overriding) {
        (None, _) => {}
        (Some(_), Some(reason)) => event.overriding = Some(reason.clone()),
        (Some(StoredVerdict { eval, .. }), None) => {
            let message = format!(
                "{}@{} has failed the suite `{path}`, and would get production's traffic",
                arm.name, arm.version
            );
            Err(Diagnostic::error(Code::GateRequired, message)
                .cli_hint(format!("see `cuecard evals {eval}`, or give `--override REASON`")))?;
        }
    }
    Ok(())
}

/// A warning, if production is about to go from a version that names a suite to `new`, which names none.
pub(super) fn ending(view: &mut Transaction, name: &str, new: &str) -> Result<Option<Diagnostic>> {
    let is_open =
        version(view, name, new)?.is_some_and(|new| new.provenance.metadata.suite.is_none());
    Ok(gated(view, name)?.filter(|_| is_open).map(|(_, path)| {
        Diagnostic::warning(
            Code::GateEnded,
            format!("{name}@{new} names no suite, so any version may follow it"),
        )
        .hint(format!("put `suite: {path}` in the next"))
    }))
}

/// Refuses the move of production that `event` stands for, or notes on that why it is let through.
pub(super) fn admit(change: &mut Transaction, event: &mut Event, by: &Signature) -> Result<()> {
    let Some((old, path)) = gated(change, &event.name)? else { return Ok(()) };
    let new =
        event.version.as_ref().map(|new| version(change, &event.name, new)).transpose()?.flatten();
    let suite = suite_name(&path);
    let is_alike = |new: &Version| {
        new.checksum == old.checksum
            && new.provenance.metadata.suite.as_ref().map(suite_name).as_ref() == Some(&suite)
    };
    if new.as_ref().is_some_and(is_alike) {
        return Ok(());
    }
    let name = &event.name;
    let mut newest_pass = None;
    let outcome = match &new {
        Some(new) if new.provenance.metadata.suite.is_some() => {
            let history = history(change, [&old, new], &path)?;
            let newest = history.last().filter(|run| run.verdict == GateVerdict::Pass);
            newest_pass = newest.map(|run| run.eval.clone());
            passing_run(&history, &RequiredSuites::load(change, new)?, new, &path)
        }
        Some(new) => Err(Objection {
            why: format!("{name}@{} names none, so any version could follow it", new.version),
            remedy: format!("put `suite: {path}` in its metadata"),
        }),
        None => Err(Objection {
            why: "without the label, any version could follow it".to_owned(),
            remedy: "promote a version that has passed".to_owned(),
        }),
    };
    let Objection { why, remedy } = match outcome {
        Ok(eval) => {
            event.eval = Some(eval);
            return Ok(());
        }
        Err(objection) => objection,
    };
    if by.overriding.is_some() {
        // The suite of this pass is what later versions must cover.
        event.eval = newest_pass;
        event.overriding.clone_from(&by.overriding);
        return Ok(());
    }
    let message =
        format!("{name}@{} is in production and names the suite `{path}`, and {why}", old.version);
    Err(Diagnostic::error(Code::GateRequired, message)
        .cli_hint(format!("{remedy}, or give `--override REASON`"))
        .into())
}
