//! Loads an open model's tokenizer and chat template from a directory, or downloads them once from Hugging Face.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, ModelInfo, Tokenizer};
use cuecard_tokens::{ModelFiles, OpenModel};

use super::Runtime;
use crate::config::Options;
use crate::config::tokenizer::TOKENIZER_FILE;
use crate::files::disk;

const CONFIG_FILE: &str = "tokenizer_config.json";
const TEMPLATE_FILE: &str = "chat_template.jinja";

/// The approximate memory of a loaded tokenizer for each byte of its file.
const BYTES_PER_TOKENIZER_BYTE: usize = 8;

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
            Tokenizer::Directory(dir) => load(&|| Ok(dir.clone())),
            Tokenizer::Hub(name) => load(&|| self.cached_model_dir(name, options)),
            _ => Ok(None),
        }
    }

    /// Loads the model in `dir`, and returns it with its approximate size in memory.
    fn read_model(&self, dir: &Path) -> Result<(Arc<OpenModel>, usize), Diagnostic> {
        let read = |name: &str| {
            disk::read_document(&dir.join(name), &self.settings().limits).map(|file| file.text)
        };
        let read_if_exists = |name: &str| dir.join(name).exists().then(|| read(name)).transpose();
        let tokenizer = read(TOKENIZER_FILE)?;
        let config = read_if_exists(CONFIG_FILE)?;
        let template = read_if_exists(TEMPLATE_FILE)?;
        let files = ModelFiles {
            tokenizer: &tokenizer,
            config: config.as_deref(),
            template: template.as_deref(),
        };
        let invalid =
            |error| Diagnostic::error(Code::InvalidModel, format!("in {}, {error}", dir.display()));
        let model = OpenModel::new(&files).map_err(invalid)?;
        Ok((Arc::new(model), BYTES_PER_TOKENIZER_BYTE * tokenizer.len()))
    }

    /// Returns the cache directory with the files of the hub repository `name`, downloading them if needed.
    fn cached_model_dir(&self, name: &str, options: &Options) -> Result<PathBuf, Diagnostic> {
        let dir = self.settings().cache_dir().join("tokenizers").join(name);
        if !dir.join(TOKENIZER_FILE).is_file() {
            self.download(name, &dir, options)?;
        }
        Ok(dir)
    }

    #[cfg(feature = "providers")]
    fn download(&self, name: &str, dir: &Path, options: &Options) -> Result<(), Diagnostic> {
        let download = crate::download::Download {
            name,
            required: &[TOKENIZER_FILE],
            optional: &[CONFIG_FILE, TEMPLATE_FILE],
            hint: "name the model's original repository, not a GGUF copy; a local directory must start with ./",
        };
        download.save(dir, self.settings(), options, |files| self.read_model(files).map(drop))
    }

    #[cfg(not(feature = "providers"))]
    fn download(&self, name: &str, _: &Path, _: &Options) -> Result<(), Diagnostic> {
        Err(crate::config::needs_providers_feature(&format!("downloading {name}")))
    }
}
