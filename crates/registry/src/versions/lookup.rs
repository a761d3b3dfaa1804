//! Reads versions, labels and audit events within a transaction.

use cuecard_core::{Code, Diagnostic, format_list, nearest};
use cuecard_runtime::Result;
use cuecard_store::{LabelRow, Transaction, VersionRow};
use serde::Deserialize as _;
use serde_json::Value;

use crate::model::{Event, PromptFiles, Reference, Version, VersionStatus};
use crate::store::{self, Paging};

pub(crate) fn read_events(tx: &mut Transaction, name: Option<&str>) -> Result<Vec<Event>> {
    tx.events(name)?.iter().map(|row| Ok(store::decode(&row.detail)?)).collect()
}

pub(super) fn read_files(tx: &mut Transaction, version: &Version) -> Result<PromptFiles> {
    Ok(store::decode(&tx.files(&version.name, &version.version)?.unwrap_or_default())?)
}

pub(super) fn read_labels(tx: &mut Transaction, name: &str) -> Result<Vec<LabelRow>> {
    let mut labels = tx.labels(&[name])?;
    labels.sort_by(|a, b| a.label.cmp(&b.label));
    Ok(labels)
}

/// Decodes the version in `row`, and attaches the `labels` that point at it.
pub(super) fn decode_version(row: VersionRow, labels: &[LabelRow]) -> Result<Version, Diagnostic> {
    let VersionRow { name, version, checksum, status, detail } = row;
    let matching = labels.iter().filter(|row| row.version == version);
    Ok(Version {
        labels: matching.map(|row| row.label.clone()).collect(),
        status: VersionStatus::deserialize(Value::from(status)).map_err(store::damaged)?,
        provenance: store::decode_named(format_args!("{name}@{version}"), &detail)?,
        name,
        version,
        checksum,
    })
}

/// Reads the version that `selector`, a version or a label, names.
pub(crate) fn read_version(
    tx: &mut Transaction,
    name: &str,
    selector: &str,
) -> Result<Option<Version>> {
    let Some(row) = tx.version(name, selector)? else { return Ok(None) };
    Ok(Some(decode_version(row, &read_labels(tx, name)?)?))
}

/// Returns the first version that `reference` selects and that is not archived, or else the first archived one.
pub(crate) fn find_version(
    tx: &mut Transaction,
    Reference { name, selectors }: &Reference<'_>,
) -> Result<Version> {
    let mut archived = None;
    for selector in selectors {
        match read_version(tx, name, selector)? {
            Some(stored) if stored.status != VersionStatus::Archived => return Ok(stored),
            stored => archived = archived.or(stored),
        }
    }
    if let Some(archived) = archived {
        return Ok(archived);
    }
    let versions: Vec<_> =
        tx.versions(Some(name))?.into_iter().rev().map(|row| row.version).collect();
    let Some(newest) = versions.first() else { return Err(unknown_prompt(tx, name)?.into()) };
    let labels: Vec<_> = read_labels(tx, name)?.into_iter().map(|row| row.label).collect();
    let message = format!("`{name}` has no version or label `{}`", selectors.join("` or `"));
    let error = Diagnostic::error(Code::UnknownVersion, message);
    let versions = format_list(&versions);
    if labels.is_empty() {
        let hint = format!(
            "it has no label yet, and the versions {versions}; try `cuecard promote {name}@{newest}`"
        );
        return Err(error.cli_hint(hint).into());
    }
    Err(error
        .hint(format!("it has the labels {}, and the versions {versions}", format_list(&labels)))
        .into())
}

/// Finds a version as [`find_version`] does, but fails if it is archived.
pub(crate) fn find_servable_version(
    tx: &mut Transaction,
    reference: &Reference<'_>,
) -> Result<Version> {
    let stored = find_version(tx, reference)?;
    if stored.status != VersionStatus::Archived {
        return Ok(stored);
    }
    let pinned = format!("{}@{}", stored.name, stored.version);
    Err(Diagnostic::error(
        Code::VersionArchived,
        format!("{pinned} is archived, and is not served"),
    )
    .cli_hint(format!("run `cuecard deprecate {pinned}` to serve it again"))
    .into())
}

pub(super) fn unknown_prompt(tx: &mut Transaction, name: &str) -> Result<Diagnostic> {
    let known = tx.newest_versions("", "", Paging::ALL.limit)?;
    let error = Diagnostic::error(Code::UnknownPrompt, format!("no prompt `{name}` is published"));
    Ok(match nearest(name, known.iter().map(|(_, row)| row.name.as_str())) {
        Some(meant) => error.hint(format!("did you mean `{meant}`?")),
        None => error.cli_hint(
"`cuecard list` shows the published prompts; a prompt file's path ends in .yaml or .yml",
        ),
    })
}
