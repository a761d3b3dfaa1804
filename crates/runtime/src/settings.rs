//! `cuecard.yaml`: what holds for every prompt of a project.

use std::path::{Path, PathBuf};

use cuecard_compiler::{Attachment, Document, Located, Origin};
use cuecard_core::{Code, Diagnostic, Limits, truncate_text};
use cuecard_guard::{Guard, MaskKey, Policy};
use cuecard_store::Location as StoreLocation;
use indexmap::IndexMap;
use serde::Deserialize;

use crate::disk::OWN_FOLDER;
use crate::embed::Embeddings;
use crate::models::{Description, Models, Provider};
use crate::providers::Providers;
use crate::recording::Recording;
use crate::{Result, disk};

pub(crate) const FILE_NAME: &str = "cuecard.yaml";

/// A project's settings. The default is the built-in models and limits.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// The model for a prompt that names none.
    pub model: Option<String>,
    /// The built-in models and the project's own.
    pub models: Models,
    /// The most that is taken in.
    pub limits: Limits,
    /// What is done about injections and sensitive data, where a prompt does not say.
    pub guard: Guard,
    /// The key of the hash in placeholders, unless `CUECARD_MASK_KEY` gives one. Default: a key that is made on
    /// first use and kept in the user's data directory.
    pub mask_key: Option<MaskKey>,
    /// The model that gives vectors for `rank_by`. Without one, chunks are matched by their words.
    pub embeddings: Option<Embeddings>,
    /// Where downloaded tokenizers and fetched vectors are kept, unless `CUECARD_CACHE` says.
    /// Default: `cuecard` in the user's cache folder.
    pub cache: Option<PathBuf>,
    /// Where versions, experiments and calls are kept: `CUECARD_STORE`, else `store` in the file, else
    /// `.cuecard/store.db` beside it.
    pub store: StoreLocation,
    /// What is kept of a call.
    pub calls: Recording,
    /// Whether no prompt, input or suite can make the engine read a file or run a program, as for a server.
    pub confined: bool,
    pub providers: Providers,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            model: None,
            models: Models::default(),
            limits: Limits::default(),
            guard: Guard::default(),
            mask_key: None,
            embeddings: None,
            cache: None,
            store: locate_store(None, Path::new("")),
            calls: Recording::default(),
            confined: false,
            providers: Providers::default(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    model: Option<String>,
    models: Option<IndexMap<String, Located<Description>>>,
    limits: Option<Limits>,
    guard: Option<Policy>,
    providers: Option<Providers>,
    embeddings: Option<Located<Embeddings>>,
    cache: Option<PathBuf>,
    store: Option<String>,
    calls: Option<Recording>,
}

impl Settings {
    /// The settings in the file at `path`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(&disk::document(path.as_ref(), &Limits::default())?)
    }

    /// The settings in `yaml`.
    pub fn parse(yaml: &str) -> Result<Self> {
        Self::parse_as(FILE_NAME, yaml)
    }

    /// The settings in the nearest `cuecard.yaml` at or above `start`, a file or a folder; failing
    /// that, at or above the current folder; failing that, the default.
    pub fn discover(start: impl AsRef<Path>) -> Result<Self> {
        Self::find(start).map_or_else(|| Ok(Self::default()), Self::load)
    }

    /// The settings in `yaml`, as if that were the file at `path`.
    pub fn parse_as(path: &str, yaml: &str) -> Result<Self> {
        Self::read(&Document::new(path, yaml))
    }

    /// The file that [`Self::discover`] reads, if there is one.
    pub fn find(start: impl AsRef<Path>) -> Option<PathBuf> {
        let starts = [start.as_ref(), Path::new(".")].map(|start| start.canonicalize().ok());
        let folders = starts.iter().flatten().flat_map(|start| start.ancestors());
        folders.map(|folder| folder.join(FILE_NAME)).find(|path| path.is_file())
    }

    /// The settings of `file`, which is below `folder`, if they are those of a project inside that.
    pub fn within(folder: &Path, file: &Path) -> Option<PathBuf> {
        let folder = folder.canonicalize().ok()?;
        Self::find(file).filter(|found| found.starts_with(&folder) && disk::folder(found) != folder)
    }

    /// Adds the provider `name`, or replaces the one of that name.
    pub fn set_provider(&mut self, name: impl Into<String>, provider: Provider) {
        self.providers.0.insert(name.into(), provider);
        self.models.follow(&self.providers);
    }

    /// The limits under which `path` is read or run. Whatever reads a path that a caller names asks here.
    pub fn reading(&self, path: &Path) -> Result<&Limits, Diagnostic> {
        if !self.confined {
            return Ok(&self.limits);
        }
        let message = format!(
            "`{}` is a path, and a server reads no file and runs no program for a request",
            truncate_text(&path.to_string_lossy(), 80)
        );
        Err(Diagnostic::error(Code::PathRefused, message)
            .hint("name a published prompt, and send a file as its `name` with `text` or `base64`"))
    }

    /// The like of [`Self::reading`], for a file that may be bytes.
    pub fn attaching(&self, file: &Attachment) -> Result<&Limits, Diagnostic> {
        if let Origin::Path(path) = &file.origin { self.reading(path) } else { Ok(&self.limits) }
    }

    pub(crate) fn cache_folder(&self) -> PathBuf {
        let usual = || {
            dirs::cache_dir()
                .map_or_else(|| ".cuecard/cache".into(), |folder| folder.join("cuecard"))
        };
        let chosen = std::env::var_os("CUECARD_CACHE").filter(|folder| !folder.is_empty());
        chosen.map(PathBuf::from).or_else(|| self.cache.clone()).unwrap_or_else(usual)
    }

    fn read(document: &Document) -> Result<Self> {
        let written = document
            .parse::<Option<Written>>(&Limits::default())
            .map_err(without_keys)?
            .unwrap_or_default();
        let (mut models, providers) = (Models::default(), written.providers.unwrap_or_default());
        models.describe(written.models.unwrap_or_default(), document).map_err(without_keys)?;
        models.follow(&providers);
        let place = written.embeddings.as_ref().and_then(|embeddings| document.place(embeddings));
        let folder = disk::folder(Path::new(&*document.name));
        let settings = Self {
            model: written.model,
            models,
            limits: written.limits.unwrap_or_default(),
            guard: Guard::default().with(&written.guard.unwrap_or_default())?,
            mask_key: None,
            embeddings: written.embeddings.map(|embeddings| embeddings.value),
            cache: written.cache.map(|cache| folder.join(cache)),
            store: locate_store(written.store, folder),
            calls: written.calls.unwrap_or_default(),
            confined: false,
            providers,
        };
        if let Some(embeddings) = &settings.embeddings {
            embeddings.names(&settings).map_err(|mistake| without_keys(mistake.at(place)))?;
        }
        Ok(settings)
    }
}

/// `mistake` without the text of its line, if a key may have been written there.
fn without_keys(mut mistake: Diagnostic) -> Diagnostic {
    let may_hold_key = |line: &mut String| {
        let line = line.to_lowercase().replace("tokenizer", "");
        ["key", "auth", "secret", "token", "headers", "://"].iter().any(|word| line.contains(word))
    };
    mistake.place.iter_mut().for_each(|place| drop(place.excerpt.take_if(may_hold_key)));
    mistake
}

/// The store that the environment names, else the one that is `written` in the settings in `folder`.
fn locate_store(written: Option<String>, folder: &Path) -> StoreLocation {
    let chosen = std::env::var("CUECARD_STORE").ok().filter(|store| !store.is_empty());
    let folder = if chosen.is_some() { Path::new("") } else { folder };
    let store = chosen.or(written).unwrap_or_else(|| format!("{OWN_FOLDER}/store.db"));
    StoreLocation::parse_in(store, folder)
}
