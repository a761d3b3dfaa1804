//! Versions, labels and the log.

use serde::de::DeserializeOwned;

use crate::schema::{EVENTS, LABELS, VERSIONS};
use crate::transaction::values;
use crate::{Result, Transaction};

/// A version, without its files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VersionRow {
    /// The prompt's name.
    pub name: String,
    /// The version.
    pub version: String,
    /// The checksum of its content.
    pub checksum: String,
    /// The one thing about it that changes.
    pub status: String,
    /// All else, as JSON.
    pub detail: String,
}

/// A label.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LabelRow {
    /// The prompt's name.
    pub name: String,
    /// The label.
    pub label: String,
    /// The version that it points at.
    pub version: String,
}

/// An entry of the log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EventRow {
    /// The name of the prompt that it is about.
    pub name: String,
    /// All else, as JSON.
    pub detail: String,
}

type Five = (String, String, String, String, String);

fn version_row((name, version, checksum, status, detail): Five) -> VersionRow {
    VersionRow { name, version, checksum, status, detail }
}

fn placed_row(
    (position, name, version, checksum, status, detail): (
        i64,
        String,
        String,
        String,
        String,
        String,
    ),
) -> (i64, VersionRow) {
    (position, VersionRow { name, version, checksum, status, detail })
}

const COLUMNS: &str = "name, version, checksum, status, detail";

impl Transaction {
    /// The versions of the prompt `name`, or of all, in the order of publishing.
    pub fn versions(&mut self, name: Option<&str>) -> Result<Vec<VersionRow>> {
        let rows =
            self.of_prompt(&format!("SELECT {COLUMNS} FROM cuecard_versions"), name, "position")?;
        Ok(rows.into_iter().map(version_row).collect())
    }

    /// Up to `most` versions of the prompt `name` from `before` a position back, each with its own.
    pub fn versions_before(
        &mut self,
        name: &str,
        before: i64,
        most: u32,
    ) -> Result<Vec<(i64, VersionRow)>> {
        let sql = format!(
            "SELECT position, {COLUMNS} FROM cuecard_versions WHERE name = $1 AND position < $2 ORDER BY position DESC LIMIT $3"
        );
        Ok(self.rows(&sql, &values![name, before, most])?.into_iter().map(placed_row).collect())
    }

    /// The newest version of up to `most` prompts from `after` a name on, each with its position, from 0. Its name
    /// or its detail holds `words`, in any case of the letters A to Z.
    pub fn newest_versions(
        &mut self,
        words: &str,
        after: &str,
        most: u32,
    ) -> Result<Vec<(i64, VersionRow)>> {
        let sql = format!(
            "SELECT position, {COLUMNS} FROM cuecard_versions AS own WHERE name > $1 \
             AND NOT EXISTS (SELECT 1 FROM cuecard_versions WHERE name = own.name AND position = own.position + 1) \
             AND lower(name || ' ' || detail) LIKE lower($2) ESCAPE '!' ORDER BY name LIMIT $3"
        );
        let pattern =
            format!("%{}%", words.replace('!', "!!").replace('%', "!%").replace('_', "!_"));
        Ok(self.rows(&sql, &values![after, pattern, most])?.into_iter().map(placed_row).collect())
    }

    /// The rows of `select` that are about the prompt `name`, or all, by the column `order`.
    fn of_prompt<T: DeserializeOwned>(
        &mut self,
        select: &str,
        name: Option<&str>,
        order: &str,
    ) -> Result<Vec<T>> {
        let condition = if name.is_some() { "WHERE name = $1" } else { "" };
        self.rows(
            &format!("{select} {condition} ORDER BY {order}"),
            &Vec::from_iter(name.map(Into::into)),
        )
    }

    /// One version, by that or by a label that points at it.
    pub fn version(&mut self, name: &str, selector: &str) -> Result<Option<VersionRow>> {
        let label = "SELECT version FROM cuecard_labels WHERE name = $1 AND label = $2";
        let sql = format!(
            "SELECT {COLUMNS} FROM cuecard_versions WHERE name = $1 AND version = coalesce(({label}), $2)"
        );
        Ok(self.rows(&sql, &values![name, selector])?.pop().map(version_row))
    }

    /// The files of a version, as JSON.
    pub fn files(&mut self, name: &str, version: &str) -> Result<Option<String>> {
        let sql = "SELECT files FROM cuecard_versions WHERE name = $1 AND version = $2";
        Ok(self.rows(sql, &values![name, version])?.pop().map(|(files,)| files))
    }

    /// Adds a version, after the others of its name.
    pub fn add_version(&mut self, row: &VersionRow, files: &str) -> Result<()> {
        let VersionRow { name, version, checksum, status, detail } = row;
        let count: Vec<(i64,)> =
            self.rows("SELECT count(*) FROM cuecard_versions WHERE name = $1", &values![name])?;
        self.put(
            &VERSIONS,
            &[values![name, version, count[0].0, checksum, status, detail, files]],
            false,
        )
    }

    /// Sets a version's status.
    pub fn set_status(&mut self, name: &str, version: &str, status: &str) -> Result<()> {
        self.run(
            "UPDATE cuecard_versions SET status = $3 WHERE name = $1 AND version = $2",
            &values![name, version, status],
        )
    }

    /// The labels of the prompts that have these `names`, in no order.
    pub fn labels(&mut self, names: &[&str]) -> Result<Vec<LabelRow>> {
        let rows =
            self.among("SELECT name, label, version FROM cuecard_labels WHERE name", &[], names)?;
        Ok(rows
            .into_iter()
            .map(|(name, label, version)| LabelRow { name, label, version })
            .collect())
    }

    /// Points a label at `version`, or removes it.
    pub fn set_label(&mut self, name: &str, label: &str, version: Option<&str>) -> Result<()> {
        match version {
            Some(version) => self.put(&LABELS, &[values![name, label, version]], true),
            None => self.run(
                "DELETE FROM cuecard_labels WHERE name = $1 AND label = $2",
                &values![name, label],
            ),
        }
    }

    /// The log of the prompt `name`, or of all, the oldest first.
    pub fn events(&mut self, name: Option<&str>) -> Result<Vec<EventRow>> {
        let rows = self.of_prompt("SELECT name, detail FROM cuecard_events", name, "position")?;
        Ok(rows.into_iter().map(|(name, detail)| EventRow { name, detail }).collect())
    }

    /// The JSON of those entries of the log of `name` that may hold `text`, the oldest first.
    pub fn events_holding(&mut self, name: &str, text: &str) -> Result<Vec<String>> {
        let sql = "SELECT detail FROM cuecard_events WHERE name = $1 AND detail LIKE $2 ORDER BY position";
        Ok(self
            .rows(sql, &values![name, format!("%{text}%")])?
            .into_iter()
            .map(|(detail,)| detail)
            .collect())
    }

    /// Up to `most` entries of that log from `before` a position back, each as its own and its JSON.
    pub fn events_before(
        &mut self,
        name: Option<&str>,
        before: i64,
        most: u32,
    ) -> Result<Vec<(i64, String)>> {
        let condition = if name.is_some() { "AND name = $3" } else { "" };
        let sql = format!(
            "SELECT position, detail FROM cuecard_events WHERE position < $1 {condition} ORDER BY position DESC LIMIT $2"
        );
        self.rows(
            &sql,
            &Vec::from_iter(values![before, most].into_iter().chain(name.map(Into::into))),
        )
    }

    /// Adds to the log. It needs the lock on the registry.
    pub fn add_event(&mut self, EventRow { name, detail }: &EventRow) -> Result<()> {
        let last: Vec<(i64,)> =
            self.rows("SELECT coalesce(max(position), 0) FROM cuecard_events", &[])?;
        self.put(&EVENTS, &[values![last[0].0 + 1, name, detail]], false)
    }
}
