//! Reads the registry.

use std::collections::BTreeMap;

use cuecard_core::{Code, Diagnostic, format_list, nearest};
use cuecard_runtime::{Name, Result};
use cuecard_store::{LabelRow, Transaction, VersionRow};
use serde::{Deserialize as _, Serialize};
use serde_json::Value;

use super::{Event, PromptFiles, Provenance, Reference, Version, VersionStatus};
use crate::handle::Registry;
use crate::store;
use crate::store::{Page, Paging};

/// A published prompt in brief.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Listed {
    /// Its name.
    pub name: String,
    /// How many versions it has.
    pub versions: u64,
    /// The one that was published last.
    pub newest: String,
    /// When that was.
    pub published_at: jiff::Timestamp,
    /// What that says the prompt is for.
    pub description: Option<String>,
    /// Its tags.
    pub tags: Vec<String>,
    /// The version that each label points at.
    pub labels: BTreeMap<String, String>,
}

/// A version with its text.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Shown {
    /// The version.
    #[serde(flatten)]
    pub version: Version,
    /// Its files, as they were published.
    #[serde(flatten)]
    pub files: PromptFiles,
}

impl Registry {
    /// Every published prompt, by name.
    pub fn prompts(&self) -> Result<Vec<Listed>> {
        Ok(self.find_prompts("", Paging::ALL)?.items)
    }

    /// A page of those whose name, description or tags hold `words`, in any letter case.
    pub fn find_prompts(&self, words: &str, paging: Paging<'_>) -> Result<Page<Listed>> {
        // PostgreSQL has no place for that character.
        let [words, mut after] =
            [words.trim(), paging.after.unwrap_or_default()].map(|text| text.replace('\0', ""));
        let wanted = words.to_lowercase();
        let is_match = |one: &Listed| {
            let mut texts = one.description.iter().chain(&one.tags).chain([&one.name]);
            texts.any(|text| text.to_lowercase().contains(&wanted))
        };
        self.store.list(|view| {
            let mut found = Vec::new();
            let most = paging.fetched();
            // The store also gives those that have the words elsewhere.
            while found.len() < most as usize {
                let rows = view.newest_versions(
                    &words,
                    &after,
                    if words.is_empty() { most } else { most.max(2000) },
                )?;
                let Some((_, last)) = rows.last() else { break };
                after.clone_from(&last.name);
                for row in rows {
                    let prompt = brief(row);
                    if is_match(&prompt) {
                        found.push((prompt.name.clone(), prompt));
                    }
                }
            }
            let mut page = paging.page(found);
            let mut prompts =
                BTreeMap::from_iter(page.items.iter_mut().map(|one| (&*one.name, &mut one.labels)));
            for row in view.labels(&Vec::from_iter(prompts.keys().copied()))? {
                prompts.get_mut(&*row.name).map(|labels| labels.insert(row.label, row.version));
            }
            Ok(page)
        })
    }

    /// The versions of the prompt `name`, the newest first.
    pub fn versions(&self, name: &str) -> Result<Vec<Version>> {
        Ok(self.versions_page(name, Paging::ALL)?.items)
    }

    /// A page of those.
    pub fn versions_page(&self, name: &str, paging: Paging<'_>) -> Result<Page<Version>> {
        let (view, before) = (&mut self.store.read()?, paging.position()?);
        let rows = view.versions_before(
            Name::Prompt.check(name)?,
            before.unwrap_or(i64::MAX),
            paging.fetched(),
        )?;
        if rows.is_empty() && before.is_none() {
            Err(unknown_prompt(view, name)?)?;
        }
        let labels = labels(view, name)?;
        Ok(paging.page(rows).decode(|row| with_labels(row, &labels)))
    }

    /// The version that each label of the prompt `name` points at.
    pub fn labels(&self, name: &str) -> Result<BTreeMap<String, String>> {
        let rows = self.store.list(|view| labels(view, Name::Prompt.check(name)?))?;
        Ok(rows.into_iter().map(|row| (row.label, row.version)).collect())
    }

    /// The version that `reference` names, archived or not.
    pub fn show(&self, reference: &str) -> Result<Shown> {
        let (reference, view) = (Reference::parse(reference)?, &mut self.store.read()?);
        let version = find(view, &reference)?;
        Ok(Shown { files: files(view, &version)?, version })
    }

    /// The log of the prompt `name`, or of all, the newest first.
    pub fn log(&self, name: Option<&str>) -> Result<Vec<Event>> {
        Ok(self.log_page(name, Paging::ALL)?.items)
    }

    /// A page of that.
    pub fn log_page(&self, name: Option<&str>, paging: Paging<'_>) -> Result<Page<Event>> {
        let (name, before) =
            (name.map(|name| Name::Prompt.check(name)).transpose()?, paging.position()?);
        let rows = self.store.list(|view| {
            Ok(view.events_before(name, before.unwrap_or(i64::MAX), paging.fetched())?)
        })?;
        if let Some(name) = name.filter(|_| rows.is_empty() && before.is_none()) {
            Err(unknown_prompt(&mut self.store.read()?, name)?)?;
        }
        Ok(paging.page(rows).decode(|detail| store::decode_named("an entry of the log", &detail)))
    }
}

/// The prompt whose newest version this is, without its labels. If that version's record is damaged, the
/// prompt is still listed, since its other versions may be in use.
fn brief((position, VersionRow { name, version, detail, .. }): (i64, VersionRow)) -> Listed {
    let provenance = store::decode::<Provenance>(&detail).ok();
    let published_at = provenance.as_ref().map(|known| known.published_at).unwrap_or_default();
    let metadata = provenance.map(|known| known.metadata).unwrap_or_default();
    Listed {
        name,
        versions: position as u64 + 1,
        newest: version,
        published_at,
        description: metadata.description,
        tags: metadata.tags,
        labels: BTreeMap::new(),
    }
}

pub(crate) fn events(view: &mut Transaction, name: Option<&str>) -> Result<Vec<Event>> {
    view.events(name)?.iter().map(|row| Ok(store::decode(&row.detail)?)).collect()
}

pub(super) fn files(view: &mut Transaction, version: &Version) -> Result<PromptFiles> {
    Ok(store::decode(&view.files(&version.name, &version.version)?.unwrap_or_default())?)
}

fn labels(view: &mut Transaction, name: &str) -> Result<Vec<LabelRow>> {
    let mut labels = view.labels(&[name])?;
    labels.sort_by(|a, b| a.label.cmp(&b.label));
    Ok(labels)
}

/// The version in `row`, with those of its prompt's `labels` that point at it.
fn with_labels(row: VersionRow, labels: &[LabelRow]) -> Result<Version, Diagnostic> {
    let VersionRow { name, version, checksum, status, detail } = row;
    let own = labels.iter().filter(|row| row.version == version);
    Ok(Version {
        labels: own.map(|row| row.label.clone()).collect(),
        status: VersionStatus::deserialize(Value::from(status)).map_err(store::damaged)?,
        provenance: store::decode_named(format_args!("{name}@{version}"), &detail)?,
        name,
        version,
        checksum,
    })
}

/// One version, by that or by a label.
pub(super) fn version(
    view: &mut Transaction,
    name: &str,
    selector: &str,
) -> Result<Option<Version>> {
    let Some(row) = view.version(name, selector)? else { return Ok(None) };
    Ok(Some(with_labels(row, &labels(view, name)?)?))
}

/// The first version of `reference` that is served, or else the first that is archived.
pub fn find(
    view: &mut Transaction,
    Reference { name, selectors }: &Reference<'_>,
) -> Result<Version> {
    let mut archived = None;
    for selector in selectors {
        match version(view, name, selector)? {
            Some(found) if found.status != VersionStatus::Archived => return Ok(found),
            found => archived = archived.or(found),
        }
    }
    if let Some(archived) = archived {
        return Ok(archived);
    }
    let versions =
        Vec::from_iter(view.versions(Some(name))?.into_iter().rev().map(|row| row.version));
    let Some(newest) = versions.first() else { return Err(unknown_prompt(view, name)?.into()) };
    let labels = Vec::from_iter(labels(view, name)?.into_iter().map(|row| row.label));
    let message = format!("`{name}` has no version or label `{}`", selectors.join("` or `"));
    let error = Diagnostic::error(Code::UnknownVersion, message);
    let versions = format_list(&versions);
    if labels.is_empty() {
        return Err(error.cli_hint(format!("it has no label yet, and the versions {versions}; try `cuecard promote {name}@{newest}`")).into());
    }
    Err(error
        .hint(format!("it has the labels {}, and the versions {versions}", format_list(&labels)))
        .into())
}

pub(crate) fn find_served(view: &mut Transaction, reference: &Reference<'_>) -> Result<Version> {
    let found = find(view, reference)?;
    if found.status != VersionStatus::Archived {
        return Ok(found);
    }
    let pinned = format!("{}@{}", found.name, found.version);
    Err(Diagnostic::error(
        Code::VersionArchived,
        format!("{pinned} is archived, and is not served"),
    )
    .cli_hint(format!("`cuecard deprecate {pinned}` brings it back"))
    .into())
}

fn unknown_prompt(view: &mut Transaction, name: &str) -> Result<Diagnostic> {
    let known = view.newest_versions("", "", Paging::ALL.limit)?;
    let error = Diagnostic::error(Code::UnknownPrompt, format!("no prompt `{name}` is published"));
    Ok(match nearest(name, known.iter().map(|(_, row)| row.name.as_str())) {
        Some(meant) => error.hint(format!("did you mean `{meant}`?")),
        None => error.cli_hint(
            "`cuecard list` shows those that are; a prompt file's path ends in .yaml or .yml",
        ),
    })
}
