//! Loads prompts from their source files, on disk or in the store.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use cuecard_compiler::Prompt;
use cuecard_runtime::{Result, disk, prompt_weight};
use cuecard_store::Transaction;

use super::lookup::read_files;
use crate::model::{PromptFiles, Version};
use crate::state::{CachedPrompt, Registry};
use crate::store;

impl Registry {
    /// Loads the prompt file at `path`, and also returns the text of every file that loading it reads.
    pub fn read_files(&self, path: impl AsRef<Path>) -> Result<(Prompt, PromptFiles)> {
        let path = path.as_ref();
        let limits = self.runtime().settings().check_path_access(path)?;
        let document = disk::read_document(path, limits)?;
        let main = path.file_name().unwrap_or_default().to_string_lossy();
        let files = RefCell::new(BTreeMap::from([(main.to_string(), document.text.to_string())]));
        let prompt = Prompt::parse(&document, &|relative| {
            let fragment = disk::read_fragment(disk::parent_dir(path), relative, limits)?;
            files.borrow_mut().insert(relative.to_owned(), fragment.text.to_string());
            Ok(fragment)
        })?;
        Ok((prompt, PromptFiles { main: main.into_owned(), files: files.into_inner() }))
    }

    /// Loads a published version and verifies its checksum. Versions are immutable, so the result is cached.
    pub(crate) fn load_version(
        &self,
        tx: &mut Transaction,
        stored: &Version,
    ) -> Result<CachedPrompt> {
        let Version { name, version, checksum, .. } = stored;
        self.caches.versions.get_or_insert_with(
            &[name, version, checksum].map(String::clone),
            || {
                let files = read_files(tx, stored)?;
                let prompt = files.load()?;
                if *prompt.identity().checksum != **checksum {
                    return Err(store::damaged(format!(
                        "the text of {name}@{version} does not have its checksum"
                    ))
                    .into());
                }
                let bytes = prompt_weight(files.files.values());
                let prompt = Arc::new(prompt.published_as(name, version));
                Ok((CachedPrompt { prompt, bytes }, bytes))
            },
        )
    }
}
