//! Adds versions.

use std::path::Path;

use cuecard_compiler::Prompt;
use cuecard_core::{Code, Diagnostic, Error};
use cuecard_eval::SuiteFingerprint;
use cuecard_runtime::{Name, Options, Result, Settings, disk};
use cuecard_store::{Lock, Transaction, VersionRow};
use serde::Serialize;

use super::{
    Event, EventAction, Fingerprinted, Moved, Note, PromptFiles, Provenance, Signature,
    VersionStatus, labels, origin,
};
use crate::handle::Registry;
use crate::store;

/// What publishing one prompt did.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Published {
    /// Its name.
    pub name: String,
    /// Its version.
    pub version: String,
    /// Its checksum.
    pub checksum: String,
    /// False if that version was there already, with the same checksum.
    pub created: bool,
    /// The labels that were asked for.
    pub labels: Vec<Moved>,
    /// What `check` has to say of it.
    pub warnings: Vec<Diagnostic>,
}

/// A prompt that has passed its checks, and can be added.
pub(crate) struct Release {
    prompt: Prompt,
    files: PromptFiles,
    commit: Option<(String, bool)>,
    suite_fingerprint: Option<SuiteFingerprint>,
    warnings: Vec<Diagnostic>,
}

impl Registry {
    /// Publishes the prompt file at `path`, or every prompt below that folder, and points `labels` at
    /// each. If any is refused, nothing is published.
    pub fn publish(
        &self,
        path: impl AsRef<Path>,
        labels: &[&str],
        note: &Note,
    ) -> Result<Vec<Published>> {
        let path = path.as_ref();
        self.runtime().settings().reading(path)?;
        let paths = match path.is_dir() {
            true => self
                .check_path(path, &Options::default())?
                .into_iter()
                .map(|file| file.path)
                .collect(),
            false => vec![path.to_owned()],
        };
        if let Some(own) = paths.iter().find_map(|file| Settings::within(path, file)) {
            let message = format!(
                "{} holds another project, with the settings {}",
                path.display(),
                own.display()
            );
            Err(Diagnostic::error(Code::OtherProject, message)
                .hint("publish each project's prompts by themselves"))?;
        }
        let releases = Error::gather(paths.iter().map(|path| self.release_file(path)))?;
        let name = |index: usize| &releases[index].prompt.identity().name;
        let mut order = Vec::from_iter(0..paths.len());
        order.sort_by_key(|&index| name(index));
        if let Some(&[first, second]) = order.windows(2).find(|pair| name(pair[0]) == name(pair[1]))
        {
            let message = format!(
                "{} and {} are both called `{}`",
                paths[first].display(),
                paths[second].display(),
                name(first)
            );
            Err(Diagnostic::error(Code::DuplicateName, message).hint("set `name` in each"))?;
        }
        self.publish_all(releases, labels, note)
    }

    /// The like of [`Self::publish`], for a prompt that is in no file. A file that it does not read is left out.
    pub fn publish_files(
        &self,
        files: PromptFiles,
        labels: &[&str],
        note: &Note,
    ) -> Result<Published> {
        let (prompt, files) = files.pruned()?;
        let release = self.release(prompt, files)?;
        Ok(self.publish_all(vec![release], labels, note)?.swap_remove(0))
    }

    fn publish_all(
        &self,
        releases: Vec<Release>,
        labels: &[&str],
        note: &Note,
    ) -> Result<Vec<Published>> {
        Error::gather(labels.iter().map(|label| Name::Label.check(label)))?;
        let by = note.sign();
        let published = self.store.add(Lock::Registry, |change| {
            let publish = |release: Release| {
                let mut published = release.add(change, &by)?;
                for label in labels {
                    let version = format!("{}@{}", published.name, published.version);
                    published.labels.push(labels::promote(change, &version, label, None, &by)?);
                }
                Ok(published)
            };
            releases.into_iter().map(publish).collect()
        });
        self.served.forget();
        published
    }

    pub(crate) fn release_file(&self, path: &Path) -> Result<Release> {
        let (prompt, files) = self.read_files(path)?;
        let commit = origin::commit(disk::folder(path), files.files.keys().map(String::as_str));
        let mut release = Release { commit, ..self.release(prompt, files)? };
        match self.fingerprint_named_suite(&release.prompt, disk::folder(path)) {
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

    /// The fingerprint of the suite that `prompt` names, if that file is found from the prompt's `folder`
    /// or from the working directory.
    fn fingerprint_named_suite(
        &self,
        prompt: &Prompt,
        folder: &Path,
    ) -> Result<Option<SuiteFingerprint>> {
        let Some(named) = &prompt.metadata().suite else { return Ok(None) };
        let places = [folder.join(named), named.into()];
        let Some(path) = places.iter().find(|path| path.is_file()) else { return Ok(None) };
        (self.read_suite)(self, path, prompt).map(Some)
    }

    fn release(&self, prompt: Prompt, files: PromptFiles) -> Result<Release> {
        let (identity, mut found) =
            (prompt.identity(), self.runtime().check(&prompt, &Options::default()));
        found.extend(Name::Prompt.check_new(&identity.name).err());
        found.extend(
            identity.version.as_ref().and_then(|version| Name::Version.check(version).err()),
        );
        Ok(Release {
            warnings: Error::check(found)?,
            prompt,
            files,
            commit: None,
            suite_fingerprint: None,
        })
    }
}

impl Release {
    /// Adds it, unless it is there already. It needs the lock on the registry.
    pub fn add(self, change: &mut Transaction, by: &Signature) -> Result<Published> {
        let Self { prompt, files, commit, suite_fingerprint, warnings } = self;
        let (name, checksum) =
            (prompt.identity().name.to_string(), prompt.identity().checksum.to_string());
        let earlier = change.versions(Some(&name))?;
        // Its suite is in no checksum, but a gate that is added must not be lost as "no change".
        let has_its_suite = |row: &VersionRow| {
            store::decode::<Provenance>(&row.detail)
                .is_ok_and(|one| one.metadata.suite == prompt.metadata().suite)
        };
        let is_same = |row: &VersionRow| row.checksum == checksum && has_its_suite(row);
        let same = match &prompt.identity().version {
            Some(version) => earlier.iter().find(|row| row.version == **version),
            None => earlier.iter().rfind(|row| is_same(row)),
        };
        if let Some(row) = same.filter(|row| !is_same(row)) {
            let message = match row.checksum == checksum {
                true => format!("{name}@{} is published with another `suite`", row.version),
                false => format!(
                    "{name}@{} is published with other content: its checksum is {}, and this has {checksum}",
                    row.version, row.checksum
                ),
            };
            Err(Diagnostic::error(Code::VersionExists, message)
                .hint("a version never changes; raise `metadata.version`"))?;
        }
        let version = match (same, &prompt.identity().version) {
            (Some(row), _) => row.version.clone(),
            (None, Some(version)) => version.to_string(),
            (None, None) => next_number(&earlier),
        };
        if same.is_none() {
            let event = Event::new(EventAction::Publish, &name, Some(&version), by);
            let (commit, uncommitted) = commit.unzip();
            let provenance = Provenance {
                author: by.author.clone(),
                published_at: event.at,
                message: by.message.clone(),
                commit,
                uncommitted: uncommitted == Some(true),
                metadata: prompt.metadata().clone(),
            };
            let detail = store::encode(&Fingerprinted { detail: provenance, suite_fingerprint })?;
            let (name, version, checksum) = (name.clone(), version.clone(), checksum.clone());
            let row = VersionRow {
                name,
                version,
                checksum,
                status: VersionStatus::Draft.to_string(),
                detail,
            };
            change.add_version(&row, &store::encode(&files)?)?;
            event.log(change)?;
        }
        Ok(Published {
            name,
            version,
            checksum,
            created: same.is_none(),
            labels: Vec::new(),
            warnings,
        })
    }
}

/// One more than the greatest number that any version starts with.
fn next_number(earlier: &[VersionRow]) -> String {
    let number = |row: &VersionRow| {
        row.version.split(|c: char| !c.is_ascii_digit()).next()?.parse::<u64>().ok()
    };
    (u128::from(earlier.iter().filter_map(number).max().unwrap_or(0)) + 1).to_string()
}
