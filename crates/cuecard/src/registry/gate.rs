//! Holds production to the suite that its version names.

use std::path::Path;

use cuecard_core::Diagnostic;
use cuecard_eval::GateVerdict;
use cuecard_store::{Transaction, VerdictKey};

use super::listing::version;
use super::{Event, PRODUCTION, Signature, Version};
use crate::Result;

/// A suite is known by its file's name, which is the same from every folder and on every machine.
pub(crate) fn suite_name(path: impl AsRef<Path>) -> String {
    path.as_ref().file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The version of `name` in production and the path of its suite, if it names one.
fn gated(view: &mut Transaction, name: &str) -> Result<Option<(Version, String)>> {
    Ok(version(view, name, PRODUCTION)?
        .and_then(|old| old.provenance.metadata.suite.clone().map(|path| (old, path))))
}

/// The verdict of the suite at `path` on going from `old` to `new`, and the id of its run.
fn verdict(
    view: &mut Transaction,
    [old, new]: [&Version; 2],
    path: &str,
) -> Result<Option<(String, String)>> {
    Ok(view.verdict(VerdictKey {
        baseline: &old.checksum,
        candidate: &new.checksum,
        suite: &suite_name(path),
    })?)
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
    let failed = verdict(change, [&old, arm], &path)?
        .filter(|(verdict, _)| *verdict == GateVerdict::Fail.to_string());
    match (failed, &by.overriding) {
        (None, _) => {}
        (Some(_), Some(reason)) => event.overriding = Some(reason.clone()),
        (Some((_, eval)), None) => {
            let message = format!(
                "{}@{} has failed the suite `{path}`, and would get production's traffic",
                arm.name, arm.version
            );
            Err(Diagnostic::error("gate-required", message)
                .hint(format!("see `cuecard evals {eval}`, or give `--override REASON`")))?;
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
            "gate-ended",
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
    let stored = new.as_ref().map(|new| verdict(change, [&old, new], &path));
    let (name, stored) = (&event.name, stored.transpose()?.flatten());
    let (why, remedy) = match (stored, &by.overriding, &new) {
        (_, None, Some(new)) if new.provenance.metadata.suite.is_none() => (
            format!("{name}@{} names none, so any version could follow it", new.version),
            format!("put `suite: {path}` in its metadata"),
        ),
        (Some((verdict, eval)), ..) if verdict == GateVerdict::Pass.to_string() => {
            event.eval = Some(eval);
            return Ok(());
        }
        (_, Some(reason), _) => {
            event.overriding = Some(reason.clone());
            return Ok(());
        }
        (Some((verdict, eval)), ..) => (
            format!("the verdict on this change is `{verdict}`"),
            format!("see `cuecard evals {eval}`"),
        ),
        (None, _, Some(_)) => (
            "this change has not been put to it".to_owned(),
            format!(
                "run `cuecard eval {path} --prompt REF --baseline {name}` with this version or its file as REF"
            ),
        ),
        (None, _, None) => (
            "without the label, any version could follow it".to_owned(),
            "promote a version that has passed".to_owned(),
        ),
    };
    let message =
        format!("{name}@{} is in production and names the suite `{path}`, and {why}", old.version);
    Err(Diagnostic::error("gate-required", message)
        .hint(format!("{remedy}, or give `--override REASON`"))
        .into())
}
