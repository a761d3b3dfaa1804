//! Publishes prompts as immutable versions.

use std::path::Path;

use cuecard_compiler::Prompt;
use cuecard_core::{Code, Diagnostic, Error};
use cuecard_eval::SuiteFingerprint;
use cuecard_runtime::{Name, Options, Result, Settings, disk};
use cuecard_store::{Lock, Transaction, VersionRow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Fingerprinted, LabelChange, labels};
use crate::model::{
    AuditInfo, Event, EventAction, GitCommit, PromptFiles, Provenance, ResolvedAuditInfo,
    VersionStatus,
};
use crate::state::Registry;
use crate::store;

/// The result of publishing one prompt.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Published {
    /// The prompt's name.
    pub name: String,
    /// The published version.
    pub version: String,
    /// The version's checksum.
    pub checksum: String,
    /// False if the version already existed with the same checksum.
    pub created: bool,
    /// The requested label moves.
    pub labels: Vec<LabelChange>,
    /// The warnings from checking the prompt.
    pub warnings: Vec<Diagnostic>,
}

/// A prompt that has passed its checks and is ready to be stored.
pub(super) struct PreparedVersion {
    prompt: Prompt,
    files: PromptFiles,
    commit: Option<GitCommit>,
    suite_fingerprint: Option<SuiteFingerprint>,
    warnings: Vec<Diagnostic>,
}

impl Registry {
    /// Publishes the prompt file at `path`, or every prompt under that directory, and points `labels` at
    /// each. If any prompt is rejected, nothing is published.
    pub fn publish(
        &self,
        path: impl AsRef<Path>,
        labels: &[&str],
        audit: &AuditInfo,
    ) -> Result<Vec<Published>> {
        let path = path.as_ref();
        self.runtime().settings().check_path_access(path)?;
        let paths = if path.is_dir() {
            let checked = self.check_path(path, &Options::default())?;
            checked.into_iter().map(|file| file.path).collect()
        } else {
            vec![path.to_owned()]
        };
        if let Some(nested_settings) =
            paths.iter().find_map(|file| Settings::find_nested(path, file))
        {
            let message = format!(
                "{} holds another project, with the settings {}",
                path.display(),
                nested_settings.display()
            );
            return Err(Diagnostic::error(Code::OtherProject, message)
                .hint("publish each project's prompts separately")
                .into());
        }
        let releases = Error::gather(paths.iter().map(|path| self.prepare_file(path)))?;
        let name = |index: usize| &releases[index].prompt.identity().name;
        let mut order: Vec<_> = (0..paths.len()).collect();
        order.sort_by_key(|&index| name(index));
        if let Some(&[first, second]) = order.windows(2).find(|pair| name(pair[0]) == name(pair[1]))
        {
            let message = format!(
                "{} and {} are both called `{}`",
                paths[first].display(),
                paths[second].display(),
                name(first)
            );
            return Err(Diagnostic::error(Code::DuplicateName, message)
                .hint("set `name` in each")
                .into());
        }
        self.publish_all(releases, labels, audit)
    }

    /// Publishes a prompt from in-memory `files`. Files that the prompt does not read are not stored.
    pub fn publish_files(
        &self,
        files: PromptFiles,
        labels: &[&str],
        audit: &AuditInfo,
    ) -> Result<Published> {
        let (prompt, files) = files.pruned()?;
        let release = self.prepare(prompt, files)?;
        Ok(self.publish_all(vec![release], labels, audit)?.swap_remove(0))
    }

    fn publish_all(
        &self,
        releases: Vec<PreparedVersion>,
        labels: &[&str],
        audit: &AuditInfo,
    ) -> Result<Vec<Published>> {
        Error::gather(labels.iter().map(|label| Name::Label.check(label)))?;
        let audit_info = audit.resolve();
        let published = self.store.write_or_create(Lock::Registry, |tx| {
            let publish = |release: PreparedVersion| {
                let mut published = release.add(tx, &audit_info)?;
                for label in labels {
                    let version = format!("{}@{}", published.name, published.version);
                    published.labels.push(labels::promote(tx, &version, label, None, &audit_info)?);
                }
                Ok(published)
            };
            releases.into_iter().map(publish).collect()
        });
        self.caches.invalidate();
        published
    }

    /// Loads and checks the prompt file at `path`, and notes its git commit and its suite's fingerprint.
    pub(super) fn prepare_file(&self, path: &Path) -> Result<PreparedVersion> {
        let (prompt, files) = self.read_files(path)?;
        let commit =
            GitCommit::current(disk::parent_dir(path), files.files.keys().map(String::as_str));
        let mut release = PreparedVersion { commit, ..self.prepare(prompt, files)? };
        match self.fingerprint_named_suite(&release.prompt, disk::parent_dir(path)) {
            Ok(fingerprint) => release.suite_fingerprint = fingerprint,
            Err(error) => {
                let cause = &error.first().message;
                let message = format!(
                    "its suite cannot be read, so the gate will know the suite only from its runs: {cause}"
                );
                release.warnings.push(Diagnostic::warning(Code::SuiteUnread, message));
            }
        }
        Ok(release)
    }

    /// Returns the fingerprint of the suite that `prompt` names, if that file exists relative to the prompt's
    /// directory or to the working directory.
    fn fingerprint_named_suite(
        &self,
        prompt: &Prompt,
        dir: &Path,
    ) -> Result<Option<SuiteFingerprint>> {
        let Some(named) = &prompt.metadata().suite else { return Ok(None) };
        let candidates = [dir.join(named), named.into()];
        let Some(path) = candidates.iter().find(|path| path.is_file()) else { return Ok(None) };
        (self.read_suite)(self, path, prompt).map(Some)
    }

    fn prepare(&self, prompt: Prompt, files: PromptFiles) -> Result<PreparedVersion> {
        let identity = prompt.identity();
        let mut diagnostics = self.runtime().check(&prompt, &Options::default());
        if let Err(error) = Name::Prompt.check_new(&identity.name) {
            diagnostics.push(error);
        }
        if let Some(version) = &identity.version
            && let Err(error) = Name::Version.check(version)
        {
            diagnostics.push(error);
        }
        Ok(PreparedVersion {
            warnings: Error::check(diagnostics)?,
            prompt,
            files,
            commit: None,
            suite_fingerprint: None,
        })
    }
}

impl PreparedVersion {
    /// Stores the version, unless it already exists. The caller must hold the registry lock.
    pub(super) fn add(
        self,
        tx: &mut Transaction,
        audit_info: &ResolvedAuditInfo,
    ) -> Result<Published> {
        let Self { prompt, files, commit, suite_fingerprint, warnings } = self;
        let name = prompt.identity().name.to_string();
        let checksum = prompt.identity().checksum.to_string();
        let earlier = tx.versions(Some(&name))?;
        // The suite is not part of the checksum, but adding a release gate must still count as a change.
        let has_same_suite = |row: &VersionRow| {
            store::decode::<Provenance>(&row.detail)
                .is_ok_and(|stored| stored.metadata.suite == prompt.metadata().suite)
        };
        let is_same = |row: &VersionRow| row.checksum == checksum && has_same_suite(row);
        let existing = match &prompt.identity().version {
            Some(version) => earlier.iter().find(|row| row.version == **version),
            None => earlier.iter().rfind(|row| is_same(row)),
        };
        if let Some(row) = existing
            && !is_same(row)
        {
            let message = if row.checksum == checksum {
                format!("{name}@{} is published with another `suite`", row.version)
            } else {
                format!(
                    "{name}@{} is published with other content: its checksum is {}, and this has {checksum}",
                    row.version, row.checksum
                )
            };
            return Err(Diagnostic::error(Code::VersionExists, message)
                .hint("a version never changes; raise `metadata.version`")
                .into());
        }
        let version = match (existing, &prompt.identity().version) {
            (Some(row), _) => row.version.clone(),
            (None, Some(version)) => version.to_string(),
            (None, None) => next_number(&earlier),
        };
        if existing.is_none() {
            let event = Event::new(EventAction::Publish, &name, Some(&version), audit_info);
            let provenance = Provenance {
                author: audit_info.author.clone(),
                published_at: event.at,
                message: audit_info.message.clone(),
                uncommitted: commit.as_ref().is_some_and(|commit| commit.is_dirty),
                commit: commit.map(|commit| commit.hash),
                metadata: prompt.metadata().clone(),
            };
            let detail = store::encode(&Fingerprinted { detail: provenance, suite_fingerprint })?;
            let row = VersionRow {
                name: name.clone(),
                version: version.clone(),
                checksum: checksum.clone(),
                status: VersionStatus::Draft.to_string(),
                detail,
            };
            tx.add_version(&row, &store::encode(&files)?)?;
            event.log(tx)?;
        }
        Ok(Published {
            name,
            version,
            checksum,
            created: existing.is_none(),
            labels: Vec::new(),
            warnings,
        })
    }
}

/// Returns one more than the largest number that any existing version starts with.
fn next_number(earlier: &[VersionRow]) -> String {
    let number = |row: &VersionRow| {
        row.version.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok()
    };
    (u128::from(earlier.iter().filter_map(number).max().unwrap_or(0)) + 1).to_string()
}
