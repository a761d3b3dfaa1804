//! Queries for prompt versions, labels and the audit log.

use serde::de::DeserializeOwned;

use crate::schema::{EVENTS, LABELS, VERSIONS};
use crate::transaction::{OnConflict, values};
use crate::{Result, Transaction};

/// A published version of a prompt, without its files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct VersionRow {
    /// The prompt's name.
    pub name: String,
    /// The version identifier.
    pub version: String,
    /// The checksum of the version's content.
    pub checksum: String,
    /// The status, which is the only field that can change after publishing.
    pub status: String,
    /// The remaining fields, as JSON.
    pub detail: String,
}

/// A label, such as `production`, that points to a version of a prompt.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LabelRow {
    /// The prompt's name.
    pub name: String,
    /// The label's name.
    pub label: String,
    /// The version that the label points to.
    pub version: String,
}

/// An entry in the audit log.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct EventRow {
    /// The name of the prompt that the entry is about.
    pub name: String,
    /// The remaining fields, as JSON.
    pub detail: String,
}

type VersionColumns = (String, String, String, String, String);

fn version_row((name, version, checksum, status, detail): VersionColumns) -> VersionRow {
    VersionRow { name, version, checksum, status, detail }
}

type PositionedVersionColumns = (i64, String, String, String, String, String);

fn positioned_version_row(columns: PositionedVersionColumns) -> (i64, VersionRow) {
    let (position, name, version, checksum, status, detail) = columns;
    (position, VersionRow { name, version, checksum, status, detail })
}

const VERSION_COLUMNS: &str = "name, version, checksum, status, detail";

impl Transaction {
    /// Returns the versions of the prompt `name`, or of all prompts, in publication order.
    pub fn versions(&mut self, name: Option<&str>) -> Result<Vec<VersionRow>> {
        let rows = self.query_by_prompt(
            &format!("SELECT {VERSION_COLUMNS} FROM cuecard_versions"),
            name,
            "position",
        )?;
        Ok(rows.into_iter().map(version_row).collect())
    }

    /// Returns up to `limit` versions of the prompt `name` whose position is less than `before`,
    /// newest first. Each is paired with its position.
    pub fn versions_before(
        &mut self,
        name: &str,
        before: i64,
        limit: u32,
    ) -> Result<Vec<(i64, VersionRow)>> {
        let sql = format!(
            "SELECT position, {VERSION_COLUMNS} FROM cuecard_versions WHERE name = $1 AND position < $2 ORDER BY position DESC LIMIT $3"
        );
        Ok(self
            .query(&sql, &values![name, before, limit])?
            .into_iter()
            .map(positioned_version_row)
            .collect())
    }

    /// Returns the newest version, with its zero-based position, of up to `limit` prompts whose
    /// names sort after `after`. The name or the detail must contain `search`, ignoring ASCII case.
    pub fn newest_versions(
        &mut self,
        search: &str,
        after: &str,
        limit: u32,
    ) -> Result<Vec<(i64, VersionRow)>> {
        let sql = format!(
            "SELECT position, {VERSION_COLUMNS} FROM cuecard_versions AS candidate WHERE name > $1 \
             AND NOT EXISTS (SELECT 1 FROM cuecard_versions WHERE name = candidate.name AND position = candidate.position + 1) \
             AND lower(name || ' ' || detail) LIKE lower($2) ESCAPE '!' ORDER BY name LIMIT $3"
        );
        let pattern =
            format!("%{}%", search.replace('!', "!!").replace('%', "!%").replace('_', "!_"));
        Ok(self
            .query(&sql, &values![after, pattern, limit])?
            .into_iter()
            .map(positioned_version_row)
            .collect())
    }

    /// Runs `select` for the prompt `name`, or for all prompts, sorted by the column `order`.
    fn query_by_prompt<T: DeserializeOwned>(
        &mut self,
        select: &str,
        name: Option<&str>,
        order: &str,
    ) -> Result<Vec<T>> {
        let condition = if name.is_some() { "WHERE name = $1" } else { "" };
        let sql = format!("{select} {condition} ORDER BY {order}");
        self.query(&sql, name.map(Into::into).as_slice())
    }

    /// Returns the version that `selector` names, which is either a label or a version identifier.
    pub fn version(&mut self, name: &str, selector: &str) -> Result<Option<VersionRow>> {
        let label = "SELECT version FROM cuecard_labels WHERE name = $1 AND label = $2";
        let sql = format!(
            "SELECT {VERSION_COLUMNS} FROM cuecard_versions WHERE name = $1 AND version = coalesce(({label}), $2)"
        );
        Ok(self.query(&sql, &values![name, selector])?.pop().map(version_row))
    }

    /// Returns the files of a version, as JSON.
    pub fn files(&mut self, name: &str, version: &str) -> Result<Option<String>> {
        let sql = "SELECT files FROM cuecard_versions WHERE name = $1 AND version = $2";
        Ok(self.query(sql, &values![name, version])?.pop().map(|(files,)| files))
    }

    /// Inserts a version, positioned after the existing versions of the same prompt.
    pub fn add_version(&mut self, row: &VersionRow, files: &str) -> Result<()> {
        let VersionRow { name, version, checksum, status, detail } = row;
        let (position,): (i64,) =
            self.query("SELECT count(*) FROM cuecard_versions WHERE name = $1", &values![name])?[0];
        self.insert(
            &VERSIONS,
            &[values![name, version, position, checksum, status, detail, files]],
            OnConflict::Fail,
        )
    }

    /// Sets a version's status.
    pub fn set_status(&mut self, name: &str, version: &str, status: &str) -> Result<()> {
        self.execute(
            "UPDATE cuecard_versions SET status = $3 WHERE name = $1 AND version = $2",
            &values![name, version, status],
        )
    }

    /// Returns the labels of the prompts with these `names`, in no particular order.
    pub fn labels(&mut self, names: &[&str]) -> Result<Vec<LabelRow>> {
        let rows = self.query_in(
            "SELECT name, label, version FROM cuecard_labels WHERE name",
            &[],
            names,
        )?;
        Ok(rows
            .into_iter()
            .map(|(name, label, version)| LabelRow { name, label, version })
            .collect())
    }

    /// Points a label at `version`, or removes the label if `version` is `None`.
    pub fn set_label(&mut self, name: &str, label: &str, version: Option<&str>) -> Result<()> {
        match version {
            Some(version) => {
                self.insert(&LABELS, &[values![name, label, version]], OnConflict::Replace)
            }
            None => self.execute(
                "DELETE FROM cuecard_labels WHERE name = $1 AND label = $2",
                &values![name, label],
            ),
        }
    }

    /// Returns the audit log of the prompt `name`, or of all prompts, oldest first.
    pub fn events(&mut self, name: Option<&str>) -> Result<Vec<EventRow>> {
        let rows =
            self.query_by_prompt("SELECT name, detail FROM cuecard_events", name, "position")?;
        Ok(rows.into_iter().map(|(name, detail)| EventRow { name, detail }).collect())
    }

    /// Returns the JSON of the audit log entries for `name` that contain `text`, oldest first. The
    /// search uses `LIKE`, so it can also return entries that do not contain `text` exactly.
    pub fn events_containing(&mut self, name: &str, text: &str) -> Result<Vec<String>> {
        let sql = "SELECT detail FROM cuecard_events WHERE name = $1 AND detail LIKE $2 ORDER BY position";
        Ok(self
            .query(sql, &values![name, format!("%{text}%")])?
            .into_iter()
            .map(|(detail,)| detail)
            .collect())
    }

    /// Returns the position and JSON of up to `limit` audit log entries whose position is less than
    /// `before`, newest first. If `name` is given, only that prompt's entries are returned.
    pub fn events_before(
        &mut self,
        name: Option<&str>,
        before: i64,
        limit: u32,
    ) -> Result<Vec<(i64, String)>> {
        let condition = if name.is_some() { "AND name = $3" } else { "" };
        let sql = format!(
            "SELECT position, detail FROM cuecard_events WHERE position < $1 {condition} ORDER BY position DESC LIMIT $2"
        );
        let arguments: Vec<_> =
            values![before, limit].into_iter().chain(name.map(Into::into)).collect();
        self.query(&sql, &arguments)
    }

    /// Appends an entry to the audit log. The transaction must hold the registry lock.
    pub fn add_event(&mut self, EventRow { name, detail }: &EventRow) -> Result<()> {
        let (last_position,): (i64,) =
            self.query("SELECT coalesce(max(position), 0) FROM cuecard_events", &[])?[0];
        self.insert(&EVENTS, &[values![last_position + 1, name, detail]], OnConflict::Fail)
    }
}
