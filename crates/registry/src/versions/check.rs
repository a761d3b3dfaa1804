//! Checks a prompt file, a directory or a published prompt.

use std::path::Path;

use cuecard_runtime::{Checked, Options, Result};

use super::Reference;
use crate::handle::Registry;

impl Registry {
    /// Loads and checks the prompt file at `path`, or each one below that folder which git does not
    /// ignore. One in a folder with settings of its own is checked under those. Fragments are checked through the prompts that use them. What is neither is taken for a REF.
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
