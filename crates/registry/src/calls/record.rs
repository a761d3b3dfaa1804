//! Builds the record of a finished call, whether it succeeded or failed.

use std::borrow::Cow;

use cuecard_compiler::Manifest;
use cuecard_runtime::{Attribution, CallSink, Recording, Result, Run, RunOutcome};
use cuecard_store::CallRow;
use serde::Serialize;

use super::text::{masked_manifests, masked_text};
use super::{CallSummary, id};
use crate::state::{PendingCall, Registry};
use crate::store;

const DAY_MILLISECONDS: i64 = 86_400_000;

/// The fields of a [`CallRecord`](super::CallRecord) that are stored in its row.
#[derive(Serialize)]
struct CallDetail<'a> {
    #[serde(flatten)]
    summary: &'a CallSummary,
    manifest: Option<Cow<'a, Manifest>>,
    earlier_manifests: Vec<Cow<'a, Manifest>>,
}

impl CallSink for Registry {
    fn has_failed_write(&self) -> bool {
        self.has_failed_write()
    }

    fn record(
        &self,
        run: Run<'_>,
        attribution: &Attribution,
        outcome: &RunOutcome<'_>,
    ) -> Result<String> {
        let identity = run.prompt.identity();
        let unanswered_model = outcome.unanswered().map(|compiled| &compiled.manifest.model);
        let summary = CallSummary {
            id: attribution.id.clone().unwrap_or_else(|| id::generate(attribution)),
            at: store::now(),
            name: identity.name.to_string(),
            version: identity.version.as_deref().map(str::to_owned),
            checksum: identity.checksum.to_string(),
            attribution: attribution.clone(),
            model: unanswered_model
                .or(outcome.usage_summary.calls.last().map(|call| &call.model))
                .cloned(),
            error: outcome.failure.map(|failed| failed.error.first().code.to_string()),
            reason: outcome.failure.and_then(|failed| failed.provider_failure.clone()),
            usage: outcome.usage_summary.usage,
            cost: outcome.usage_summary.cost,
            latency_ms: outcome.latency.as_micros() as f64 / 1000.0,
        };
        let mut earlier_manifests = masked_manifests(run, outcome);
        let manifest = earlier_manifests.pop();
        let detail = store::encode(&CallDetail { summary: &summary, manifest, earlier_manifests })?;
        let Recording { text: records_text, keep_days, .. } = self.runtime().settings().calls;
        let text =
            if records_text { Some(store::encode(&masked_text(run, outcome))?) } else { None };
        let expires_at = summary.at.as_millisecond() + i64::from(keep_days) * DAY_MILLISECONDS;
        let row = CallRow {
            id: summary.id.clone(),
            // PostgreSQL cannot store NUL characters, and would reject the whole batch.
            prompt: summary.name.replace('\0', ""),
            unit: attribution.unit.clone().unwrap_or_default(),
            detail,
        };
        self.submit_record(PendingCall { row, text, expires_at })?;
        Ok(summary.id)
    }
}
