//! Queries for the call log, the request and response text of calls, and feedback.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::schema::{CALLS, FEEDBACK, RESPONSES, SEARCHABLE_CALLS, TEXTS};
use crate::transaction::{OnConflict, values};
use crate::usage::{CallFacts, UsageGroup};
use crate::{Result, Transaction, migration};

/// A recorded call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CallRow {
    /// The call's ID. IDs sort in chronological order.
    pub id: String,
    /// The name of the prompt.
    pub prompt: String,
    /// The user or account ID that the call was made for, or empty if none was given.
    pub unit: String,
    /// The remaining fields as JSON, excluding the request and response text.
    pub detail: String,
}

/// A filter for listing calls. A call must match every field that is set.
#[derive(Debug, Clone, Copy, Default)]
pub struct CallQuery<'a> {
    /// Matches the call with this ID.
    pub id: Option<&'a str>,
    /// Matches calls to the prompt with this name.
    pub prompt: Option<&'a str>,
    /// Matches calls made for this user or account ID.
    pub unit: Option<&'a str>,
    /// Matches calls whose ID sorts before this one.
    pub before: Option<&'a str>,
    /// Matches calls to this version, or to drafts if it is `draft`.
    pub version: Option<&'a str>,
    /// Matches calls whose last request went to this model.
    pub model: Option<&'a str>,
    /// Matches calls made with the API key of this name.
    pub key: Option<&'a str>,
    /// Matches calls that failed with this error code.
    pub error: Option<&'a str>,
    /// Matches only failed calls, or only successful ones.
    pub has_failed: Option<bool>,
    /// Matches calls that ended at or after this time, in milliseconds since the Unix epoch.
    pub from: Option<i64>,
    /// Matches calls that ended before this time.
    pub to: Option<i64>,
}

pub(crate) fn call_row((id, prompt, unit, detail): (String, String, String, String)) -> CallRow {
    CallRow { id, prompt, unit, detail }
}

/// One feedback record.
#[derive(Debug, Clone, PartialEq)]
pub struct FeedbackRow {
    /// The idempotency key, which is unique within the scope (an experiment, a call or a unit).
    pub key: String,
    /// The unit if the scope is an experiment, and otherwise the name of the metric.
    pub subject: String,
    /// The value of the metric.
    pub value: f64,
    /// When the feedback was received, in milliseconds since the Unix epoch.
    pub at: i64,
}

const SELECT_FEEDBACK: &str =
    "SELECT key, subject, value, at FROM cuecard_feedback WHERE scope = $1";

fn feedback_row((key, subject, value, at): (String, String, f64, i64)) -> FeedbackRow {
    FeedbackRow { key, subject, value, at }
}

impl Transaction {
    /// Inserts `calls`, and adds them to the usage totals. A call that is stored already is skipped, so that a batch
    /// can be retried.
    pub fn add_calls<'a>(&mut self, calls: impl Iterator<Item = &'a CallRow>) -> Result<()> {
        let mut calls = BTreeMap::from_iter(calls.map(|call| (call.id.as_str(), call)));
        let ids = Vec::from_iter(calls.keys().copied());
        for (id,) in
            self.query_in::<(String,)>("SELECT id FROM cuecard_calls WHERE id", &[], &ids)?
        {
            calls.remove(id.as_str());
        }
        let facts = self.insert_calls(calls.into_values(), OnConflict::Fail)?;
        self.add_usage(&facts)
    }

    /// Inserts `calls` with the columns that they are searched by, and returns their facts.
    pub(crate) fn insert_calls<'a>(
        &mut self,
        calls: impl Iterator<Item = &'a CallRow>,
        on_conflict: OnConflict,
    ) -> Result<Vec<CallFacts>> {
        let mut rows = Vec::new();
        let mut all_facts = Vec::new();
        for CallRow { id, prompt, unit, detail } in calls {
            let facts = CallFacts::read(id, prompt, detail);
            let UsageGroup { at, version, model, key, .. } = &facts.group;
            rows.push(values![id, prompt, unit, detail, at, version, model, key, facts.error]);
            all_facts.push(facts);
        }
        self.insert(&SEARCHABLE_CALLS, &rows, on_conflict)?;
        Ok(all_facts)
    }

    /// Makes the calls of an earlier release searchable, and adds them to the usage totals.
    pub(crate) fn index_old_calls(&mut self) -> Result<()> {
        let mut before = None;
        loop {
            let calls =
                self.calls(CallQuery { before: before.as_deref(), ..CallQuery::default() }, 2000)?;
            let Some(last) = calls.last() else { return Ok(()) };
            before = Some(last.id.clone());
            let facts = self.insert_calls(calls.iter(), OnConflict::Replace)?;
            self.add_usage(&facts)?;
        }
    }

    /// Returns up to `limit` calls that match `filter`, newest first.
    pub fn calls(&mut self, filter: CallQuery<'_>, limit: u32) -> Result<Vec<CallRow>> {
        let columns = CALLS.column_names().join(", ");
        let mut sql = format!("SELECT {columns} FROM cuecard_calls WHERE 1 = 1");
        let mut arguments = vec![limit.into()];
        let texts = [
            ("id =", filter.id),
            ("prompt =", filter.prompt),
            ("unit =", filter.unit),
            ("id <", filter.before),
            ("version =", filter.version),
            ("model =", filter.model),
            ("key =", filter.key),
            ("error =", filter.error),
        ];
        let texts = texts.map(|(comparison, text)| (comparison, text.map(Value::from)));
        let times = [("at >=", filter.from), ("at <", filter.to)]
            .map(|(comparison, at)| (comparison, at.map(Value::from)));
        for (comparison, value) in texts.into_iter().chain(times) {
            if let Some(value) = value {
                arguments.push(value);
                sql += &format!(" AND {comparison} ${}", arguments.len());
            }
        }
        // The index of failed calls is used only if the query repeats its condition.
        if filter.has_failed == Some(true) || filter.error.is_some() {
            sql += " AND error <> ''";
        }
        if filter.has_failed == Some(false) {
            sql += " AND error = ''";
        }
        let rows = self.query(&(sql + " ORDER BY id DESC LIMIT $1"), &arguments)?;
        Ok(rows.into_iter().map(call_row).collect())
    }

    /// Stores pairs of a provider's response ID and a call's ID. If a provider repeats an ID, the last pair wins.
    pub fn put_response_ids<'a>(
        &mut self,
        pairs: impl Iterator<Item = (&'a str, &'a str)>,
    ) -> Result<()> {
        // PostgreSQL rejects a statement that writes the same key twice.
        let rows: Vec<_> =
            BTreeMap::from_iter(pairs).into_iter().map(|(id, call)| values![id, call]).collect();
        self.insert(&RESPONSES, &rows, OnConflict::Replace)
    }

    /// Returns the ID of the call whose response has the provider's ID `response_id`.
    pub fn call_of_response(&mut self, response_id: &str) -> Result<Option<String>> {
        if !migration::has_table(self, &RESPONSES)? {
            return Ok(None);
        }
        let sql = "SELECT call FROM cuecard_responses WHERE id = $1";
        Ok(self.query(sql, &values![response_id])?.pop().map(|(call,)| call))
    }

    /// Stores the request and response text of a call, as JSON, until `expires_at`.
    pub fn add_call_text(&mut self, call: &str, detail: &str, expires_at: i64) -> Result<()> {
        self.insert(&TEXTS, &[values![call, expires_at, detail]], OnConflict::Replace)
    }

    /// Returns the text of a call, unless it has expired by `now`.
    pub fn call_text(&mut self, call: &str, now: i64) -> Result<Option<String>> {
        let sql = "SELECT detail FROM cuecard_texts WHERE call = $1 AND expires_at > $2";
        Ok(self.query(sql, &values![call, now])?.pop().map(|(detail,)| detail))
    }

    /// Deletes the texts that have expired by `now`.
    pub fn delete_expired_texts(&mut self, now: i64) -> Result<()> {
        self.execute("DELETE FROM cuecard_texts WHERE expires_at <= $1", &values![now])
    }

    /// Returns all feedback in `scope`, oldest first.
    pub fn feedback(&mut self, scope: &str) -> Result<Vec<FeedbackRow>> {
        Ok(self
            .query(&format!("{SELECT_FEEDBACK} ORDER BY at"), &values![scope])?
            .into_iter()
            .map(feedback_row)
            .collect())
    }

    /// Returns the feedback in `scope` whose key is one of `keys`.
    pub fn feedback_by_keys(&mut self, scope: &str, keys: &[&str]) -> Result<Vec<FeedbackRow>> {
        Ok(self
            .query_in(&format!("{SELECT_FEEDBACK} AND key"), &values![scope], keys)?
            .into_iter()
            .map(feedback_row)
            .collect())
    }

    /// Adds feedback to `scope`.
    pub fn add_feedback(&mut self, scope: &str, feedback: &[FeedbackRow]) -> Result<()> {
        let rows: Vec<_> = feedback
            .iter()
            .map(|FeedbackRow { key, subject, value, at }| values![scope, key, subject, value, at])
            .collect();
        self.insert(&FEEDBACK, &rows, OnConflict::Fail)
    }
}
