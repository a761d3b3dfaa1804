//! Reads the registry.

use std::collections::BTreeMap;

use cuecard_core::{Diagnostic, listed, nearest};
use cuecard_store::{Transaction, VersionRow};
use serde::{Deserialize as _, Serialize};
use serde_json::Value;

use super::{Event, Name, PromptFiles, Reference, Version, VersionStatus};
use crate::{Engine, Result, store};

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

impl Engine {
    /// Every published prompt, by name.
    pub fn prompts(&self) -> Result<Vec<Listed>> {
        self.store.list(|view| {
            let brief = |(name, versions, newest): (String, u64, String)| {
                (name.clone(), Listed { name, versions, newest, labels: BTreeMap::new() })
            };
            let mut prompts: BTreeMap<_, _> = view.prompts()?.into_iter().map(brief).collect();
            for row in view.labels(None)? {
                prompts
                    .entry(row.name)
                    .and_modify(|prompt| drop(prompt.labels.insert(row.label, row.version)));
            }
            Ok(prompts.into_values().collect())
        })
    }

    /// The versions of the prompt `name`, the newest first.
    pub fn versions(&self, name: &str) -> Result<Vec<Version>> {
        let view = &mut self.store.read()?;
        let rows = view.versions(Some(Name::Prompt.check(name)?))?;
        if rows.is_empty() {
            Err(unknown_prompt(view, name)?)?;
        }
        with_labels(view, name, rows.into_iter().rev())
    }

    /// The version that `reference` names, archived or not.
    pub fn show(&self, reference: &str) -> Result<Shown> {
        let (reference, view) = (Reference::parse(reference)?, &mut self.store.read()?);
        let version = find(view, &reference)?;
        Ok(Shown { files: files(view, &version)?, version })
    }

    /// The log of the prompt `name`, or of all, the newest first.
    pub fn log(&self, name: Option<&str>) -> Result<Vec<Event>> {
        let mut log = self
            .store
            .list(|view| events(view, name.map(|name| Name::Prompt.check(name)).transpose()?))?;
        if let Some(name) = name.filter(|_| log.is_empty()) {
            Err(unknown_prompt(&mut self.store.read()?, name)?)?;
        }
        log.reverse();
        Ok(log)
    }
}

pub(crate) fn events(view: &mut Transaction, name: Option<&str>) -> Result<Vec<Event>> {
    view.events(name)?.iter().map(|row| Ok(store::decode(&row.detail)?)).collect()
}

pub(super) fn files(view: &mut Transaction, version: &Version) -> Result<PromptFiles> {
    Ok(store::decode(&view.files(&version.name, &version.version)?.unwrap_or_default())?)
}

fn with_labels(
    view: &mut Transaction,
    name: &str,
    rows: impl Iterator<Item = VersionRow>,
) -> Result<Vec<Version>> {
    let labels = view.labels(Some(name))?;
    let version = |VersionRow { name, version, checksum, status, detail }| {
        let own = labels.iter().filter(|row| row.version == version);
        Ok(Version {
            labels: own.map(|row| row.label.clone()).collect(),
            status: VersionStatus::deserialize(Value::from(status)).map_err(store::damaged)?,
            provenance: store::decode(&detail)?,
            name,
            version,
            checksum,
        })
    };
    rows.map(version).collect()
}

/// One version, by that or by a label.
pub(super) fn version(
    view: &mut Transaction,
    name: &str,
    selector: &str,
) -> Result<Option<Version>> {
    let row = view.version(name, selector)?;
    Ok(with_labels(view, name, row.into_iter())?.pop())
}

/// The first version of `reference` that is served, or else the first that is archived.
pub(super) fn find(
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
    let labels = Vec::from_iter(view.labels(Some(name))?.into_iter().map(|row| row.label));
    let hint = match labels.is_empty() {
        true => format!(
            "it has no label yet, and the versions {}; try `cuecard promote {name}@{newest}`",
            listed(&versions)
        ),
        false => {
            format!("it has the labels {}, and the versions {}", listed(&labels), listed(&versions))
        }
    };
    let message = format!("`{name}` has no version or label `{}`", selectors.join("` or `"));
    Err(Diagnostic::error("unknown-version", message).hint(hint).into())
}

pub(crate) fn find_served(view: &mut Transaction, reference: &Reference<'_>) -> Result<Version> {
    let found = find(view, reference)?;
    if found.status != VersionStatus::Archived {
        return Ok(found);
    }
    let pinned = format!("{}@{}", found.name, found.version);
    Err(Diagnostic::error("version-archived", format!("{pinned} is archived, and is not served"))
        .hint(format!("`cuecard deprecate {pinned}` brings it back"))
        .into())
}

fn unknown_prompt(view: &mut Transaction, name: &str) -> Result<Diagnostic> {
    let known = view.prompts()?;
    let hint = match nearest(name, known.iter().map(|(name, ..)| name.as_str())) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "`cuecard list` shows those that are; a prompt file's path ends in .yaml or .yml"
            .to_owned(),
    };
    Ok(Diagnostic::error("unknown-prompt", format!("no prompt `{name}` is published")).hint(hint))
}
