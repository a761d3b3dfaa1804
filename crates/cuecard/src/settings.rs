//! `cuecard.yaml`: what holds for every prompt of a project.

use std::path::Path;

use cuecard_compiler::{Document, Located};
use cuecard_core::Limits;
use cuecard_guard::{Guard, Policy};
use indexmap::IndexMap;
use serde::Deserialize;

use crate::models::{Description, Models};
use crate::{Result, disk};

pub(crate) const FILE_NAME: &str = "cuecard.yaml";

/// A project's settings. The default is the built-in models and limits.
#[derive(Debug, Clone, Default)]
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
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    model: Option<String>,
    models: Option<IndexMap<String, Located<Description>>>,
    limits: Option<Limits>,
    guard: Option<Policy>,
}

impl Settings {
    /// The settings in the file at `path`.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::read(&disk::document(path.as_ref(), &Limits::default())?)
    }

    /// The settings in `yaml`.
    pub fn parse(yaml: &str) -> Result<Self> {
        Self::read(&Document::new(FILE_NAME, yaml))
    }

    /// The settings in the nearest `cuecard.yaml` at or above `start`, a file or a folder; failing
    /// that, at or above the current folder; failing that, the default.
    pub fn discover(start: impl AsRef<Path>) -> Result<Self> {
        let starts = [start.as_ref(), Path::new(".")].map(|start| start.canonicalize().ok());
        let folders = starts.iter().flatten().flat_map(|start| start.ancestors());
        let found = folders.map(|folder| folder.join(FILE_NAME)).find(|path| path.is_file());
        found.map_or_else(|| Ok(Self::default()), Self::load)
    }

    fn read(document: &Document) -> Result<Self> {
        let written = document.parse::<Option<Written>>(&Limits::default())?.unwrap_or_default();
        let mut models = Models::default();
        models.describe(written.models.unwrap_or_default(), document)?;
        let guard = Guard::default().with(&written.guard.unwrap_or_default())?;
        Ok(Self { model: written.model, models, guard, limits: written.limits.unwrap_or_default() })
    }
}
