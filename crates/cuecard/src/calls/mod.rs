//! The record of each run: which version it was, for whom, and what it cost.

mod cases;
mod feedback;
mod id;
mod recorder;
mod text;

use std::time::Duration;

use cuecard_compiler::Manifest;
use cuecard_core::{Diagnostic, Usage};
use cuecard_store::{CallRow, CallsWanted, Transaction};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::feedback::{About, Feedback, FeedbackReceipt, FeedbackRecord};
pub use self::recorder::Backlog;
use self::recorder::Entry;
pub(crate) use self::recorder::Recorder;
use crate::registry::Name;
use crate::reply::Bill;
use crate::run::Run;
use crate::{Engine, Reply, Result, RunResult, store};

const DAY_MILLISECONDS: i64 = 86_400_000;

/// What is kept of a call: `calls` in settings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recording {
    /// Whether calls are recorded at all. Default: true.
    pub record: bool,
    /// Whether their inputs, messages and replies are too, masked. Default: false.
    pub text: bool,
    /// For how many days that text is kept. Default: 30.
    pub keep_days: u32,
    /// Whether records are written in batches, within moments, and not before each run returns. Whoever sets
    /// this calls [`Engine::flush`] before the process ends.
    #[serde(skip)]
    pub batched: bool,
}

impl Default for Recording {
    fn default() -> Self {
        Self { record: true, text: false, keep_days: 30, batched: false }
    }
}

/// Whom a call is for, and which arm they were given.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attribution {
    /// The user, session or account.
    pub unit: Option<String>,
    /// The id of the experiment that chose the prompt.
    pub experiment: Option<String>,
    /// The name of its arm.
    pub arm: Option<String>,
    /// The id that the one run with this attribution is to have.
    #[serde(skip)]
    pub(crate) id: Option<String>,
}

/// A recorded run in brief.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallSummary {
    /// Its id.
    pub id: String,
    /// When it ended.
    pub at: Timestamp,
    /// The name of its prompt.
    pub name: String,
    /// That prompt's version. For a file, it is what the file says.
    pub version: Option<String>,
    /// That prompt's checksum.
    pub checksum: String,
    /// Whom it was for.
    #[serde(flatten)]
    pub attribution: Attribution,
    /// The model that answered last.
    pub model: Option<String>,
    /// The code of the error that ended it. The message is not kept, since it may quote the text.
    pub error: Option<String>,
    /// Its tokens, with steps and repairs.
    pub usage: Usage,
    /// Their cost in US dollars, unless a model has no price.
    pub cost: Option<f64>,
    /// The time from the start of compiling to the checked reply.
    pub latency_ms: f64,
}

/// A recorded run.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallRecord {
    /// What a list shows of it.
    #[serde(flatten)]
    pub summary: CallSummary,
    /// The manifest of the last request that was answered.
    pub manifest: Option<Value>,
    /// Those of the steps and the requests of a split that came before.
    pub earlier_manifests: Vec<Value>,
    /// Its `inputs`, `messages` and `reply`, masked, if text is recorded and has not expired.
    pub text: Option<Value>,
    /// The feedback on it, the oldest first.
    #[serde(default)]
    pub feedback: Vec<FeedbackRecord>,
}

/// The part of a [`CallRecord`] that is its row.
#[derive(Serialize)]
struct Written<'a> {
    #[serde(flatten)]
    summary: &'a CallSummary,
    manifest: Option<&'a Manifest>,
    earlier_manifests: Vec<&'a Manifest>,
}

/// Which calls to list.
#[derive(Debug, Clone, Copy)]
pub struct CallFilter<'a> {
    /// Only those of the prompt with this name.
    pub name: Option<&'a str>,
    /// Only those of this unit.
    pub unit: Option<&'a str>,
    /// Only those that came before the call with this id.
    pub before: Option<&'a str>,
    /// At most so many.
    pub limit: u32,
}

impl Engine {
    /// The recorded calls that pass `filter`, the newest first.
    pub fn calls(
        &self,
        CallFilter { name, unit, before, limit }: CallFilter<'_>,
    ) -> Result<Vec<CallSummary>> {
        let prompt = name.map(|name| Name::Foreign("prompt's name").check(name)).transpose()?;
        if let Some((name, _)) = prompt.and_then(|name| name.split_once('@')) {
            Err(Diagnostic::error(
                "invalid-name",
                "calls are listed by a prompt's name, and not by a version or a label",
            )
            .hint(format!("write `{name}`")))?;
        }
        let unit = unit.map(|unit| Name::Foreign("unit").check(unit)).transpose()?;
        let before = before.map(|id| Name::Foreign("id of a call").check(id)).transpose()?;
        self.flush()?;
        let rows = self
            .store
            .list(|view| Ok(view.calls(CallsWanted { id: None, prompt, unit, before }, limit)?))?;
        rows.iter().map(|row| Ok(store::decode(&row.detail)?)).collect()
    }

    /// The recorded call `id`.
    pub fn call(&self, id: &str) -> Result<CallRecord> {
        self.flush()?;
        let view = &mut self.store.read()?;
        let record = find(view, id)?;
        let text = view
            .text(id, store::now().as_millisecond())?
            .as_deref()
            .map(store::decode)
            .transpose()?;
        Ok(CallRecord { text, feedback: feedback::of(view, About::Call(id))?, ..record })
    }
}

fn find(view: &mut Transaction, id: &str) -> Result<CallRecord> {
    let wanted = CallsWanted {
        id: Some(Name::Foreign("id of a call").check(id)?),
        ..CallsWanted::default()
    };
    let row = view.calls(wanted, 1)?.pop().ok_or_else(|| {
        Diagnostic::error("unknown-call", format!("there is no call `{id}` in {}", view.location()))
            .hint("`cuecard calls` lists the newest")
    })?;
    Ok(store::decode(&row.detail)?)
}

impl Run<'_> {
    /// Records the run, if that is asked for, and gives its `outcome` the id. A reply that was paid for is
    /// never lost to a failure of the store, which is only a warning.
    pub(crate) fn record(self, outcome: &mut RunResult<Vec<Reply>>, latency: Duration) {
        let Some(attribution) =
            self.options.record.as_ref().filter(|_| self.engine.settings().calls.record)
        else {
            return;
        };
        let recorded = self.write_record(attribution, outcome, latency).map_err(|failure| {
            Diagnostic::warning(
                "call-unrecorded",
                format!("the call was not recorded: {}", failure.first().message),
            )
            .hint("set CUECARD_STORE, or `calls: {record: false}` in cuecard.yaml")
        });
        let (id, warning) = (recorded.as_ref().ok(), recorded.as_ref().err());
        warning
            .zip(self.options.on_warning.as_ref())
            .into_iter()
            .for_each(|(warning, tell)| tell(warning));
        match outcome {
            Ok(replies) => {
                for reply in replies {
                    reply.id = id.cloned();
                    reply.warnings.extend(warning.cloned());
                }
            }
            Err(failed) => {
                failed.id = id.cloned();
                failed.error = failed.error.clone().with_warnings(warning.cloned());
            }
        }
    }

    fn write_record(
        self,
        attribution: &Attribution,
        outcome: &RunResult<Vec<Reply>>,
        latency: Duration,
    ) -> Result<String> {
        let (replies, bill): (Vec<&Reply>, Bill) = match outcome {
            Ok(replies) => (
                replies.iter().collect(),
                replies.iter().flat_map(|reply| reply.bill.calls.clone()).collect(),
            ),
            Err(failed) => {
                (failed.earlier.iter().chain(&failed.reply).collect(), failed.bill.clone())
            }
        };
        let (identity, replies) = (
            self.prompt.identity(),
            Vec::from_iter(replies.into_iter().flat_map(Reply::with_steps)),
        );
        let summary = CallSummary {
            id: attribution.id.clone().unwrap_or_else(|| id::new(attribution)),
            at: store::now(),
            name: identity.name.to_string(),
            version: identity.version.as_deref().map(str::to_owned),
            checksum: identity.checksum.to_string(),
            attribution: attribution.clone(),
            model: bill.calls.last().map(|call| call.model.clone()),
            error: outcome.as_ref().err().map(|failed| failed.error.first().code.to_owned()),
            usage: bill.usage,
            cost: bill.cost,
            latency_ms: latency.as_micros() as f64 / 1000.0,
        };
        let mut earlier_manifests =
            Vec::from_iter(replies.iter().map(|reply| &reply.compiled.manifest));
        let detail = store::encode(&Written {
            summary: &summary,
            manifest: earlier_manifests.pop(),
            earlier_manifests,
        })?;
        let detail = self.with_masked_sources(detail, &replies)?;
        let Recording { text, keep_days, .. } = self.engine.settings().calls;
        let text = text.then(|| store::encode(&self.masked_text(&replies))).transpose()?;
        let expires_at = summary.at.as_millisecond() + i64::from(keep_days) * DAY_MILLISECONDS;
        let (id, unit) = (summary.id.clone(), attribution.unit.clone().unwrap_or_default());
        // PostgreSQL has no place for that character, and would refuse the whole batch.
        let row = CallRow { id: summary.id, prompt: summary.name.replace('\0', ""), unit, detail };
        self.engine.keep(Entry { row, text: text.map(|text| (text, expires_at)) })?;
        Ok(id)
    }
}
