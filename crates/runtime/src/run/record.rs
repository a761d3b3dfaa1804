//! Reports each finished run to the runtime's call sink.

use std::time::Duration;

use cuecard_compiler::Compiled;
use cuecard_core::{Code, Diagnostic};

use super::{Run, RunResult};
use crate::Result;
use crate::recording::Attribution;
use crate::reply::{Reply, RunError, UsageSummary};

/// Stores the records of calls. The runtime has no database of its own.
pub trait CallSink: std::fmt::Debug + Send + Sync {
    /// Records `run`, and returns the id of its record.
    fn record(
        &self,
        run: Run<'_>,
        attribution: &Attribution,
        ending: &Ending<'_>,
    ) -> Result<String>;

    /// Whether records are waiting in memory because the last write failed.
    fn has_failed_write(&self) -> bool;
}

/// How a run ended.
pub struct Ending<'a> {
    /// In order, with the replies to steps.
    pub replies: Vec<&'a Reply>,
    /// What the run was billed for.
    pub bill: UsageSummary,
    /// The error, if the run failed.
    pub failure: Option<&'a RunError>,
    /// The time from the start of the run to its end.
    pub latency: Duration,
}

impl Ending<'_> {
    /// The last request that was sent, if it got no reply.
    pub fn unanswered(&self) -> Option<&Compiled> {
        self.failure?.unanswered.as_deref()
    }

    /// Every request that the record is about, in order.
    pub fn requests(&self) -> impl Iterator<Item = &Compiled> {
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
        let (Some(attribution), Some(sink)) = (&self.options.record, &self.runtime.call_sink)
        else {
            return (None, None);
        };
        if !self.runtime.settings().calls.record {
            return (None, None);
        }
        let (id, problem) = match sink.record(self, attribution, &ending()) {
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
        if let Some(tell) = &self.options.on_warning {
            tell(&warning);
        }
        (id, Some(warning))
    }
}
