//! Downloads the tokenizer of an open-weight model from the Hugging Face hub.

use std::fs;
use std::path::Path;

use cuecard_core::{Api, Code, Diagnostic};
use cuecard_providers::{ProviderError, ProviderErrorKind, block_on};

use super::Runtime;
use super::open_model::{CONFIG_FILE, TEMPLATE_FILE};
use crate::config::tokenizer::{TOKENIZER_FILE, split_revision};
use crate::config::{HUB, Options};
use crate::files::disk;

impl Runtime {
    /// Downloads the files of the repository `name` into `dir`, which appears only once they are complete and valid.
    pub(super) fn download(
        &self,
        name: &str,
        dir: &Path,
        options: &Options,
    ) -> Result<(), Diagnostic> {
        let hub = self.settings().providers.endpoint(HUB, Api::default(), options)?;
        let (repository, revision) = split_revision(name);
        let write_error = |error| disk::io_error("write", &dir.to_string_lossy(), &error);
        let parent = disk::parent_dir(dir);
        let staging = fs::create_dir_all(parent)
            .and_then(|()| tempfile::tempdir_in(parent))
            .map_err(write_error)?;
        for file in [TOKENIZER_FILE, CONFIG_FILE, TEMPLATE_FILE] {
            let path: Vec<_> = repository.split('/').chain(["resolve", revision, file]).collect();
            let response = block_on(options.unless_cancelled(hub.download(&path)))?;
            let text = response.map_err(|failure| download_error(name, &failure))?;
            match text {
                Some(text) => fs::write(staging.path().join(file), text).map_err(write_error)?,
                None if file == TOKENIZER_FILE => {
                    let hint = "name the model's original repository, not a GGUF copy; a local directory must start with ./";
                    return Err(Diagnostic::error(
                        Code::InvalidModel,
                        format!("{hub} has no {name}/{file}"),
                    )
                    .hint(hint));
                }
                None => {}
            }
        }
        // Validate the files first, so that a mirror's error page is not cached permanently.
        self.read_model(staging.path())?;
        match fs::rename(staging.path(), dir) {
            // The rename also fails if another process finished the same download first.
            Err(error) if !dir.join(TOKENIZER_FILE).is_file() => Err(write_error(error)),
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
