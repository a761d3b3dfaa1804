//! The check that a store still accepts writes.

use crate::{Lock, Result, Store};

impl Store {
    /// Commits a write that nothing reads, and so fails if the disk is full or the database is
    /// read-only. On PostgreSQL it waits only for other checks. On SQLite it waits for any writer.
    pub fn check_writable(&self) -> Result<()> {
        let mut change = self.write(Lock::Nothing)?;
        // The value has to change, because SQLite does not write a page that stays the same.
        change.run("UPDATE cuecard_health SET checks = checks + 1", &[])?;
        change.commit()
    }
}
