//! Loads `cuecard.yaml`, the settings that apply to every prompt in a project.

use std::path::{Path, PathBuf};

use cuecard_compiler::{Attachment, Document, Located, Origin};
use cuecard_core::{Code, Diagnostic, Limits, OpenAiApi, StoreLocation, truncate_text};
use cuecard_guard::{Guard, MaskKey, Policy};
use indexmap::IndexMap;
use serde::Deserialize;

use super::embeddings::Embeddings;
use super::gateway::GatewaySettings;
use super::model_location::ModelLocation;
use super::models::{Catalog, ModelEntry, Models};
use super::providers::{Provider, Providers};
use super::recording::{Recording, Retention};
use crate::Result;
use crate::files::disk::{self, DATA_DIR};

pub(crate) const SETTINGS_FILE: &str = "cuecard.yaml";

/// A project's settings. The default has the built-in models and limits.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The default model, for prompts that do not name one.
    pub model: Option<String>,
    /// The default API for OpenAI's models, for prompts that do not choose one.
    pub api: Option<OpenAiApi>,
    /// The built-in models and those that the project defines.
    pub models: Models,
    /// Size limits for files and other inputs.
    pub limits: Limits,
    /// The default policy for prompt injection and sensitive data, used where a prompt sets none.
    pub guard: Guard,
    /// The key for the hashes in masking placeholders. `CUECARD_MASK_KEY` overrides it. Default: a key that is
    /// generated on first use and stored in the user's data directory.
    pub mask_key: Option<MaskKey>,
    /// The embedding model for `rank_by`. Without one, chunks are ranked by keywords only.
    pub embeddings: Option<Embeddings>,
    /// The directory for downloaded tokenizers, cached embeddings and an updated catalogue. `CUECARD_CACHE` overrides it.
    /// Default: `cuecard` in the user's cache directory.
    pub cache: Option<PathBuf>,
    /// The database for versions, A/B tests and call records: `CUECARD_STORE`, else `store` in the settings file,
    /// else `.cuecard/store.db` next to that file.
    pub store: StoreLocation,
    /// What is recorded about each call.
    pub calls: Recording,
    /// How long calls and eval runs are kept.
    pub retention: Retention,
    /// How the server handles requests for a provider's model.
    pub gateway: GatewaySettings,
    /// Whether prompts, inputs and suites are forbidden to read files and run programs. A server sets this.
    pub confined: bool,
    /// The project's providers. Add one with [`Self::set_provider`].
    pub providers: Providers,
    /// The directory of the settings file, at which the path of a classifier starts.
    dir: PathBuf,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: None,
            api: None,
            gateway: GatewaySettings::default(),
            models: Models::new(Catalog::load(&cache_dir(None))),
            limits: Limits::default(),
            guard: Guard::default(),
            mask_key: None,
            embeddings: None,
            cache: None,
            store: locate_store(None, Path::new("")),
            calls: Recording::default(),
            retention: Retention::default(),
            confined: false,
            providers: Providers::default(),
            dir: PathBuf::new(),
        }
    }
}

/// The content of a settings file, before defaults are applied.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SettingsFile {
    model: Option<String>,
    models: Option<IndexMap<String, Located<ModelEntry>>>,
    limits: Option<Limits>,
    guard: Option<Policy>,
    providers: Option<Providers>,
    embeddings: Option<Located<Embeddings>>,
    cache: Option<PathBuf>,
    store: Option<String>,
    calls: Option<Recording>,
    retention: Option<Retention>,
    api: Option<OpenAiApi>,
    gateway: Option<GatewaySettings>,
}

impl Settings {
    /// Loads the settings file at `path`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_document(&disk::read_document(path.as_ref(), &Limits::default())?)
    }

    /// Parses settings from `yaml`.
    pub fn parse(yaml: &str) -> Result<Self> {
        Self::parse_as(SETTINGS_FILE, yaml)
    }

    /// Loads the nearest `cuecard.yaml` at or above `start`, which is a file or a directory. If there is none, it
    /// searches upward from the current directory, and finally returns the default settings.
    pub fn discover(start: impl AsRef<Path>) -> Result<Self> {
        Self::find(start).map_or_else(|| Ok(Self::default()), Self::load)
    }

    /// Parses settings from `yaml` as if it were the file at `path`.
    pub fn parse_as(path: &str, yaml: &str) -> Result<Self> {
        Self::from_document(&Document::new(path, yaml))
    }

    /// Returns the path of the file that [`Self::discover`] would load, if there is one.
    pub fn find(start: impl AsRef<Path>) -> Option<PathBuf> {
        let starts = [start.as_ref(), Path::new(".")].map(|start| start.canonicalize().ok());
        let dirs = starts.iter().flatten().flat_map(|start| start.ancestors());
        dirs.map(|dir| dir.join(SETTINGS_FILE)).find(|path| path.is_file())
    }

    /// Returns the settings file that governs `file`, if it belongs to a project nested inside `dir`.
    pub fn find_nested(dir: &Path, file: &Path) -> Option<PathBuf> {
        let dir = dir.canonicalize().ok()?;
        let settings_file = Self::find(file)?;
        let is_nested = settings_file.starts_with(&dir) && disk::parent_dir(&settings_file) != dir;
        is_nested.then_some(settings_file)
    }

    /// Adds the provider `name`, replacing any provider with that name.
    pub fn set_provider(&mut self, name: impl Into<String>, provider: Provider) {
        self.providers.0.insert(name.into(), provider);
        self.models.apply_providers(&self.providers);
    }

    /// Checks that `path` may be read or executed, and returns the limits that apply. All code that opens a path
    /// from a caller must call this first.
    pub fn check_path_access(&self, path: &Path) -> Result<&Limits, Diagnostic> {
        if !self.confined {
            return Ok(&self.limits);
        }
        let message = format!(
            "`{}` is a path, and a server does not read files or run programs for a request",
            truncate_text(&path.to_string_lossy(), 80)
        );
        Err(Diagnostic::error(Code::PathRefused, message)
            .hint("name a published prompt, and send a file as its `name` with `text` or `base64`"))
    }

    /// Applies [`Self::check_path_access`] to an attachment. An attachment that is already in memory is always allowed.
    pub fn check_attachment_access(&self, file: &Attachment) -> Result<&Limits, Diagnostic> {
        if let Origin::Path(path) = &file.origin {
            self.check_path_access(path)
        } else {
            Ok(&self.limits)
        }
    }

    /// Returns where the classifier that a guard policy calls `name` is. A server uses only those that its settings name,
    /// so that a prompt cannot make it read or download anything.
    pub(crate) fn classifier_location(&self, name: &str) -> Result<ModelLocation, Diagnostic> {
        let configured = [self.guard.classifier_name(), self.gateway.guard.classifier.as_deref()];
        let quoted = || truncate_text(name, 80);
        if self.confined && !configured.contains(&Some(name)) {
            let message =
                format!("a server does not load the classifier `{}` for a prompt", quoted());
            return Err(Diagnostic::error(Code::PathRefused, message)
                .hint("set `guard.classifier` in the server's cuecard.yaml"));
        }
        ModelLocation::resolve(name, &self.dir).ok_or_else(|| {
            let message = format!("the classifier `{}` is neither a directory nor a model on Hugging Face", quoted());
            Diagnostic::error(Code::InvalidModel, message).hint("write `classifier: meta-llama/Llama-Prompt-Guard-2-86M` or `classifier: ./directory`")
        })
    }

    /// Returns the directory for downloaded tokenizers and cached embeddings.
    pub(crate) fn cache_dir(&self) -> PathBuf {
        cache_dir(self.cache.as_deref())
    }

    fn from_document(document: &Document) -> Result<Self> {
        let file = document
            .parse::<Option<SettingsFile>>(&Limits::default())
            .map_err(hide_credentials)?
            .unwrap_or_default();
        let providers = file.providers.unwrap_or_default();
        let dir = disk::parent_dir(Path::new(&*document.name));
        let cache = file.cache.map(|cache| dir.join(cache));
        let mut models = Models::new(Catalog::load(&cache_dir(cache.as_deref())));
        models.add_entries(file.models.unwrap_or_default(), document).map_err(hide_credentials)?;
        models.apply_providers(&providers);
        let embeddings_location =
            file.embeddings.as_ref().and_then(|embeddings| document.location_of(embeddings));
        let mut settings = Self {
            model: file.model,
            models,
            limits: file.limits.unwrap_or_default(),
            guard: Guard::default().with_policy(&file.guard.unwrap_or_default())?,
            mask_key: None,
            embeddings: file.embeddings.map(|embeddings| embeddings.value),
            cache,
            api: file.api,
            gateway: file.gateway.unwrap_or_default(),
            store: locate_store(file.store, dir),
            calls: file.calls.unwrap_or_default(),
            retention: file.retention.unwrap_or_default(),
            confined: false,
            providers,
            dir: dir.to_owned(),
        };
        if let Some(embeddings) = &mut settings.embeddings {
            embeddings
                .resolve(&settings.providers, dir)
                .map_err(|error| hide_credentials(error.at(embeddings_location)))?;
        }
        Ok(settings)
    }
}

/// Returns the cache directory that the environment names, else the `configured` one, else the default.
fn cache_dir(configured: Option<&Path>) -> PathBuf {
    let default =
        || dirs::cache_dir().map_or_else(|| ".cuecard/cache".into(), |dir| dir.join("cuecard"));
    let from_env = std::env::var_os("CUECARD_CACHE").filter(|dir| !dir.is_empty());
    from_env.map(PathBuf::from).or_else(|| configured.map(Path::to_owned)).unwrap_or_else(default)
}

/// Removes the source excerpt from `error` if that line may contain a credential.
fn hide_credentials(mut error: Diagnostic) -> Diagnostic {
    let may_contain_credential = |line: &mut String| {
        let line = line.to_lowercase().replace("tokenizer", "");
        ["key", "auth", "secret", "token", "headers", "://"].iter().any(|word| line.contains(word))
    };
    if let Some(location) = &mut error.location {
        location.excerpt.take_if(may_contain_credential);
    }
    error
}

/// Returns the store that the environment names, else the one `configured` in the settings file in `dir`.
fn locate_store(configured: Option<String>, dir: &Path) -> StoreLocation {
    let from_env = std::env::var("CUECARD_STORE").ok().filter(|store| !store.is_empty());
    let dir = if from_env.is_some() { Path::new("") } else { dir };
    let store = from_env.or(configured).unwrap_or_else(|| format!("{DATA_DIR}/store.db"));
    StoreLocation::parse_in(store, dir)
}
