//! Makes the record of a run, whether it succeeded or failed.

use std::borrow::Cow;
use std::time::Duration;

use cuecard_compiler::{Compiled, Manifest};
use cuecard_core::{Code, Diagnostic};
use cuecard_store::CallRow;
use serde::Serialize;

use super::recorder::Entry;
use super::{Attribution, CallSummary, Recording, id};
use crate::reply::UsageSummary;
use crate::run::Run;
use crate::{Reply, Result, RunError, RunResult, store};

const DAY_MILLISECONDS: i64 = 86_400_000;

/// The part of a [`CallRecord`](super::CallRecord) that is its row.
#[derive(Serialize)]
struct Written<'a> {
    #[serde(flatten)]
    summary: &'a CallSummary,
    manifest: Option<Cow<'a, Manifest>>,
    earlier_manifests: Vec<Cow<'a, Manifest>>,
}

/// How a run ended.
pub(super) struct Ending<'a> {
    /// In order, with the replies to steps.
    pub(super) replies: Vec<&'a Reply>,
    bill: UsageSummary,
    pub(super) failure: Option<&'a RunError>,
    latency: Duration,
}

impl Ending<'_> {
    /// The last request that was sent, if it got no reply.
    pub(super) fn unanswered(&self) -> Option<&Compiled> {
        self.failure?.unanswered.as_deref()
    }

    /// Every request that the record is about, in order.
    pub(super) fn requests(&self) -> impl Iterator<Item = &Compiled> {
        self.replies.iter().map(|reply| &reply.compiled).chain(self.unanswered())
    }
}

impl Run<'_> {
    /// Records the run, if that is asked for, and gives its `outcome` the id. A reply that was paid for is
    /// never lost to a failure of the store, which is only a warning.
    pub(crate) fn record(self, outcome: &mut RunResult<Vec<Reply>>, latency: Duration) {
        let replies = match outcome {
            Ok(replies) => replies,
            Err(failed) => return self.record_failure(failed, latency),
        };
        let (id, warning) = self.try_record(|| Ending {
            replies: replies.iter().flat_map(Reply::with_steps).collect(),
            bill: replies.iter().flat_map(|reply| reply.bill.calls.clone()).collect(),
            failure: None,
            latency,
        });
        for reply in replies {
            reply.id.clone_from(&id);
            reply.warnings.extend(warning.clone());
        }
    }

    pub(crate) fn record_failure(self, failed: &mut RunError, latency: Duration) {
        let (id, warning) = self.try_record(|| Ending {
            replies: failed
                .earlier
                .iter()
                .chain(&failed.reply)
                .flat_map(Reply::with_steps)
                .collect(),
            bill: failed.bill.clone(),
            failure: Some(failed),
            latency,
        });
        failed.id = id;
        failed.error = failed.error.clone().with_warnings(warning);
    }

    /// The id of the record, unless there is none, and a warning if it is not in the store.
    fn try_record<'e>(
        self,
        ending: impl FnOnce() -> Ending<'e>,
    ) -> (Option<String>, Option<Diagnostic>) {
        let Some(attribution) =
            self.options.record.as_ref().filter(|_| self.engine.settings().calls.record)
        else {
            return (None, None);
        };
        let (id, problem) = match self.write_record(attribution, &ending()) {
            Ok(id) if !self.engine.has_failed_write() => return (Some(id), None),
            Ok(id) => (
                Some(id),
                "the store cannot be written, so the call's record waits in memory".to_owned(),
            ),
            Err(failure) => {
                (None, format!("the call was not recorded: {}", failure.first().message))
            }
        };
        let warning = Diagnostic::warning(Code::CallUnrecorded, problem)
            .hint("set CUECARD_STORE, or `calls: {record: false}` in cuecard.yaml");
        if let Some(tell) = &self.options.on_warning {
            tell(&warning);
        }
        (id, Some(warning))
    }

    fn write_record(self, attribution: &Attribution, ending: &Ending<'_>) -> Result<String> {
        let identity = self.prompt.identity();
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
        let mut earlier_manifests = self.masked_manifests(ending);
        let manifest = earlier_manifests.pop();
        let detail = store::encode(&Written { summary: &summary, manifest, earlier_manifests })?;
        let Recording { text, keep_days, .. } = self.engine.settings().calls;
        let text = text.then(|| store::encode(&self.masked_text(ending))).transpose()?;
        let expires_at = summary.at.as_millisecond() + i64::from(keep_days) * DAY_MILLISECONDS;
        let row = CallRow {
            id: summary.id.clone(),
            // PostgreSQL has no place for that character, and would refuse the whole batch.
            prompt: summary.name.replace('\0', ""),
            unit: attribution.unit.clone().unwrap_or_default(),
            detail,
        };
        let text = text.map(|text| (text, expires_at));
        self.engine.keep(Entry { row, text })?;
        Ok(summary.id)
    }
}
