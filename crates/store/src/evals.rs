//! Queries for eval runs, release gate verdicts and the response cache.

use crate::error::database_error;
use crate::schema::{EVALS, REPLIES, RESULTS, VERDICTS};
use crate::transaction::{OnConflict, values};
use crate::{Result, Store, Transaction};

/// The key that a release gate verdict is stored under.
#[derive(Debug, Clone, Copy)]
pub struct VerdictKey<'a> {
    /// The checksum of the baseline prompt.
    pub baseline: &'a str,
    /// The checksum of the candidate prompt.
    pub candidate: &'a str,
    /// The identifier of the eval suite.
    pub suite: &'a str,
}

/// A stored release gate verdict for a candidate, compared with a baseline.
#[derive(Debug, Clone)]
pub struct VerdictRow {
    /// The checksum of the candidate prompt.
    pub candidate: String,
    /// The identifier of the eval suite.
    pub suite: String,
    /// The verdict.
    pub verdict: String,
    /// The ID of the eval run that produced the verdict.
    pub eval: String,
}

impl Store {
    /// Returns the cached response for `key`, unless it has expired by `now`. This runs a single
    /// statement outside a transaction, because a transaction would take three times as long.
    pub fn cached_response(&self, key: &str, now: i64) -> Result<Option<String>> {
        let sql = "SELECT detail FROM cuecard_replies WHERE key = $1 AND expires_at > $2";
        Ok(self.read_row(sql, &values![key, now])?.map(|(detail,)| detail))
    }
}

impl Transaction {
    /// Inserts or replaces cached responses. Each is a cache key and the response's JSON, and the
    /// keys must be distinct.
    pub fn put_cached_responses(
        &mut self,
        responses: impl Iterator<Item = (String, String)>,
        expires_at: i64,
    ) -> Result<()> {
        let rows: Vec<_> =
            responses.map(|(key, detail)| values![key, expires_at, detail]).collect();
        self.insert(&REPLIES, &rows, OnConflict::Replace)
    }

    /// Calls `on_key` with the key of each cached response.
    pub fn for_each_response_key(&mut self, mut on_key: impl FnMut(&str)) -> Result<()> {
        self.for_each_row("SELECT key FROM cuecard_replies", &[], |row| {
            let (key,): (String,) = row.into_tuple().map_err(database_error)?;
            on_key(&key);
            Ok(())
        })
    }

    /// Deletes the cached responses that have expired by `now`.
    pub fn delete_expired_responses(&mut self, now: i64) -> Result<()> {
        self.execute("DELETE FROM cuecard_replies WHERE expires_at <= $1", &values![now])
    }

    /// Inserts an eval run, as JSON. IDs must sort in chronological order.
    pub fn add_eval(&mut self, id: &str, detail: &str) -> Result<()> {
        self.insert(&EVALS, &[values![id, detail]], OnConflict::Fail)
    }

    /// Returns the JSON of the eval run with this `id`.
    pub fn eval(&mut self, id: &str) -> Result<Option<String>> {
        Ok(self
            .query("SELECT detail FROM cuecard_evals WHERE id = $1", &values![id])?
            .pop()
            .map(|(detail,)| detail))
    }

    /// Returns the ID and JSON of up to `limit` eval runs, newest first. If `before` is given, only
    /// runs with an earlier ID are returned.
    pub fn evals(&mut self, before: Option<&str>, limit: u32) -> Result<Vec<(String, String)>> {
        // IDs are hexadecimal, so all of them sort before "g".
        self.query(
            "SELECT id, detail FROM cuecard_evals WHERE id < $2 ORDER BY id DESC LIMIT $1",
            &values![limit, before.unwrap_or("g")],
        )
    }

    /// Inserts the results of a run's cases, as JSON, starting at position `first`.
    pub fn add_results(&mut self, eval: &str, first: usize, details: &[String]) -> Result<()> {
        let rows: Vec<_> = details
            .iter()
            .zip(first..)
            .map(|(detail, position)| values![eval, position, detail])
            .collect();
        self.insert(&RESULTS, &rows, OnConflict::Fail)
    }

    /// Calls `on_row` with the JSON of each case result in the range `positions`, in order.
    pub fn results(
        &mut self,
        eval: &str,
        positions: std::ops::Range<u32>,
        mut on_row: impl FnMut(String) -> Result<()>,
    ) -> Result<()> {
        let sql = "SELECT detail FROM cuecard_results WHERE eval = $1 AND position >= $2 AND position < $3 ORDER BY position";
        self.for_each_row(sql, &values![eval, positions.start, positions.end], |row| {
            on_row(row.try_get(0).map_err(database_error)?)
        })
    }

    /// Returns the verdicts whose baseline has the checksum `baseline`, oldest first.
    pub fn verdicts(&mut self, baseline: &str) -> Result<Vec<VerdictRow>> {
        let sql = "SELECT candidate, suite, verdict, eval FROM cuecard_verdicts WHERE baseline = $1 ORDER BY eval";
        let rows = self.query(sql, &values![baseline])?.into_iter();
        Ok(rows
            .map(|(candidate, suite, verdict, eval)| VerdictRow { candidate, suite, verdict, eval })
            .collect())
    }

    /// Adds or replaces the verdict under `key`.
    pub fn put_verdict(
        &mut self,
        VerdictKey { baseline, candidate, suite }: VerdictKey<'_>,
        verdict: &str,
        eval: &str,
    ) -> Result<()> {
        self.insert(
            &VERDICTS,
            &[values![baseline, candidate, suite, verdict, eval]],
            OnConflict::Replace,
        )
    }
}
