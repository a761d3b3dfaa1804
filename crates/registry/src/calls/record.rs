//! Makes the record of a run, whether it succeeded or failed.

use std::borrow::Cow;
use std::time::Duration;

use cuecard_compiler::{Compiled, Manifest};
use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{
    Attribution, CallSink, Ending, Recording, Reply, Result, Run, RunError, RunResult, UsageSummary,
};
use cuecard_store::CallRow;
use serde::Serialize;

use super::recorder::Entry;
use super::text::{masked_manifests, masked_text};
use super::{CallSummary, id};
use crate::handle::Registry;
use crate::store;

const DAY_MILLISECONDS: i64 = 86_400_000;

/// The part of a [`CallRecord`](super::CallRecord) that is its row.
#[derive(Serialize)]
struct Written<'a> {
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
        ending: &Ending<'_>,
    ) -> Result<String> {
        let identity = run.prompt.identity();
        let asked = ending.unanswered().map(|compiled| &compiled.manifest.model);
        let summary = CallSummary {
            id: attribution.id.clone().unwrap_or_else(|| id::new(attribution)),
            at: store::now(),
            name: identity.name.to_string(),
            version: identity.version.as_deref().map(str::to_owned),
            checksum: identity.checksum.to_string(),
            attribution: attribution.clone(),
            model: asked.or(ending.bill.calls.last().map(|call| &call.model)).cloned(),
            error: ending.failure.map(|failed| failed.error.first().code.to_string()),
            reason: ending.failure.and_then(|failed| failed.provider_failure.clone()),
            usage: ending.bill.usage,
            cost: ending.bill.cost,
            latency_ms: ending.latency.as_micros() as f64 / 1000.0,
        };
        let mut earlier_manifests = masked_manifests(run, ending);
        let manifest = earlier_manifests.pop();
        let detail = store::encode(&Written { summary: &summary, manifest, earlier_manifests })?;
        let Recording { text, keep_days, .. } = self.runtime().settings().calls;
        let text = text.then(|| store::encode(&masked_text(run, ending))).transpose()?;
        let expires_at = summary.at.as_millisecond() + i64::from(keep_days) * DAY_MILLISECONDS;
        let row = CallRow {
            id: summary.id.clone(),
            // PostgreSQL has no place for that character, and would refuse the whole batch.
            prompt: summary.name.replace('\0', ""),
            unit: attribution.unit.clone().unwrap_or_default(),
            detail,
        };
        let text = text.map(|text| (text, expires_at));
        self.keep(Entry { row, text })?;
        Ok(summary.id)
    }
}
