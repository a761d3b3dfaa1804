//! Reports each finished run to the runtime's call sink.

use std::time::Duration;

use cuecard_core::{Code, Diagnostic};

use super::RunResult;
use crate::response::{Reply, RunError};
use crate::runtime::{Run, RunOutcome};

impl Run<'_> {
    /// Returns whether [`Self::record`] waits for the database.
    pub(super) fn waits_for_record(self) -> bool {
        let settings = &self.runtime.settings().calls;
        self.options.record.is_some() && settings.record && !settings.batched
    }

    /// Records the run if recording is on, and sets the record's ID in `outcome`. A store failure is only a
    /// warning, so that a response that was paid for is never lost.
    pub(super) fn record(self, outcome: &mut RunResult<Vec<Reply>>, latency: Duration) {
        let replies = match outcome {
            Ok(replies) => replies,
            Err(failed) => return self.record_failure(failed, latency),
        };
        let (id, warning) = self.try_record(|| RunOutcome {
            replies: replies.iter().flat_map(Reply::with_steps).collect(),
            usage_summary: replies
                .iter()
                .flat_map(|reply| reply.usage_summary.calls.clone())
                .collect(),
            failure: None,
            latency,
        });
        for reply in replies {
            reply.id.clone_from(&id);
            if let Some(warning) = &warning {
                reply.warnings.push(warning.clone());
            }
        }
    }

    /// Records a run that failed, as [`Self::record`] does.
    pub(super) fn record_failure(self, failed: &mut RunError, latency: Duration) {
        let replies = failed.earlier.iter().chain(&failed.reply);
        let (id, warning) = self.try_record(|| RunOutcome {
            replies: replies.flat_map(Reply::with_steps).collect(),
            usage_summary: failed.usage_summary.clone(),
            failure: Some(failed),
            latency,
        });
        failed.id = id;
        failed.error = failed.error.clone().with_warnings(warning);
    }

    /// Returns the record's ID, if a record was created, and a warning if it has not reached the store.
    fn try_record<'e>(
        self,
        build_outcome: impl FnOnce() -> RunOutcome<'e>,
    ) -> (Option<String>, Option<Diagnostic>) {
        let (Some(attribution), Some(sink)) = (&self.options.record, &self.runtime.call_sink)
        else {
            return (None, None);
        };
        if !self.runtime.settings().calls.record {
            return (None, None);
        }
        let (id, problem) = match sink.record(self, attribution, &build_outcome()) {
            Ok(id) if !sink.has_failed_write() => return (Some(id), None),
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
        if let Some(on_warning) = &self.options.on_warning {
            on_warning(&warning);
        }
        (id, Some(warning))
    }
}
