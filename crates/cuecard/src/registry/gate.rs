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

/// Refuses the move of production that `event` stands for, or notes on that why it is let through.
pub(super) fn admit(change: &mut Transaction, event: &mut Event, by: &Signature) -> Result<()> {
    let Some(old) = version(change, &event.name, PRODUCTION)? else { return Ok(()) };
    let Some(path) = &old.provenance.metadata.suite else { return Ok(()) };
    let new =
        event.version.as_ref().map(|new| version(change, &event.name, new)).transpose()?.flatten();
    let suite = suite_name(path);
    let is_alike = |new: &Version| {
        new.checksum == old.checksum
            && new.provenance.metadata.suite.as_ref().map(suite_name).as_ref() == Some(&suite)
    };
    if new.as_ref().is_some_and(is_alike) {
        return Ok(());
    }
    let stored = new.as_ref().map(|new| {
        change.verdict(VerdictKey {
            baseline: &old.checksum,
            candidate: &new.checksum,
            suite: &suite,
        })
    });
    let (name, stored) = (&event.name, stored.transpose()?.flatten());
    let (why, remedy) = match (stored, &by.overriding, &new) {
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
