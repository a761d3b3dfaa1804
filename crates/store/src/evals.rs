//! Eval runs, the gate's verdicts, and the cache of replies.

use crate::connect::failure;
use crate::schema::{EVALS, REPLIES, RESULTS, VERDICTS};
use crate::transaction::values;
use crate::{Result, Store, Transaction};

/// What a verdict is stored under.
#[derive(Debug, Clone, Copy)]
pub struct VerdictKey<'a> {
    /// The baseline's checksum.
    pub baseline: &'a str,
    /// The candidate's.
    pub candidate: &'a str,
    /// What identifies the suite.
    pub suite: &'a str,
}

/// A stored verdict against some baseline.
#[derive(Debug, Clone)]
pub struct VerdictRow {
    /// The candidate's checksum.
    pub candidate: String,
    /// What identifies the suite.
    pub suite: String,
    /// The verdict.
    pub verdict: String,
    /// The id of the run that gave it.
    pub eval: String,
}

impl Store {
    /// The reply under `key`, unless it has expired by `now`. One statement needs no transaction, which would
    /// take three times as long.
    pub fn reply(&self, key: &str, now: i64) -> Result<Option<String>> {
        let sql = "SELECT detail FROM cuecard_replies WHERE key = $1 AND expires_at > $2";
        Ok(self.read_row(sql, &values![key, now])?.map(|(detail,)| detail))
    }
}

impl Transaction {
    /// Adds or replaces `replies`, each a key and its JSON, no two with one key.
    pub fn put_replies(
        &mut self,
        replies: impl Iterator<Item = (String, String)>,
        expires_at: i64,
    ) -> Result<()> {
        self.put(
            &REPLIES,
            &Vec::from_iter(replies.map(|(key, detail)| values![key, expires_at, detail])),
            true,
        )
    }

    /// Deletes the replies that have expired by `now`.
    pub fn forget_replies(&mut self, now: i64) -> Result<()> {
        self.run("DELETE FROM cuecard_replies WHERE expires_at <= $1", &values![now])
    }

    /// Adds a run, as JSON. Later ids sort later.
    pub fn add_eval(&mut self, id: &str, detail: &str) -> Result<()> {
        self.put(&EVALS, &[values![id, detail]], false)
    }

    /// The run `id`.
    pub fn eval(&mut self, id: &str) -> Result<Option<String>> {
        Ok(self
            .rows("SELECT detail FROM cuecard_evals WHERE id = $1", &values![id])?
            .pop()
            .map(|(detail,)| detail))
    }

    /// The ids and records of up to `most` runs, the newest first, from the one `before` an id on.
    pub fn evals(&mut self, before: Option<&str>, most: u32) -> Result<Vec<(String, String)>> {
        // An id is in hexadecimal.
        self.rows(
            "SELECT id, detail FROM cuecard_evals WHERE id < $2 ORDER BY id DESC LIMIT $1",
            &values![most, before.unwrap_or("g")],
        )
    }

    /// Adds the results of a run's cases, as JSON, from the position `first` on.
    pub fn add_results(&mut self, eval: &str, first: usize, details: &[String]) -> Result<()> {
        self.put(
            &RESULTS,
            &Vec::from_iter(
                details
                    .iter()
                    .zip(first..)
                    .map(|(detail, position)| values![eval, position, detail]),
            ),
            false,
        )
    }

    /// Hands `take` the result of each case of a run that is at one of `positions`, in order.
    pub fn results(
        &mut self,
        eval: &str,
        positions: std::ops::Range<u32>,
        mut take: impl FnMut(String) -> Result<()>,
    ) -> Result<()> {
        let sql = "SELECT detail FROM cuecard_results WHERE eval = $1 AND position >= $2 AND position < $3 ORDER BY position";
        self.each(sql, &values![eval, positions.start, positions.end], |row| {
            take(row.try_get(0).map_err(failure)?)
        })
    }

    /// The verdicts against the prompt whose checksum is `baseline`, oldest first.
    pub fn verdicts(&mut self, baseline: &str) -> Result<Vec<VerdictRow>> {
        let sql = "SELECT candidate, suite, verdict, eval FROM cuecard_verdicts WHERE baseline = $1 ORDER BY eval";
        let rows = self.rows(sql, &values![baseline])?.into_iter();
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
        self.put(&VERDICTS, &[values![baseline, candidate, suite, verdict, eval]], true)
    }
}
