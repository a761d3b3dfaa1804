//! The server's keys and the console's sessions, of which only hashes are kept.

use crate::schema::{KEYS, SESSIONS};
use crate::transaction::values;
use crate::{Result, Transaction};

impl Transaction {
    /// Each key's hash, and all else of it as JSON.
    pub fn keys(&mut self) -> Result<Vec<(String, String)>> {
        self.rows("SELECT hash, detail FROM cuecard_keys", &[])
    }

    /// Adds a key, or replaces what is known of it.
    pub fn put_key(&mut self, hash: &str, detail: &str) -> Result<()> {
        self.put(&KEYS, &[values![hash, detail]], true)
    }

    /// Adds a session of the key that has the hash `key`.
    pub fn add_session(&mut self, hash: &str, key: &str, expires_at: i64) -> Result<()> {
        self.put(&SESSIONS, &[values![hash, key, expires_at]], false)
    }

    /// The hash of the key of a session, unless that has expired by `now`.
    pub fn session(&mut self, hash: &str, now: i64) -> Result<Option<String>> {
        let sql = "SELECT key FROM cuecard_sessions WHERE hash = $1 AND expires_at > $2";
        Ok(self.rows(sql, &values![hash, now])?.pop().map(|(key,)| key))
    }

    /// Deletes a session, and those that have expired by `now`.
    pub fn forget_sessions(&mut self, hash: &str, now: i64) -> Result<()> {
        self.run(
            "DELETE FROM cuecard_sessions WHERE hash = $1 OR expires_at <= $2",
            &values![hash, now],
        )
    }
}
