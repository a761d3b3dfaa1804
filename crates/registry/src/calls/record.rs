//! Builds the record of a finished call, whether it succeeded or failed.

use std::borrow::Cow;
use std::time::Duration;

use cuecard_compiler::Manifest;
use cuecard_core::{Code, Usage};
use cuecard_runtime::{Attribution, CallSink, Name, Result, Run, RunOutcome};
use cuecard_store::{CallRow, DAY};
use serde::Serialize;
use serde_json::Value;

use super::text::{masked_manifests, masked_text};
use super::{CallSummary, id};
use crate::state::{PendingCall, Registry};
use crate::store;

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
            draft: run.prompt.is_draft(),
            key: run.options.access.as_ref().map(|access| access.key_name().to_owned()),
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
        let records_text = self.runtime().settings().calls.text;
        let text = records_text.then(|| masked_text(run, outcome));
        self.submit(summary, masked_manifests(run, outcome), text.as_ref(), None)
    }
}

/// A call that the gateway forwarded to a provider without a prompt.
#[derive(Debug)]
pub struct ForwardedCall {
    /// The call's ID and unit.
    pub attribution: Attribution,
    /// The name of the API key that the call was made with.
    pub key: Option<String>,
    /// What was sent. It must contain no text from the request.
    pub manifest: Manifest,
    /// The provider's ID for the response, by which the call can be found too.
    pub response_id: Option<String>,
    /// The error code, if the call failed.
    pub error: Option<Code>,
    /// A summary of the provider's failure, if there was one.
    pub reason: Option<String>,
    /// The token usage.
    pub usage: Usage,
    /// The cost in US dollars, if the model has a price.
    pub cost: Option<f64>,
    /// The time from the arrival of the request to the end of the response.
    pub latency: Duration,
    /// The masked text to store, if any.
    pub text: Option<Value>,
}

impl Registry {
    /// Records `call`, unless the settings turn recording off.
    pub fn record_forwarded(&self, call: &ForwardedCall) -> Result<()> {
        if !self.runtime().settings().calls.record {
            return Ok(());
        }
        let ForwardedCall { attribution, manifest, .. } = call;
        let summary = CallSummary {
            id: attribution.id.clone().unwrap_or_else(|| id::generate(attribution)),
            at: store::now(),
            name: manifest.prompt.name.to_string(),
            version: None,
            checksum: manifest.prompt.checksum.to_string(),
            draft: false,
            key: call.key.clone(),
            attribution: attribution.clone(),
            model: Some(manifest.model.clone()),
            error: call.error.map(|code| code.to_string()),
            reason: call.reason.clone(),
            usage: call.usage,
            cost: call.cost,
            latency_ms: call.latency.as_micros() as f64 / 1000.0,
        };
        let response_id =
            call.response_id.clone().filter(|id| Name::Foreign("id").check(id).is_ok());
        self.submit(summary, vec![Cow::Borrowed(manifest)], call.text.as_ref(), response_id)
            .map(drop)
    }

    /// Submits a record to be written, and returns its ID.
    fn submit(
        &self,
        summary: CallSummary,
        mut manifests: Vec<Cow<'_, Manifest>>,
        text: Option<&Value>,
        response_id: Option<String>,
    ) -> Result<String> {
        let manifest = manifests.pop();
        let detail = store::encode(&CallDetail {
            summary: &summary,
            manifest,
            earlier_manifests: manifests,
        })?;
        let text = text.map(store::encode).transpose()?;
        let keep_days = self.runtime().settings().calls.keep_days;
        let expires_at = summary.at.as_millisecond() + i64::from(keep_days) * DAY;
        let row = CallRow {
            id: summary.id.clone(),
            // PostgreSQL cannot store NUL characters, and would reject the whole batch.
            prompt: summary.name.replace('\0', ""),
            unit: summary.attribution.unit.clone().unwrap_or_default(),
            detail,
        };
        self.submit_record(PendingCall { row, response_id, text, expires_at })?;
        Ok(summary.id)
    }
}
