//! The catalogue of hosted models: the built-in `models.json`, or a newer copy that `models update` has stored.
//!
//! A call needs one of its hundreds of entries, so each is parsed on first use.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, OnceLock};

use cuecard_core::{Diagnostic, ModelInfo};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::entry::ModelEntry;
use crate::files::disk::{self, WriteMode};

/// Model entries and the prices of embedding models, by ID.
#[derive(Clone, Default, Deserialize)]
pub(crate) struct Catalog {
    pub(super) models: IndexMap<String, LazyEntry>,
    /// US dollars per million tokens.
    pub(super) embeddings: IndexMap<String, f64>,
}

/// The JSON of a [`ModelEntry`], and its metadata once it is needed.
#[derive(Clone, Deserialize)]
#[serde(from = "Box<RawValue>")]
pub(super) struct LazyEntry {
    json: Box<RawValue>,
    resolved: OnceLock<Option<Box<ModelInfo>>>,
}

impl From<Box<RawValue>> for LazyEntry {
    fn from(json: Box<RawValue>) -> Self {
        Self { json, resolved: OnceLock::new() }
    }
}

impl LazyEntry {
    /// Returns the metadata of the model `id`, or `None` if the entry is not valid.
    pub(super) fn resolve(&self, id: &str) -> Option<&ModelInfo> {
        let resolve = || {
            let entry: ModelEntry = serde_json::from_str(self.json.get()).ok()?;
            entry.resolve(id.to_owned(), None, Path::new("")).ok().map(Box::new)
        };
        self.resolved.get_or_init(resolve).as_deref()
    }
}

impl Catalog {
    pub(crate) fn built_in() -> Arc<Self> {
        static BUILT_IN: LazyLock<Arc<Catalog>> = LazyLock::new(|| {
            serde_json::from_str(include_str!("models.json"))
                .expect("the built-in catalogue is valid")
        });
        BUILT_IN.clone()
    }

    /// Returns where an updated catalogue is stored. Each release has its own, so that an old update never hides
    /// the models of a newer release.
    pub(crate) fn path_in(cache_dir: &Path) -> PathBuf {
        cache_dir.join(concat!("models-", env!("CARGO_PKG_VERSION"), ".json"))
    }

    /// Returns the updated catalogue in `cache_dir`, or else the built-in one.
    pub(crate) fn load(cache_dir: &Path) -> Arc<Self> {
        let stored = std::fs::read(Self::path_in(cache_dir)).ok();
        stored.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_else(Self::built_in)
    }

    /// Returns this catalogue with the entries of `newer`. A model that `newer` lacks is kept, so that a prompt
    /// that names it still compiles.
    pub(crate) fn updated_with(&self, newer: Self) -> Self {
        let mut updated = self.clone();
        updated.models.extend(newer.models);
        updated.embeddings.extend(newer.embeddings);
        updated.models.sort_keys();
        updated.embeddings.sort_keys();
        updated
    }

    /// Writes the catalogue with one entry per line, so that its changes are easy to review.
    pub(crate) fn save(&self, path: &Path) -> Result<(), Diagnostic> {
        let line = |id: &str, json: &dyn fmt::Display| format!("{}: {json}", serde_json::json!(id));
        let models: Vec<_> = self.models.iter().map(|(id, entry)| line(id, &entry.json)).collect();
        let embeddings: Vec<_> =
            self.embeddings.iter().map(|(id, price)| line(id, price)).collect();
        disk::write_atomic(path, WriteMode::Replacement, |out| {
            writeln!(out, "{{\"models\": {{\n{}\n}},", models.join(",\n"))?;
            writeln!(out, "\"embeddings\": {{\n{}\n}}}}", embeddings.join(",\n"))
        })
    }

    pub(crate) fn ids(&self) -> impl Iterator<Item = &str> {
        self.models.keys().map(String::as_str)
    }

    pub(super) fn get(&self, id: &str) -> Option<&ModelInfo> {
        self.models.get(id)?.resolve(id)
    }

    pub(super) fn embedding_price(&self, id: &str) -> Option<f64> {
        self.embeddings.get(id).copied()
    }
}

impl fmt::Debug for Catalog {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Catalog({} models)", self.models.len())
    }
}
