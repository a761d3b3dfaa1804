//! Checks prompt files without inputs: one file, or every prompt below a folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cuecard_compiler::Prompt;
use cuecard_core::{Code, Diagnostic, Error};
use ignore::WalkBuilder;
use serde::Serialize;

use crate::names::is_path;
use crate::options::Options;
use crate::runtime::Runtime;
use crate::settings::Settings;
use crate::{Result, disk};

/// What was found in one prompt file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Checked {
    /// The file.
    pub path: PathBuf,
    /// Its errors and warnings.
    pub diagnostics: Vec<Diagnostic>,
}

impl Runtime {
    /// Everything worth saying about a loaded prompt: unused inputs, required text that cannot fit,
    /// an order that spoils prefix caching, and retired models. Without any model, its size is not checked.
    pub fn check(&self, prompt: &Prompt, options: &Options) -> Vec<Diagnostic> {
        let checked = self.with_context(prompt, options, None, |context| {
            Ok(cuecard_compiler::check(prompt, Some(context)))
        });
        let mut found = checked.unwrap_or_else(|no_card| {
            let unknown =
                Some(no_card.first().clone()).filter(|mistake| mistake.code != Code::NoModel);
            let locked = prompt.check_guard(&self.settings().guard).err();
            let locked = locked.iter().flat_map(Error::diagnostics).cloned();
            unknown.into_iter().chain(locked).chain(cuecard_compiler::check(prompt, None)).collect()
        });
        let (fallback, place) = prompt.fallback();
        found
            .extend(fallback.iter().filter_map(|id| Some(self.card(id).err()?.at(place.cloned()))));
        found.extend(crate::reply::check_schema(prompt, &self.cache).err());
        found.extend(self.retirement_warnings(prompt, options));
        found
    }

    /// Loads and checks the prompt file at `path`, or each one below that folder which git does not
    /// ignore. One in a folder with settings of its own is checked under those. Fragments are checked through the prompts that use them.
    pub fn check_files(&self, path: impl AsRef<Path>, options: &Options) -> Result<Vec<Checked>> {
        let path = path.as_ref();
        self.settings().reading(path)?;
        let metadata = path
            .metadata()
            .map_err(|error| disk::failure("read", &path.to_string_lossy(), &error))?;
        let (folder, paths) = (
            path,
            if metadata.is_dir() { self.prompts_below(path)? } else { vec![path.to_owned()] },
        );
        let (mut checked, mut fragments) = (Vec::new(), BTreeSet::new());
        let mut projects = BTreeMap::new();
        for path in paths {
            let runtime = match Settings::within(folder, &path) {
                Some(file) => projects
                    .entry(file)
                    .or_insert_with_key(|file| Settings::load(file).map(Self::new))
                    .clone(),
                None => Ok(self.clone()),
            };
            let diagnostics = match runtime.and_then(|runtime| Ok((runtime.load(&path)?, runtime)))
            {
                Ok((prompt, runtime)) => {
                    fragments.extend(
                        prompt.fragments().iter().map(|name| disk::folder(&path).join(name)),
                    );
                    runtime.check(&prompt, options)
                }
                Err(error) => error.diagnostics().to_vec(),
            };
            checked.push(Checked { path, diagnostics });
        }
        // A fragment that is a group has `sections` too, and so looked like a prompt.
        checked.retain(|file| !fragments.contains(&file.path));
        Ok(checked)
    }

    /// The YAML files that have a prompt's top-level key. This goes by their lines, so that a prompt
    /// which is not valid YAML is found too.
    fn prompts_below(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        let mut prompts = Vec::new();
        for entry in WalkBuilder::new(folder).sort_by_file_path(Path::cmp).build() {
            let path =
                entry.map_err(|error| Diagnostic::error(Code::Io, error.to_string()))?.into_path();
            let is_key = |line: &str| {
                ["sections:", "system_prompt:"].iter().any(|key| line.starts_with(key))
            };
            // A file that cannot be read may be a prompt, and checking it will say what is wrong.
            let is_prompt = || {
                disk::document(&path, &self.settings().limits)
                    .map_or(true, |file| file.text.lines().any(is_key))
            };
            if is_path(&path) && path.is_file() && is_prompt() {
                prompts.push(path.strip_prefix(".").map_or_else(|_| path.clone(), Path::to_owned));
            }
        }
        if prompts.is_empty() {
            let message = format!("there is no prompt file below {}", folder.display());
            Err(Diagnostic::error(Code::NoPrompts, message)
                .cli_hint("start one with `cuecard init`"))?;
        }
        Ok(prompts)
    }
}
