//! The check that a store still accepts writes.

use crate::{Lock, Result, Store};

impl Store {
    /// Commits a dummy write, which fails if the disk is full or the database is read-only. On
    /// PostgreSQL this waits only for other health checks. On SQLite it waits for any writer.
    pub fn check_writable(&self) -> Result<()> {
        let mut transaction = self.write(Lock::Nothing)?;
        // The value has to change, because SQLite does not write a page that stays the same.
        transaction.execute("UPDATE cuecard_health SET checks = checks + 1", &[])?;
        transaction.commit()
    }
}
