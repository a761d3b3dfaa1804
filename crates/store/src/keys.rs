//! Queries for API keys and console sessions. Only their hashes are stored.

use crate::schema::{KEYS, SESSIONS};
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
