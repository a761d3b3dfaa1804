//! Queries for API keys, their limits and console sessions. Only the hashes of keys and sessions are stored.

use crate::schema::{KEYS, METERS, SESSIONS};
use crate::transaction::{OnConflict, values};
use crate::{Result, Transaction};

impl Transaction {
    /// Returns the hash of each API key, with its metadata as JSON.
    pub fn keys(&mut self) -> Result<Vec<(String, String)>> {
        self.query("SELECT hash, detail FROM cuecard_keys", &[])
    }

    /// Inserts an API key, or replaces its metadata.
    pub fn put_key(&mut self, hash: &str, detail: &str) -> Result<()> {
        self.insert(&KEYS, &[values![hash, detail]], OnConflict::Replace)
    }

    /// Returns the name, the expiry time and the amount of each meter reading that has not expired by `now`.
    pub fn meters(&mut self, now: i64) -> Result<Vec<(String, i64, f64)>> {
        self.query(
            "SELECT name, expires_at, amount FROM cuecard_meters WHERE expires_at > $1",
            &values![now],
        )
    }

    /// Adds `amounts`, which are distinct readings like those of [`Self::meters`], and deletes the expired ones.
    pub fn add_to_meters<'a>(
        &mut self,
        amounts: impl Iterator<Item = (&'a str, i64, f64)>,
        now: i64,
    ) -> Result<()> {
        let rows = Vec::from_iter(
            amounts.map(|(name, expires_at, amount)| values![name, expires_at, amount]),
        );
        self.insert(&METERS, &rows, OnConflict::Add)?;
        self.execute("DELETE FROM cuecard_meters WHERE expires_at <= $1", &values![now])
    }

    /// Inserts a session for the API key whose hash is `key`.
    pub fn add_session(&mut self, hash: &str, key: &str, expires_at: i64) -> Result<()> {
        self.insert(&SESSIONS, &[values![hash, key, expires_at]], OnConflict::Fail)
    }

    /// Returns the hash of a session's API key, unless the session has expired by `now`.
    pub fn session(&mut self, hash: &str, now: i64) -> Result<Option<String>> {
        let sql = "SELECT key FROM cuecard_sessions WHERE hash = $1 AND expires_at > $2";
        Ok(self.query(sql, &values![hash, now])?.pop().map(|(key,)| key))
    }

    /// Deletes the session with this `hash`, and every session that has expired by `now`.
    pub fn delete_session_and_expired(&mut self, hash: &str, now: i64) -> Result<()> {
        self.execute(
            "DELETE FROM cuecard_sessions WHERE hash = $1 OR expires_at <= $2",
            &values![hash, now],
        )
    }
}
