//! Finds the files of a model that runs in this process, and downloads them once if necessary.

use std::path::Path;

use cuecard_core::{Code, Diagnostic};
use cuecard_embed::WEIGHTS_FILE;

use crate::config::model_location::ModelLocation;
use crate::config::{Options, Settings};
use crate::download::Download;

/// The files of one model.
pub(super) struct ModelFiles<'a> {
    pub(super) location: &'a ModelLocation,
    /// The directory in the cache that models of this kind are downloaded to.
    pub(super) cache_subdir: &'a str,
    pub(super) required: &'a [&'a str],
    pub(super) optional: &'a [&'a str],
    /// The hint that says which models are supported.
    pub(super) hint: &'a str,
}

impl ModelFiles<'_> {
    pub(super) fn name(&self) -> String {
        match self.location {
            ModelLocation::Hub(name) => name.clone(),
            ModelLocation::Path(dir) => dir.display().to_string(),
        }
    }

    /// Identifies the model. The files in a directory may be replaced, so their sizes and times are part of its ID.
    pub(super) fn id(&self) -> String {
        match self.location {
            ModelLocation::Hub(name) => format!("local {name}"),
            ModelLocation::Path(dir) => {
                let stamp = |name| {
                    dir.join(name).metadata().ok().map(|file| (file.len(), file.modified().ok()))
                };
                let stamps = Vec::from_iter(self.required.iter().chain(self.optional).map(stamp));
                format!("local {:?} {stamps:?}", std::path::absolute(dir).ok())
            }
        }
    }

    /// Calls `load` with the directory that has the files, after downloading them if necessary.
    pub(super) fn load<T>(
        &self,
        settings: &Settings,
        options: &Options,
        load: impl Fn(&Path) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let Self { location, cache_subdir, required, optional, hint } = *self;
        let name = match location {
            ModelLocation::Path(dir) => return load(dir),
            ModelLocation::Hub(name) => name,
        };
        let dir = settings.cache_dir().join(cache_subdir).join(name);
        if !dir.join(WEIGHTS_FILE).is_file() {
            let download = Download { name, required, optional, hint };
            download.save(&dir, settings, options, |files| load(files).map(drop))?;
        }
        load(&dir)
    }

    /// Returns the error for files that cannot be loaded as a `kind` of model.
    pub(super) fn load_error(&self, kind: &str, cause: &cuecard_embed::Error) -> Diagnostic {
        let message = format!("cannot load the {kind} {}: {cause}", self.name());
        Diagnostic::error(Code::InvalidModel, message).hint(self.hint)
    }
}
