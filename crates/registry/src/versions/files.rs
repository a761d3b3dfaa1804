//! A prompt with every file that it reads, so that it loads the same way for good.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::Path;

use cuecard_compiler::{Document, Prompt};
use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Result, disk};
use serde::{Deserialize, Serialize};

use crate::handle::Registry;

/// The text of a prompt file, of its fragments and of the steps of its chain.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PromptFiles {
    /// The name of the prompt file itself.
    pub main: String,
    /// Each text by its path from that file's folder, with `/` between the parts.
    pub files: BTreeMap<String, String>,
}

impl Registry {
    /// The like of [`Self::load`], with the text of every file that loading reads.
    pub fn read_files(&self, path: impl AsRef<Path>) -> Result<(Prompt, PromptFiles)> {
        let (path, limits) = (path.as_ref(), self.runtime().settings().reading(path.as_ref())?);
        let (document, main) =
            (disk::document(path, limits)?, path.file_name().unwrap_or_default().to_string_lossy());
        let files = RefCell::new(BTreeMap::from([(main.to_string(), document.text.to_string())]));
        let prompt = Prompt::parse(&document, &|relative| {
            let fragment = disk::fragment(disk::folder(path), relative, limits)?;
            files.borrow_mut().insert(relative.to_owned(), fragment.text.to_string());
            Ok(fragment)
        })?;
        Ok((prompt, PromptFiles { main: main.into_owned(), files: files.into_inner() }))
    }
}

impl PromptFiles {
    /// Loads the prompt, which can read no file but these.
    pub fn load(&self) -> Result<Prompt> {
        self.load_noting(&|_| ())
    }

    /// The prompt, and only those of the files that it reads.
    pub(super) fn pruned(mut self) -> Result<(Prompt, Self)> {
        let read = RefCell::new(Vec::new());
        let prompt = self.load_noting(&|name| read.borrow_mut().push(name.to_owned()))?;
        self.files.retain(|name, _| read.borrow().contains(name));
        Ok((prompt, self))
    }

    fn load_noting(&self, note: &dyn Fn(&str)) -> Result<Prompt> {
        let document = |name: &str| {
            note(name);
            self.files
                .get(name)
                .map(|text| Document::new(name, text))
                .ok_or_else(|| "it is not among the prompt's files".to_owned())
        };
        let main = document(&self.main).map_err(|why| {
            Diagnostic::error(Code::InvalidPrompt, format!("cannot load `{}`: {why}", self.main))
        })?;
        Prompt::parse(&main, &document)
    }
}
