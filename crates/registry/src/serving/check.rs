//! Checks a prompt file, a directory or a published prompt.

use std::path::Path;

use cuecard_runtime::{Checked, Options, Result};

use crate::model::Reference;
use crate::state::Registry;

impl Registry {
    /// Checks the prompt file at `path`, or every prompt under that directory that git does not ignore. If `path`
    /// is neither, it is treated as a reference to a published prompt.
    ///
    /// A prompt in a directory with its own settings is checked with those settings. Fragments are checked
    /// through the prompts that use them.
    pub fn check_path(&self, path: impl AsRef<Path>, options: &Options) -> Result<Vec<Checked>> {
        let path = path.as_ref();
        match path.to_str() {
            Some(reference) if !path.is_dir() && Reference::parse(reference).is_ok() => {
                let diagnostics = self.runtime().check(&*self.resolve(reference)?, options);
                Ok(vec![Checked { path: path.to_owned(), diagnostics }])
            }
            _ => self.runtime().check_files(path, options),
        }
    }
}
