//! Loads an open model's tokenizer and chat template from a directory, or downloads them once from Hugging Face.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, ModelInfo, Tokenizer};
use cuecard_providers::{Cause, block_on};
use cuecard_tokens::{ModelFiles, OpenModel};

use super::Runtime;
use crate::config::tokenizer::{TOKENIZER_FILE, split_revision};
use crate::config::{HUB, Options};
use crate::files::disk;

const CONFIG_FILE: &str = "tokenizer_config.json";
const TEMPLATE_FILE: &str = "chat_template.jinja";

impl Runtime {
    /// Returns the tokenizer and chat template of `model`, or `None` if it uses a built-in tokenizer.
    pub(super) fn open_model(
        &self,
        model: &ModelInfo,
        options: &Options,
    ) -> Result<Option<Arc<OpenModel>>, Diagnostic> {
        let load = |dir: &dyn Fn() -> Result<PathBuf, Diagnostic>| {
            let loaded = self
                .cache
                .open_models
                .get_or_insert_with(&model.tokenizer, || self.read_model(&dir()?));
            loaded.map(Some).map_err(|error| Diagnostic {
                message: format!("the tokenizer of {}: {}", model.id, error.message),
                ..error
            })
        };
        match &model.tokenizer {
            Tokenizer::Folder(dir) => load(&|| Ok(dir.clone())),
            Tokenizer::Hub(name) => load(&|| self.download(name, options)),
            _ => Ok(None),
        }
    }

    /// Loads the model in `dir`, and returns it with its approximate size in memory.
    fn read_model(&self, dir: &Path) -> Result<(Arc<OpenModel>, usize), Diagnostic> {
        let read = |name: &str| {
            disk::document(&dir.join(name), &self.settings().limits).map(|file| file.text)
        };
        let optional = |name: &str| dir.join(name).exists().then(|| read(name)).transpose();
        let tokenizer = read(TOKENIZER_FILE)?;
        let config = optional(CONFIG_FILE)?;
        let template = optional(TEMPLATE_FILE)?;
        let files = ModelFiles {
            tokenizer: &tokenizer,
            config: config.as_deref(),
            template: template.as_deref(),
        };
        let invalid =
            |error| Diagnostic::error(Code::InvalidModel, format!("in {}, {error}", dir.display()));
        Ok((Arc::new(OpenModel::new(&files).map_err(invalid)?), 8 * tokenizer.len()))
    }

    /// Downloads the files of the model `name` unless they are cached, and returns their directory. The directory
    /// is created atomically.
    fn download(&self, name: &str, options: &Options) -> Result<PathBuf, Diagnostic> {
        let dir = self.settings().cache_dir().join("tokenizers").join(name);
        if dir.join(TOKENIZER_FILE).is_file() {
            return Ok(dir);
        }
        let hub = self.settings().providers.endpoint(HUB, options)?;
        let (repository, revision) = split_revision(name);
        let unwritable = |error| disk::failure("write", &dir.to_string_lossy(), &error);
        let parent = disk::folder(&dir);
        let staging = fs::create_dir_all(parent)
            .and_then(|()| tempfile::tempdir_in(parent))
            .map_err(unwritable)?;
        for file in [TOKENIZER_FILE, CONFIG_FILE, TEMPLATE_FILE] {
            let path: Vec<_> = repository.split('/').chain(["resolve", revision, file]).collect();
            let text =
                block_on(options.unless_cancelled(hub.download(&path)))?.map_err(|failure| {
                    let hint = match failure.cause {
                        Cause::Credentials => {
                            "check its name; a gated or private model needs HF_TOKEN"
                        }
                        _ => "set HF_ENDPOINT to a mirror, or name a directory that contains the files",
                    };
                    Diagnostic::error(Code::Io, format!("cannot download {name}: {failure}"))
                        .hint(hint)
                })?;
            match text {
                Some(text) => fs::write(staging.path().join(file), text).map_err(unwritable)?,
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
        match fs::rename(staging.path(), &dir) {
            // The rename also fails if another process finished the same download first.
            Err(error) if !dir.join(TOKENIZER_FILE).is_file() => Err(unwritable(error)),
            _ => Ok(dir),
        }
    }
}
