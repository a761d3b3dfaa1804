//! Fetches an open model's tokenizer and chat template: from a folder, or once from Hugging Face.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, ModelInfo, Tokenizer};
use cuecard_providers::{Cause, block_on};
use cuecard_tokens::{ModelFiles, OpenModel};

use crate::disk;
use crate::options::Options;
use crate::providers::HUB;
use crate::runtime::Runtime;

/// Only the first is needed.
const FILES: [&str; 3] = ["tokenizer.json", "tokenizer_config.json", "chat_template.jinja"];

/// The tokenizer that settings in `folder` mean by `name`.
pub(crate) fn tokenizer(name: &str, folder: &Path) -> Result<Tokenizer, Diagnostic> {
    if let Some(built_in) = Tokenizer::BUILT_IN.into_iter().find(|known| known.to_string() == name)
    {
        return Ok(built_in);
    }
    let home = name.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
    let path = home.unwrap_or_else(|| folder.join(name));
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let (repository, revision) = hub_name(name);
    match repository.split_once('/') {
        _ if path.is_file() && path.ends_with(FILES[0]) => {
            Ok(Tokenizer::Folder(disk::folder(&path).into()))
        }
        _ if path.is_dir() || name.starts_with(['.', '~']) || Path::new(name).is_absolute() => {
            Ok(Tokenizer::Folder(path))
        }
        Some((owner, model)) if [owner, model, revision].into_iter().all(is_word) => {
            Ok(Tokenizer::Hub(name.to_owned()))
        }
        _ => Err(Diagnostic::error(Code::InvalidModel, format!("unknown tokenizer `{name}`"))
            .hint(
                "name a folder such as ./qwen, a model on Hugging Face such as Qwen/Qwen3-8B, \
             or o200k_base, cl100k_base, estimate or estimate_large",
            )),
    }
}

/// The repository and the revision in `name`.
fn hub_name(name: &str) -> (&str, &str) {
    name.split_once('@').unwrap_or((name, "main"))
}

impl Runtime {
    /// The tokenizer and template that the card of `model` names, unless it names a built-in one.
    pub(crate) fn open_model(
        &self,
        model: &ModelInfo,
        options: &Options,
    ) -> Result<Option<Arc<OpenModel>>, Diagnostic> {
        let load = |folder: &dyn Fn() -> Result<PathBuf, Diagnostic>| {
            let loaded = self
                .cache
                .open_models
                .get_or_insert_with(&model.tokenizer, || self.read_model(&folder()?));
            loaded.map(Some).map_err(|why| Diagnostic {
                message: format!("the tokenizer of {}: {}", model.id, why.message),
                ..why
            })
        };
        match &model.tokenizer {
            Tokenizer::Folder(folder) => load(&|| Ok(folder.clone())),
            Tokenizer::Hub(name) => load(&|| self.downloaded(name, options)),
            _ => Ok(None),
        }
    }

    /// The model in `folder`, and about how much memory it takes.
    fn read_model(&self, folder: &Path) -> Result<(Arc<OpenModel>, usize), Diagnostic> {
        let read = |name: &str| {
            disk::document(&folder.join(name), &self.settings().limits).map(|file| file.text)
        };
        let optional = |name: &str| folder.join(name).exists().then(|| read(name)).transpose();
        let (tokenizer, config, template) =
            (read(FILES[0])?, optional(FILES[1])?, optional(FILES[2])?);
        let files = ModelFiles {
            tokenizer: &tokenizer,
            config: config.as_deref(),
            template: template.as_deref(),
        };
        let invalid = |error| {
            Diagnostic::error(Code::InvalidModel, format!("in {}, {error}", folder.display()))
        };
        Ok((Arc::new(OpenModel::new(&files).map_err(invalid)?), 8 * tokenizer.len()))
    }

    /// The folder that holds the files of the model `name`. It appears whole or not at all.
    fn downloaded(&self, name: &str, options: &Options) -> Result<PathBuf, Diagnostic> {
        let folder = self.settings().cache_folder().join("tokenizers").join(name);
        if folder.join(FILES[0]).is_file() {
            return Ok(folder);
        }
        let (hub, (repository, revision)) =
            (self.settings().providers.endpoint(HUB, options)?, hub_name(name));
        let unwritable = |error| disk::failure("write", &folder.to_string_lossy(), &error);
        let parent = disk::folder(&folder);
        let staging = fs::create_dir_all(parent)
            .and_then(|()| tempfile::tempdir_in(parent))
            .map_err(unwritable)?;
        for file in FILES {
            let path: Vec<_> = repository.split('/').chain(["resolve", revision, file]).collect();
            let text =
                block_on(options.unless_cancelled(hub.download(&path)))?.map_err(|failure| {
                    let hint = match failure.cause {
                        Cause::Credentials => {
                            "check its name; a gated or private model needs HF_TOKEN"
                        }
                        _ => "set HF_ENDPOINT to a mirror, or name a folder that holds the files",
                    };
                    Diagnostic::error(Code::Io, format!("cannot download {name}: {failure}"))
                        .hint(hint)
                })?;
            match text {
                Some(text) => fs::write(staging.path().join(file), text).map_err(unwritable)?,
                None if file == FILES[0] => Err(Diagnostic::error(Code::InvalidModel, format!("{hub} has no {name}/{file}"))
                    .hint("name the model's original repository, and not a GGUF copy; a folder starts with ./"))?,
                None => {}
            }
        }
        // What cannot be read is not kept, so that a mirror's error page is not there for good.
        self.read_model(staging.path())?;
        match fs::rename(staging.path(), &folder) {
            // Another process may have been quicker.
            Err(error) if !folder.join(FILES[0]).is_file() => Err(unwritable(error)),
            _ => Ok(folder),
        }
    }
}
