//! Determines what a suite must cover for a passing run to allow a move of production.
//!
//! The requirement only gets stricter. It starts from the suite whose pass last moved production, and adopts
//! each later state of the suite that extends it: the file as it was when a version was published, and the
//! suite of each binding run (one whose verdict counts for promotion). A suite that found a failure always counts.

use cuecard_eval::{GateVerdict, SuiteFingerprint};
use cuecard_runtime::Result;
use cuecard_store::Transaction;

use super::verdicts::{Fingerprinted, stored_run, verdicts};
use crate::model::{PRODUCTION, Provenance, Version};
use crate::store;
use crate::versions::read_events;

/// The suites that a passing run must cover.
#[derive(Default)]
pub(super) struct RequiredSuites {
    suites: Vec<SuiteFingerprint>,
    /// A run that failed against production, and was stored without a fingerprint of its suite.
    unknown_failure: Option<String>,
}

impl RequiredSuites {
    /// Loads the requirement for promoting `candidate`.
    pub(super) fn load(tx: &mut Transaction, candidate: &Version) -> Result<Self> {
        let mut required = Self::default();
        let mut later = Vec::new();
        for release in releases_since_last_pass(tx, &candidate.name)?.into_iter().rev() {
            for fingerprint in release.fingerprints {
                required.include(fingerprint, false);
            }
            for verdict in verdicts(tx, &release.checksum, &release.suite)? {
                let has_failed = verdict.verdict == GateVerdict::Fail;
                if has_failed && verdict.fingerprint.is_none() {
                    required.unknown_failure = Some(verdict.eval);
                }
                if let Some(suite) = verdict.fingerprint {
                    later.push((verdict.at, suite, has_failed));
                }
            }
        }
        let published = tx.version(&candidate.name, &candidate.version)?;
        if let Some(row) = published {
            let Fingerprinted::<Provenance> { detail, suite_fingerprint } =
                store::decode(&row.detail)?;
            if let Some(suite) = suite_fingerprint {
                later.push((detail.published_at, suite, false));
            }
        }
        later.sort_by_key(|(at, ..)| *at);
        for (_, fingerprint, has_failed) in later {
            required.include(fingerprint, has_failed);
        }
        Ok(required)
    }

    /// Adds `suite` to the requirement. A weaker suite that found no failure is ignored. Otherwise, running it
    /// would make the real suite, which lacks its cases, count as weakened.
    fn include(&mut self, suite: SuiteFingerprint, has_failed: bool) {
        if self.suites.iter().all(|required| suite.weakening(required).is_none()) {
            self.suites = vec![suite];
        } else if has_failed {
            self.suites.push(suite);
        }
    }

    /// Describes how `suite` falls short of the requirement, if it does.
    pub(super) fn weakening(&self, suite: &SuiteFingerprint) -> Option<String> {
        let unknown = || {
            let run = self.unknown_failure.as_ref()?;
            Some(format!(
                "it cannot be compared with the suite of the failed run {run}, whose content was not recorded"
            ))
        };
        self.suites.iter().find_map(|required| suite.weakening(required)).or_else(unknown)
    }
}

/// A version that has been in production and names a suite.
struct PastRelease {
    checksum: String,
    suite: String,
    /// The suite whose pass promoted the version, then the suite that it was published with.
    fingerprints: Vec<SuiteFingerprint>,
}

/// Returns the past production versions of `name`, newest first, back to one that was promoted by a run with a
/// fingerprint. A rollback, or an override without a pass, therefore never lowers the requirement.
fn releases_since_last_pass(tx: &mut Transaction, name: &str) -> Result<Vec<PastRelease>> {
    let mut releases = Vec::new();
    for event in read_events(tx, Some(name))?.into_iter().rev() {
        if event.label.as_deref() != Some(PRODUCTION) {
            continue;
        }
        let Some(version) = &event.version else { break };
        let Some(row) = tx.version(name, version)? else { break };
        let published: Fingerprinted<Provenance> = store::decode(&row.detail)?;
        let Some(suite) = published.detail.metadata.suite else { break };
        let run = event.eval.as_ref().map(|eval| stored_run(tx, eval)).transpose()?.flatten();
        let passed = run.and_then(|run| run.suite_fingerprint);
        let has_passed = passed.is_some();
        // An override that accepts a pass makes its suite the requirement, however weak that is.
        let is_reset = has_passed && event.override_reason.is_some();
        let at_publish = if is_reset { None } else { published.suite_fingerprint };
        let fingerprints = passed.into_iter().chain(at_publish).collect();
        releases.push(PastRelease { checksum: row.checksum, suite, fingerprints });
        if has_passed {
            break;
        }
    }
    Ok(releases)
}
