//! Call records: which prompt version each call used, which unit it was for, and what it cost.

mod cases;
mod deletion;
mod feedback;
mod id;
mod membership;
mod record;
mod recorder;
mod search;
mod text;
mod usage;

use cuecard_core::{Code, Diagnostic, Usage};
use cuecard_runtime::{Attribution, Name, Result};
use cuecard_store::{CallQuery, CallRow, Transaction};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::deletion::{Erased, Pruned};
pub use self::feedback::{Feedback, FeedbackReceipt, FeedbackRecord, FeedbackTarget};
pub use self::id::reserve_call_id;
pub use self::record::ForwardedCall;
pub use self::recorder::Backlog;
pub use self::search::{CallFilter, CallStatus};
pub use self::usage::{GroupBy, UsageQuery, UsageRow};
use crate::state::Registry;
use crate::store;

/// The summary of a recorded call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CallSummary {
    /// The call's ID.
    pub id: String,
    /// When the call ended.
    #[schemars(with = "String")]
    pub at: Timestamp,
    /// The prompt's name.
    pub name: String,
    /// The prompt's version. For an unpublished file, this is the version that the file declares.
    pub version: Option<String>,
    /// The prompt's checksum.
    pub checksum: String,
    /// Whether the prompt was not published.
    #[serde(default)]
    pub draft: bool,
    /// The name of the API key that the call was made with, if it came through a server.
    #[serde(default)]
    pub key: Option<String>,
    /// The call's unit, experiment and arm.
    #[serde(flatten)]
    pub attribution: Attribution,
    /// The model that received the last request.
    pub model: Option<String>,
    /// The error code, if the call failed. The message is not stored, since it may quote the call's text.
    pub error: Option<String>,
    /// The kind of provider failure, if any. The provider's message is in the call's [text](CallRecord::text).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The token usage, including chained steps and repair requests.
    pub usage: Usage,
    /// The cost in US dollars, or `None` if a model has no price.
    pub cost: Option<f64>,
    /// The time from the start of compilation until the response was validated.
    pub latency_ms: f64,
}

/// The full record of a call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CallRecord {
    /// The fields that also appear in lists.
    #[serde(flatten)]
    pub summary: CallSummary,
    /// The manifest of the last request that was sent.
    pub manifest: Option<Value>,
    /// The manifests of earlier requests, from chained steps or a split prompt.
    pub earlier_manifests: Vec<Value>,
    /// The masked `inputs`, `messages`, `reply` and provider `error`, if text is recorded and has not expired.
    pub text: Option<Value>,
    /// The feedback on the call, oldest first.
    #[serde(default)]
    pub feedback: Vec<FeedbackRecord>,
}

impl Registry {
    /// Returns the record of the call `id`, which may also be the ID that a provider gave to its response.
    pub fn call(&self, id: &str) -> Result<CallRecord> {
        let id = &self.resolve_call_id(id)?;
        self.flush()?;
        let tx = &mut self.store.read()?;
        let record = find_record(tx, id)?;
        let encoded_text = tx.call_text(id, store::now().as_millisecond())?;
        let text = encoded_text.as_deref().map(store::decode).transpose()?;
        let feedback = feedback::read_feedback(tx, FeedbackTarget::Call(id))?;
        Ok(CallRecord { text, feedback, ..record })
    }
}

/// Builds a placeholder summary for a record that cannot be decoded.
fn damaged_summary(row: CallRow) -> CallSummary {
    let created_at =
        row.id.get(..36).and_then(|uuid| uuid::Uuid::parse_str(uuid).ok()?.get_timestamp());
    CallSummary {
        at: store::time(created_at.map_or(0, |time| time.to_unix().0 as i64 * 1000)),
        id: row.id,
        name: row.prompt,
        version: None,
        checksum: String::new(),
        draft: false,
        key: None,
        attribution: Attribution::for_unit((!row.unit.is_empty()).then_some(row.unit)),
        model: None,
        error: Some(Code::RecordDamaged.to_string()),
        reason: None,
        usage: Usage::default(),
        cost: None,
        latency_ms: 0.0,
    }
}

fn find_record(tx: &mut Transaction, id: &str) -> Result<CallRecord> {
    let wanted =
        CallQuery { id: Some(Name::Foreign("id of a call").check(id)?), ..CallQuery::default() };
    let row = tx.calls(wanted, 1)?.pop().ok_or_else(|| {
        Diagnostic::error(
            Code::UnknownCall,
            format!("there is no call `{id}` in {}", tx.location()),
        )
        .cli_hint("`cuecard calls` lists the most recent calls")
    })?;
    Ok(store::decode(&row.detail)?)
}
