//! Secrets that all replicas of a store share. Only the keys for user IDs are exported, since the
//! exported calls could not be found or erased without them.

use crate::error::database_error;
use crate::schema::UNIT_KEYS;
use crate::transaction::{OnConflict, values};
use crate::{Lock, Result, Store, Transaction, migration};

impl Store {
    /// Returns the secret called `name`, storing `proposal` first if there is none. When replicas
    /// race, all of them get the proposal that was committed first.
    pub fn shared_secret(&self, name: &str, proposal: &str) -> Result<String> {
        const SELECT: &str = "SELECT value FROM cuecard_secrets WHERE name = $1";
        const INSERT: &str =
            "INSERT INTO cuecard_secrets (name, value) VALUES ($1, $2) ON CONFLICT DO NOTHING";

        // Reading first means that a stored secret needs neither a lock nor a writable database.
        if let Some((secret,)) = self.read_row(SELECT, &values![name])? {
            return Ok(secret);
        }
        let mut transaction = self.write(Lock::Nothing)?;
        transaction.execute(INSERT, &values![name, proposal])?;
        let stored = transaction.query(SELECT, &values![name])?.pop();
        let (secret,) = stored
            .ok_or_else(|| database_error("a secret was deleted while it was being stored"))?;
        transaction.commit()?;
        Ok(secret)
    }
}

impl Transaction {
    /// Returns the keys under which user IDs are hashed, oldest first.
    pub fn unit_keys(&mut self) -> Result<Vec<String>> {
        if !migration::has_table(self, &UNIT_KEYS)? {
            return Ok(Vec::new());
        }
        let rows = self.query("SELECT key FROM cuecard_unit_keys ORDER BY created_at, key", &[])?;
        Ok(rows.into_iter().map(|(key,)| key).collect())
    }

    /// Adds a key for hashing user IDs.
    pub fn add_unit_key(&mut self, key: &str, now: i64) -> Result<()> {
        self.insert(&UNIT_KEYS, &[values![key, now]], OnConflict::Fail)
    }
}
