//! Secrets that all replicas of a store share. They are left out of exports.

use crate::error::database_error;
use crate::transaction::values;
use crate::{Lock, Result, Store};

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
