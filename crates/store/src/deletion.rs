//! Deletes what is stored about a unit, and records that have outlived their retention period. Totals stay as they are.

use serde_json::Value;

use crate::experiments::unit_tag;
use crate::schema::{CALLS, EVALS, FEEDBACK, RESPONSES, RESULTS, TEXTS, UNITS};
use crate::store::Database;
use crate::transaction::values;
use crate::{Result, Store, Transaction, sqlite};

impl Transaction {
    /// Deletes up to `limit` calls of `unit`, and returns how many.
    pub fn delete_calls_of_unit(&mut self, unit: &str, limit: u32) -> Result<usize> {
        self.delete_calls("unit = $1", &values![unit, limit])
    }

    /// Deletes up to `limit` calls that ended before `time`, and returns how many.
    pub fn delete_calls_before(&mut self, time: i64, limit: u32) -> Result<usize> {
        self.delete_calls("at < $1", &values![time, limit])
    }

    /// Deletes calls together with their texts, their response IDs and their feedback.
    fn delete_calls(&mut self, condition: &str, arguments: &[Value]) -> Result<usize> {
        let ids = self
            .ids(&format!("SELECT id FROM cuecard_calls WHERE {condition} LIMIT $2"), arguments)?;
        self.delete_in(&TEXTS, "call", &ids)?;
        self.delete_in(&RESPONSES, "call", &ids)?;
        self.delete_in(
            &FEEDBACK,
            "scope",
            &Vec::from_iter(ids.iter().map(|id| format!("call:{id}"))),
        )?;
        self.delete_in(&CALLS, "id", &ids)?;
        Ok(ids.len())
    }

    /// Deletes up to `limit` eval runs whose IDs sort before `id`, and returns how many. A run that the release gate
    /// relies on stays.
    pub fn delete_evals_before(&mut self, id: &str, limit: u32) -> Result<usize> {
        let sql = "SELECT id FROM cuecard_evals WHERE id < $1 AND id NOT IN (SELECT eval FROM cuecard_verdicts) LIMIT $2";
        let ids = self.ids(sql, &values![id, limit])?;
        self.delete_in(&RESULTS, "eval", &ids)?;
        self.delete_in(&EVALS, "id", &ids)?;
        Ok(ids.len())
    }

    /// Deletes the feedback in `scope`, and returns how many records that were.
    pub fn delete_feedback(&mut self, scope: &str) -> Result<usize> {
        Ok(self
            .ids("DELETE FROM cuecard_feedback WHERE scope = $1 RETURNING key", &values![scope])?
            .len())
    }

    /// Deletes the assignment and the observations of `unit` in `experiment`, whose feedback has the given `scope`.
    /// Returns whether there was an assignment.
    pub fn delete_assignment(&mut self, experiment: &str, scope: &str, unit: &str) -> Result<bool> {
        if self.units(experiment, &[unit])?.is_empty() {
            return Ok(false);
        }
        let tag = unit_tag(experiment, unit);
        self.execute(
            "DELETE FROM cuecard_feedback WHERE scope = $1 AND subject = $2",
            &values![scope, unit],
        )?;
        // Feedback on a call of an A/B test is accepted even if the call's record was lost. Its ID ends in the tag.
        self.execute(
            "DELETE FROM cuecard_feedback WHERE scope LIKE $1",
            &values![format!("call:%-{tag}")],
        )?;
        self.delete_in(&UNITS, "tag", &[tag])?;
        Ok(true)
    }

    fn ids(&mut self, sql: &str, arguments: &[Value]) -> Result<Vec<String>> {
        Ok(self.query(sql, arguments)?.into_iter().map(|(id,)| id).collect())
    }
}

impl Store {
    /// Empties SQLite's write-ahead log, which still has deleted rows. PostgreSQL removes them when it next vacuums.
    pub fn discard_deleted_data(&self) -> Result<()> {
        match self.database() {
            Database::Sqlite(database) => self.wait(sqlite::for_each_row(
                &database.writers,
                "PRAGMA wal_checkpoint(TRUNCATE)",
                &[],
                |_| Ok(()),
            )),
            #[cfg(feature = "postgres")]
            Database::Postgres(_) => Ok(()),
        }
    }
}
