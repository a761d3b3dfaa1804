//! Decides whether a name in the settings is a local path or a model on Hugging Face.

use std::path::{Path, PathBuf};

/// Where a model's files are.
#[derive(Debug, Clone)]
pub(crate) enum ModelLocation {
    Path(PathBuf),
    /// A repository, as `owner/model` or `owner/model@revision`.
    Hub(String),
}

impl ModelLocation {
    /// Resolves `name`, unless it is neither a path nor a repository. A relative path starts at `dir`.
    pub(super) fn resolve(name: &str, dir: &Path) -> Option<Self> {
        let path_in_home =
            name.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
        let path = path_in_home.unwrap_or_else(|| dir.join(name));
        if path.exists() || name.starts_with(['.', '~']) || Path::new(name).is_absolute() {
            return Some(Self::Path(path));
        }
        let is_valid_segment = |segment: &str| {
            segment.starts_with(|c: char| c.is_ascii_alphanumeric())
                && segment.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let (repository, revision) = split_revision(name);
        let (owner, model) = repository.split_once('/')?;
        [owner, model, revision]
            .into_iter()
            .all(is_valid_segment)
            .then(|| Self::Hub(name.to_owned()))
    }
}

/// Splits `owner/model@revision` into the repository and the revision, which defaults to `main`.
pub(crate) fn split_revision(name: &str) -> (&str, &str) {
    name.split_once('@').unwrap_or((name, "main"))
}
