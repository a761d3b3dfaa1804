//! Recorded calls, their texts, and feedback.

use crate::schema::{CALLS, FEEDBACK, TEXTS};
use crate::transaction::values;
use crate::{Result, Transaction};

/// A recorded call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CallRow {
    /// Its id. Later ones sort later.
    pub id: String,
    /// The name of its prompt.
    pub prompt: String,
    /// Whom it was for; empty if that was not said.
    pub unit: String,
    /// All else but its text, as JSON.
    pub detail: String,
}

/// Which calls to list. Each field that is set must match.
#[derive(Debug, Clone, Copy, Default)]
pub struct CallsWanted<'a> {
    /// The call's id.
    pub id: Option<&'a str>,
    /// The name of its prompt.
    pub prompt: Option<&'a str>,
    /// Its unit.
    pub unit: Option<&'a str>,
    /// An id that its own comes before.
    pub before: Option<&'a str>,
}

/// One piece of feedback.
#[derive(Debug, Clone, PartialEq)]
pub struct FeedbackRow {
    /// What tells it from all others of its scope, an experiment, a call or a unit.
    pub key: String,
    /// In an experiment, the unit; elsewhere, the metric.
    pub subject: String,
    /// The value.
    pub value: f64,
    /// When it came, in milliseconds since 1970.
    pub at: i64,
}

const SELECT_FEEDBACK: &str =
    "SELECT key, subject, value, at FROM cuecard_feedback WHERE scope = $1";

fn feedback_row((key, subject, value, at): (String, String, f64, i64)) -> FeedbackRow {
    FeedbackRow { key, subject, value, at }
}

impl Transaction {
    /// Adds `calls`. One that is there already is written again, so that a batch can be sent twice.
    pub fn put_calls<'a>(&mut self, calls: impl Iterator<Item = &'a CallRow>) -> Result<()> {
        self.put(
            &CALLS,
            &Vec::from_iter(
                calls.map(|CallRow { id, prompt, unit, detail }| values![id, prompt, unit, detail]),
            ),
            true,
        )
    }

    /// Up to `most` of the calls that are `wanted`, the newest first.
    pub fn calls(&mut self, wanted: CallsWanted<'_>, most: u32) -> Result<Vec<CallRow>> {
        let (mut sql, mut arguments) = (
            format!("SELECT {} FROM cuecard_calls WHERE 1 = 1", CALLS.names().join(", ")),
            vec![most.into()],
        );
        for (column, value) in [
            ("id =", wanted.id),
            ("prompt =", wanted.prompt),
            ("unit =", wanted.unit),
            ("id <", wanted.before),
        ] {
            if let Some(value) = value {
                arguments.push(value.into());
                sql += &format!(" AND {column} ${}", arguments.len());
            }
        }
        let rows = self.rows(&(sql + " ORDER BY id DESC LIMIT $1"), &arguments)?;
        Ok(rows
            .into_iter()
            .map(|(id, prompt, unit, detail)| CallRow { id, prompt, unit, detail })
            .collect())
    }

    /// Adds the text of a call, as JSON, to be kept until `expires_at`.
    pub fn add_text(&mut self, call: &str, detail: &str, expires_at: i64) -> Result<()> {
        self.put(&TEXTS, &[values![call, expires_at, detail]], true)
    }

    /// The text of a call, unless it has expired by `now`.
    pub fn text(&mut self, call: &str, now: i64) -> Result<Option<String>> {
        let sql = "SELECT detail FROM cuecard_texts WHERE call = $1 AND expires_at > $2";
        Ok(self.rows(sql, &values![call, now])?.pop().map(|(detail,)| detail))
    }

    /// Deletes the texts that have expired by `now`.
    pub fn forget_texts(&mut self, now: i64) -> Result<()> {
        self.run("DELETE FROM cuecard_texts WHERE expires_at <= $1", &values![now])
    }

    /// All feedback of `scope`, the oldest first.
    pub fn feedback(&mut self, scope: &str) -> Result<Vec<FeedbackRow>> {
        Ok(self
            .rows(&format!("{SELECT_FEEDBACK} ORDER BY at"), &values![scope])?
            .into_iter()
            .map(feedback_row)
            .collect())
    }

    /// The feedback of `scope` that has one of `keys`.
    pub fn feedback_among(&mut self, scope: &str, keys: &[&str]) -> Result<Vec<FeedbackRow>> {
        Ok(self
            .among(&format!("{SELECT_FEEDBACK} AND key"), &values![scope], keys)?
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
        self.put(&FEEDBACK, &rows, false)
    }
}
