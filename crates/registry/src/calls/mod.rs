//! The record of each run: which version it was, for whom, and what it cost.

mod cases;
mod feedback;
mod id;
mod membership;
mod record;
mod recorder;
mod text;

use cuecard_core::{Code, Diagnostic, Usage};
use cuecard_runtime::{Attribution, Name, Result};
use cuecard_store::{CallRow, CallsWanted, Transaction};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::feedback::{About, Feedback, FeedbackReceipt, FeedbackRecord};
pub use self::id::reserve_call_id;
pub use self::recorder::Backlog;
pub(crate) use self::recorder::Recorder;
use crate::handle::Registry;
use crate::store;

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
    /// The model that was asked last.
    pub model: Option<String>,
    /// The code of the error that ended it. The message is not kept, since it may quote the text.
    pub error: Option<String>,
    /// If a provider failed, how it did. Its own message is part of the call's [text](CallRecord::text).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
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
    /// The manifest of the last request that was sent.
    pub manifest: Option<Value>,
    /// Those of the steps and the requests of a split that came before.
    pub earlier_manifests: Vec<Value>,
    /// Its `inputs`, `messages`, `reply` and a provider's `error`, masked, if text is recorded and has not expired.
    pub text: Option<Value>,
    /// The feedback on it, the oldest first.
    #[serde(default)]
    pub feedback: Vec<FeedbackRecord>,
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

impl Registry {
    /// The recorded calls that pass `filter`, the newest first.
    pub fn calls(
        &self,
        CallFilter { name, unit, before, limit }: CallFilter<'_>,
    ) -> Result<Vec<CallSummary>> {
        let prompt = name.map(|name| Name::Foreign("prompt's name").check(name)).transpose()?;
        if let Some((name, _)) = prompt.and_then(|name| name.split_once('@')) {
            Err(Diagnostic::error(
                Code::InvalidName,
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
        Ok(rows
            .into_iter()
            .map(|row| store::decode(&row.detail).unwrap_or_else(|_| damaged(row)))
            .collect())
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

/// What a list shows of a record that cannot be read.
fn damaged(row: CallRow) -> CallSummary {
    let made_at =
        row.id.get(..36).and_then(|uuid| uuid::Uuid::parse_str(uuid).ok()?.get_timestamp());
    CallSummary {
        at: store::time(made_at.map_or(0, |time| time.to_unix().0 as i64 * 1000)),
        id: row.id,
        name: row.prompt,
        version: None,
        checksum: String::new(),
        attribution: Attribution::for_unit((!row.unit.is_empty()).then_some(row.unit)),
        model: None,
        error: Some(Code::RecordDamaged.to_string()),
        reason: None,
        usage: Usage::default(),
        cost: None,
        latency_ms: 0.0,
    }
}

fn find(view: &mut Transaction, id: &str) -> Result<CallRecord> {
    let wanted = CallsWanted {
        id: Some(Name::Foreign("id of a call").check(id)?),
        ..CallsWanted::default()
    };
    let row = view.calls(wanted, 1)?.pop().ok_or_else(|| {
        Diagnostic::error(
            Code::UnknownCall,
            format!("there is no call `{id}` in {}", view.location()),
        )
        .cli_hint("`cuecard calls` lists the newest")
    })?;
    Ok(store::decode(&row.detail)?)
}
