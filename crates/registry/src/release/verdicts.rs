//! Stores and reads the gate's verdicts, each with the fingerprint of the suite that gave it.
//!
//! Every binding run adds a row, so no run can erase another's verdict. The row's `suite` key is the
//! digest of the suite's file name, a slash, and the run's id. A row whose key is the bare file name
//! has no fingerprint.

use std::path::Path;

use cuecard_core::Digest;
use cuecard_eval::{GateVerdict, RunSummary, SuiteFingerprint};
use cuecard_runtime::Result;
use cuecard_store::{Transaction, VerdictKey};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::store;

/// Returns the name that identifies a suite: its file name, which is the same in every directory and on every machine.
pub fn suite_name(path: impl AsRef<Path>) -> String {
    path.as_ref().file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The stored detail of a run or a version, with the fingerprint that only the gate reads.
#[derive(Serialize, Deserialize)]
pub struct Fingerprinted<T> {
    /// The record itself.
    #[serde(flatten)]
    pub detail: T,
    /// The fingerprint of the suite that was run, or that the version named when it was published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite_fingerprint: Option<SuiteFingerprint>,
}

/// The verdict of one eval run on one candidate.
pub(super) struct StoredVerdict {
    /// The candidate's checksum.
    pub(super) candidate: String,
    pub(super) verdict: GateVerdict,
    /// The id of the run.
    pub(super) eval: String,
    pub(super) at: Timestamp,
    /// The number of the candidate's attempts that did not pass.
    pub(super) failed_attempts: usize,
    pub(super) fingerprint: Option<SuiteFingerprint>,
}

/// Returns the key prefix for the verdicts of `suite`. The name is hashed, since it may contain personal data.
fn key_prefix(suite: &str) -> String {
    format!("{}/", Digest::of(suite))
}

fn is_of_suite(key: &str, suite: &str) -> bool {
    key == suite || key.starts_with(&key_prefix(suite))
}

/// Adds the `verdict` of the run `eval`. Here `key.suite` is the suite's name.
pub fn add_verdict(
    tx: &mut Transaction,
    key: VerdictKey<'_>,
    verdict: GateVerdict,
    eval: &str,
) -> Result<()> {
    let suite = key_prefix(key.suite) + eval;
    Ok(tx.put_verdict(VerdictKey { suite: &suite, ..key }, &verdict.to_string(), eval)?)
}

/// Returns whether any run of the suite named `key.suite` has given a verdict on that pair of prompts.
pub fn has_verdict(tx: &mut Transaction, key: VerdictKey<'_>) -> Result<bool> {
    let rows = tx.verdicts(key.baseline)?;
    Ok(rows.iter().any(|row| row.candidate == key.candidate && is_of_suite(&row.suite, key.suite)))
}

/// Returns the verdicts of the suite at `path` on every candidate compared with `baseline`, oldest first.
pub(super) fn verdicts(
    tx: &mut Transaction,
    baseline: &str,
    path: &str,
) -> Result<Vec<StoredVerdict>> {
    let suite = suite_name(path);
    let mut verdicts = Vec::new();
    for row in tx.verdicts(baseline)? {
        if !is_of_suite(&row.suite, &suite) {
            continue;
        }
        let run = stored_run(tx, &row.eval)?;
        let columns = run.iter().flat_map(|run| &run.detail.columns);
        let failed_attempts = columns
            .filter(|column| !column.baseline && column.checksum == row.candidate)
            .map(|column| column.summary.total - column.summary.passed)
            .sum();
        verdicts.push(StoredVerdict {
            verdict: serde_json::from_value(row.verdict.into()).map_err(store::damaged)?,
            candidate: row.candidate,
            eval: row.eval,
            at: run.as_ref().map(|run| run.detail.at).unwrap_or_default(),
            failed_attempts,
            fingerprint: run.and_then(|run| run.suite_fingerprint),
        });
    }
    Ok(verdicts)
}

pub(super) fn stored_run(
    tx: &mut Transaction,
    eval: &str,
) -> Result<Option<Fingerprinted<RunSummary>>> {
    Ok(tx.eval(eval)?.map(|detail| store::decode(&detail)).transpose()?)
}
