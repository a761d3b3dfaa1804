//! A self-contained copy of a prompt's source files, which always loads the same way.

use std::cell::RefCell;
use std::collections::BTreeMap;

use cuecard_compiler::{Document, Prompt};
use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::Result;
use serde::{Deserialize, Serialize};

/// The text of a prompt file, its fragments and its chained steps.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PromptFiles {
    /// The name of the main prompt file.
    pub main: String,
    /// Each file's text, keyed by its `/`-separated path relative to the main file's directory.
    pub files: BTreeMap<String, String>,
}

impl PromptFiles {
    /// Loads the prompt, without access to any other files.
    pub fn load(&self) -> Result<Prompt> {
        self.load_tracking(&|_| ())
    }

    /// Loads the prompt, and drops the files that it does not read.
    pub(crate) fn pruned(mut self) -> Result<(Prompt, Self)> {
        let read = RefCell::new(Vec::new());
        let prompt = self.load_tracking(&|name| read.borrow_mut().push(name.to_owned()))?;
        self.files.retain(|name, _| read.borrow().contains(name));
        Ok((prompt, self))
    }

    fn load_tracking(&self, on_read: &dyn Fn(&str)) -> Result<Prompt> {
        let document = |name: &str| {
            on_read(name);
            self.files
                .get(name)
                .map(|text| Document::new(name, text))
                .ok_or_else(|| "it is not among the prompt's files".to_owned())
        };
        let main = document(&self.main).map_err(|reason| {
            Diagnostic::error(Code::InvalidPrompt, format!("cannot load `{}`: {reason}", self.main))
        })?;
        Prompt::parse(&main, &document)
    }
}
