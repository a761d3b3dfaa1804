//! The server's keys, of which only hashes are kept.

use crate::schema::KEYS;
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
}
