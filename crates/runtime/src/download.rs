//! Downloads a model's files from the Hugging Face hub.

use std::fs;
use std::path::Path;

use cuecard_core::{Api, Code, Diagnostic};
use cuecard_providers::{ProviderError, ProviderErrorKind, block_on};

use crate::config::model_location::split_revision;
use crate::config::{HUB, Options, Progress, Settings};
use crate::files::disk;

/// The files to take from a repository.
pub(crate) struct Download<'a> {
    /// The repository, as `owner/model` or `owner/model@revision`.
    pub(crate) name: &'a str,
    pub(crate) required: &'a [&'a str],
    pub(crate) optional: &'a [&'a str],
    /// The hint for a repository that lacks a required file.
    pub(crate) hint: &'a str,
}

impl Download<'_> {
    /// Downloads the files into `dir`, which appears only once they are complete and `validate` accepts them. A
    /// mirror's error page would otherwise be cached permanently.
    pub(crate) fn save(
        &self,
        dir: &Path,
        settings: &Settings,
        options: &Options,
        validate: impl FnOnce(&Path) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let name = self.name;
        let hub = settings.providers.endpoint(HUB, Api::default(), options)?;
        let (repository, revision) = split_revision(name);
        let write_error = |error| disk::io_error("write", &dir.to_string_lossy(), &error);
        let parent = disk::parent_dir(dir);
        let staging = fs::create_dir_all(parent)
            .and_then(|()| tempfile::tempdir_in(parent))
            .map_err(write_error)?;
        for file in self.required.iter().chain(self.optional) {
            let path: Vec<_> =
                repository.split('/').chain(["resolve", revision]).chain(file.split('/')).collect();
            let target = staging.path().join(file);
            fs::create_dir_all(disk::parent_dir(&target)).map_err(write_error)?;
            let listener = options.progress.clone();
            let on_progress = move |done: u64, total: Option<u64>| {
                if let Some((listener, total)) = listener.as_ref().zip(total) {
                    listener(Progress {
                        cost: None,
                        of: "MB",
                        done: (done >> 20) as usize,
                        total: (total >> 20) as usize,
                    });
                }
            };
            let response =
                block_on(options.unless_cancelled(hub.download(&path, &target, on_progress)))?;
            if !response.map_err(|failure| download_error(name, &failure))?
                && self.required.contains(file)
            {
                return Err(Diagnostic::error(
                    Code::InvalidModel,
                    format!("{hub} has no {name}/{file}"),
                )
                .hint(self.hint));
            }
        }
        validate(staging.path())?;
        match fs::rename(staging.path(), dir) {
            // The rename also fails if another process finished the same download first.
            Err(error) if !self.required.iter().all(|file| dir.join(file).is_file()) => {
                Err(write_error(error))
            }
            _ => Ok(()),
        }
    }
}

fn download_error(name: &str, failure: &ProviderError) -> Diagnostic {
    let hint = match failure.kind {
        ProviderErrorKind::Credentials => "check its name; a gated or private model needs HF_TOKEN",
        _ => "set HF_ENDPOINT to a mirror, or name a directory that contains the files",
    };
    Diagnostic::error(Code::Io, format!("cannot download {name}: {failure}")).hint(hint)
}
