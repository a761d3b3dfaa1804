//! Lists published prompts, their versions and the audit log.

use std::collections::BTreeMap;

use cuecard_runtime::{Name, Result};
use cuecard_store::VersionRow;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::lookup::{decode_version, find_version, read_files, read_labels, unknown_prompt};
use crate::model::{Event, PromptFiles, Provenance, Reference, Version};
use crate::state::Registry;
use crate::store::{self, Page, Paging};

/// The summary of a published prompt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct PromptSummary {
    /// The prompt's name.
    pub name: String,
    /// The number of versions.
    pub versions: u64,
    /// The most recently published version.
    pub newest: String,
    /// When the newest version was published.
    #[schemars(with = "String")]
    pub published_at: jiff::Timestamp,
    /// The newest version's description.
    pub description: Option<String>,
    /// The newest version's tags.
    pub tags: Vec<String>,
    /// The version that each label points at.
    pub labels: BTreeMap<String, String>,
}

/// A version with its source files.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct VersionWithFiles {
    /// The version.
    #[serde(flatten)]
    pub version: Version,
    /// The source files, as they were published.
    #[serde(flatten)]
    pub files: PromptFiles,
}

impl Registry {
    /// Lists all published prompts, ordered by name.
    pub fn prompts(&self) -> Result<Vec<PromptSummary>> {
        Ok(self.find_prompts("", Paging::ALL)?.items)
    }

    /// Returns one page of the prompts whose name, description or tags contain `words`, ignoring case.
    pub fn find_prompts(&self, words: &str, paging: Paging<'_>) -> Result<Page<PromptSummary>> {
        // PostgreSQL does not accept NUL characters.
        let [words, mut after] =
            [words.trim(), paging.after.unwrap_or_default()].map(|text| text.replace('\0', ""));
        let wanted = words.to_lowercase();
        let is_match = |prompt: &PromptSummary| {
            let mut texts = prompt.description.iter().chain(&prompt.tags).chain([&prompt.name]);
            texts.any(|text| text.to_lowercase().contains(&wanted))
        };
        self.store.read_or_default(|tx| {
            let mut matches = Vec::new();
            let limit = paging.fetch_limit();
            // The store also returns prompts that match in other fields, so keep fetching until the page is full.
            let batch_size = if words.is_empty() { limit } else { limit.max(2000) };
            while matches.len() < limit as usize {
                let rows = tx.newest_versions(&words, &after, batch_size)?;
                let Some((_, last)) = rows.last() else { break };
                after.clone_from(&last.name);
                for row in rows {
                    let prompt = summarize(row);
                    if is_match(&prompt) {
                        matches.push((prompt.name.clone(), prompt));
                    }
                }
            }
            let mut page = paging.page(matches);
            let mut labels_by_name: BTreeMap<_, _> =
                page.items.iter_mut().map(|prompt| (&*prompt.name, &mut prompt.labels)).collect();
            let names: Vec<_> = labels_by_name.keys().copied().collect();
            for row in tx.labels(&names)? {
                if let Some(labels) = labels_by_name.get_mut(&*row.name) {
                    labels.insert(row.label, row.version);
                }
            }
            Ok(page)
        })
    }

    /// Lists the versions of the prompt `name`, newest first.
    pub fn versions(&self, name: &str) -> Result<Vec<Version>> {
        Ok(self.versions_page(name, Paging::ALL)?.items)
    }

    /// Returns one page of [`Self::versions`].
    pub fn versions_page(&self, name: &str, paging: Paging<'_>) -> Result<Page<Version>> {
        let tx = &mut self.store.read()?;
        let before = paging.position()?;
        let rows = tx.versions_before(
            Name::Prompt.check(name)?,
            before.unwrap_or(i64::MAX),
            paging.fetch_limit(),
        )?;
        if rows.is_empty() && before.is_none() {
            return Err(unknown_prompt(tx, name)?.into());
        }
        let labels = read_labels(tx, name)?;
        Ok(paging.page(rows).decode(|row| decode_version(row, &labels)))
    }

    /// Returns the version that each label of the prompt `name` points at.
    pub fn labels(&self, name: &str) -> Result<BTreeMap<String, String>> {
        let rows = self.store.read_or_default(|tx| read_labels(tx, Name::Prompt.check(name)?))?;
        Ok(rows.into_iter().map(|row| (row.label, row.version)).collect())
    }

    /// Returns the version that `reference` names, even if it is archived.
    pub fn show(&self, reference: &str) -> Result<VersionWithFiles> {
        let reference = Reference::parse(reference)?;
        let tx = &mut self.store.read()?;
        let version = find_version(tx, &reference)?;
        Ok(VersionWithFiles { files: read_files(tx, &version)?, version })
    }

    /// Returns the audit log of the prompt `name`, or of all prompts, newest first.
    pub fn log(&self, name: Option<&str>) -> Result<Vec<Event>> {
        Ok(self.log_page(name, Paging::ALL)?.items)
    }

    /// Returns one page of [`Self::log`].
    pub fn log_page(&self, name: Option<&str>, paging: Paging<'_>) -> Result<Page<Event>> {
        let name = name.map(|name| Name::Prompt.check(name)).transpose()?;
        let before = paging.position()?;
        let rows = self.store.read_or_default(|tx| {
            Ok(tx.events_before(name, before.unwrap_or(i64::MAX), paging.fetch_limit())?)
        })?;
        if let Some(name) = name
            && rows.is_empty()
            && before.is_none()
        {
            return Err(unknown_prompt(&mut self.store.read()?, name)?.into());
        }
        Ok(paging.page(rows).decode(|detail| store::decode_named("an entry of the log", &detail)))
    }
}

/// Summarizes a prompt from its newest version, without labels. If that version's record is damaged, the
/// prompt is still listed, since its other versions may be in use.
fn summarize(
    (position, VersionRow { name, version, detail, .. }): (i64, VersionRow),
) -> PromptSummary {
    let provenance = store::decode::<Provenance>(&detail).ok();
    let published_at = provenance.as_ref().map(|known| known.published_at).unwrap_or_default();
    let metadata = provenance.map(|known| known.metadata).unwrap_or_default();
    PromptSummary {
        name,
        versions: position as u64 + 1,
        newest: version,
        published_at,
        description: metadata.description,
        tags: metadata.tags,
        labels: BTreeMap::new(),
    }
}
