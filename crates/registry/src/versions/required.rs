//! Works out what a suite must test for its pass to move production.
//!
//! The requirement only rises. It starts from the suite whose pass last moved production, and takes in
//! each later state of the suite that has grown from it: the file as it was when a version was
//! published, and the suite of each binding run. A suite that found a failure always counts.

use cuecard_eval::{GateVerdict, SuiteFingerprint};
use cuecard_runtime::Result;
use cuecard_store::Transaction;

use super::verdicts::{Fingerprinted, stored_run, verdicts};
use super::{PRODUCTION, Provenance, Version, events};
use crate::store;

/// The suites that a passing run must cover.
#[derive(Default)]
pub(super) struct RequiredSuites {
    suites: Vec<SuiteFingerprint>,
    /// A run that failed against production, and was stored without a fingerprint of its suite.
    unknown_failure: Option<String>,
}

impl RequiredSuites {
    /// The requirement for promoting `candidate`.
    pub(super) fn load(view: &mut Transaction, candidate: &Version) -> Result<Self> {
        let mut required = Self::default();
        let mut later = Vec::new();
        for release in releases_since_last_pass(view, &candidate.name)?.into_iter().rev() {
            for fingerprint in release.fingerprints {
                required.raise(fingerprint, false);
            }
            for verdict in verdicts(view, &release.checksum, &release.suite)? {
                let has_failed = verdict.verdict == GateVerdict::Fail;
                if has_failed && verdict.fingerprint.is_none() {
                    required.unknown_failure = Some(verdict.eval);
                }
                later.extend(verdict.fingerprint.map(|suite| (verdict.at, suite, has_failed)));
            }
        }
        let published = view.version(&candidate.name, &candidate.version)?;
        if let Some(row) = published {
            let Fingerprinted::<Provenance> { detail, suite_fingerprint } =
                store::decode(&row.detail)?;
            later.extend(suite_fingerprint.map(|suite| (detail.published_at, suite, false)));
        }
        later.sort_by_key(|(at, ..)| *at);
        for (_, fingerprint, has_failed) in later {
            required.raise(fingerprint, has_failed);
        }
        Ok(required)
    }

    /// A weaker suite that found nothing is ignored. Otherwise running it would make the real suite,
    /// which lacks its cases, count as weakened.
    fn raise(&mut self, suite: SuiteFingerprint, has_failed: bool) {
        if self.suites.iter().all(|required| suite.weakening(required).is_none()) {
            self.suites = vec![suite];
        } else if has_failed {
            self.suites.push(suite);
        }
    }

    /// Says how `suite` falls short of the requirement, if it does.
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
struct Release {
    checksum: String,
    suite: String,
    /// The suite whose pass put it there, and then the suite that it was published with.
    fingerprints: Vec<SuiteFingerprint>,
}

/// The versions of `name` in production, newest first, back to one that a run with a fingerprint put there.
/// An override without a pass, or a rollback, thus lowers nothing.
fn releases_since_last_pass(view: &mut Transaction, name: &str) -> Result<Vec<Release>> {
    let mut releases = Vec::new();
    for event in events(view, Some(name))?.into_iter().rev() {
        if event.label.as_deref() != Some(PRODUCTION) {
            continue;
        }
        let Some(version) = &event.version else { break };
        let Some(row) = view.version(name, version)? else { break };
        let published: Fingerprinted<Provenance> = store::decode(&row.detail)?;
        let Some(suite) = published.detail.metadata.suite else { break };
        let run = event.eval.as_ref().map(|eval| stored_run(view, eval)).transpose()?.flatten();
        let passed = run.and_then(|run| run.suite_fingerprint);
        let has_passed = passed.is_some();
        // An override that accepts a pass makes its suite the requirement, however weak that is.
        let is_reset = has_passed && event.overriding.is_some();
        let written = published.suite_fingerprint.filter(|_| !is_reset);
        let fingerprints = passed.into_iter().chain(written).collect();
        releases.push(Release { checksum: row.checksum, suite, fingerprints });
        if has_passed {
            break;
        }
    }
    Ok(releases)
}
