//! Checks prompts without inputs: a loaded prompt, one file, or every prompt file in a directory.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use cuecard_compiler::Prompt;
use cuecard_core::{Code, Diagnostic};
use ignore::WalkBuilder;
use serde::Serialize;

use super::retirement::NOTICE_DAYS;
use crate::Result;
use crate::config::{Options, Settings, is_path};
use crate::files::disk;
use crate::json::check_schema;
use crate::runtime::Runtime;

/// The result of checking one prompt file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Checked {
    /// The path of the file.
    pub path: PathBuf,
    /// The errors and warnings that were found.
    pub diagnostics: Vec<Diagnostic>,
}

impl Runtime {
    /// Checks a loaded prompt for problems: unused inputs, required text that cannot fit, a section order that
    /// defeats prompt caching, and retired models. If no model is specified, its size is not checked.
    pub fn check(&self, prompt: &Prompt, options: &Options) -> Vec<Diagnostic> {
        let checked = self.with_context(prompt, options, None, |context| {
            Ok(cuecard_compiler::check(prompt, Some(context)))
        });
        let mut diagnostics =
            checked.unwrap_or_else(|error| self.check_without_model(prompt, error.first()));
        let (fallbacks, location) = prompt.fallback();
        for id in fallbacks {
            if let Err(error) = self.model_info(id) {
                diagnostics.push(error.at(location.cloned()));
            }
        }
        if let Err(error) = check_schema(prompt, &self.cache) {
            diagnostics.push(error);
        }
        diagnostics.extend(self.retirement_warnings(prompt, options, NOTICE_DAYS));
        diagnostics
    }

    /// Runs the checks that need no model, after `model_error` prevented the others.
    fn check_without_model(&self, prompt: &Prompt, model_error: &Diagnostic) -> Vec<Diagnostic> {
        let mut diagnostics = Vec::new();
        if model_error.code != Code::NoModel {
            diagnostics.push(model_error.clone());
        }
        if let Err(error) = prompt.check_guard(&self.settings().guard) {
            diagnostics.extend_from_slice(error.diagnostics());
        }
        diagnostics.extend(cuecard_compiler::check(prompt, None));
        diagnostics
    }

    /// Loads and checks the prompt file at `path`, or every prompt file in that directory that git does not ignore.
    ///
    /// A prompt in a nested project is checked with that project's settings. Fragments are checked as part of the
    /// prompts that use them.
    pub fn check_files(&self, path: impl AsRef<Path>, options: &Options) -> Result<Vec<Checked>> {
        let root = path.as_ref();
        self.settings().check_path_access(root)?;
        let metadata = root
            .metadata()
            .map_err(|error| disk::io_error("read", &root.to_string_lossy(), &error))?;
        let paths =
            if metadata.is_dir() { self.find_prompt_files(root)? } else { vec![root.to_owned()] };
        let mut checked = Vec::new();
        let mut fragments = BTreeSet::new();
        let mut nested_runtimes = BTreeMap::new();
        for path in paths {
            let runtime = match Settings::find_nested(root, &path) {
                Some(file) => nested_runtimes
                    .entry(file)
                    .or_insert_with_key(|file| Settings::load(file).map(Self::new))
                    .clone(),
                None => Ok(self.clone()),
            };
            let loaded = runtime.and_then(|runtime| Ok((runtime.load(&path)?, runtime)));
            let diagnostics = match loaded {
                Ok((prompt, runtime)) => {
                    fragments.extend(
                        prompt.fragments().iter().map(|name| disk::parent_dir(&path).join(name)),
                    );
                    runtime.check(&prompt, options)
                }
                Err(error) => error.diagnostics().to_vec(),
            };
            checked.push(Checked { path, diagnostics });
        }
        // A group fragment also has a `sections` key, so it was mistaken for a prompt above.
        checked.retain(|file| !fragments.contains(&file.path));
        Ok(checked)
    }

    /// Finds the YAML files in `dir` that have one of a prompt's top-level keys. It matches lines instead of
    /// parsing, so that a prompt with invalid YAML is found too.
    fn find_prompt_files(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let mut prompts = Vec::new();
        for entry in WalkBuilder::new(dir).sort_by_file_path(Path::cmp).build() {
            let path =
                entry.map_err(|error| Diagnostic::error(Code::Io, error.to_string()))?.into_path();
            let is_prompt_key = |line: &str| {
                ["sections:", "system_prompt:"].iter().any(|key| line.starts_with(key))
            };
            // An unreadable file may be a prompt, and checking it will report the problem.
            let is_prompt = || {
                disk::read_document(&path, &self.settings().limits)
                    .map_or(true, |file| file.text.lines().any(is_prompt_key))
            };
            if is_path(&path) && path.is_file() && is_prompt() {
                prompts.push(path.strip_prefix(".").map_or_else(|_| path.clone(), Path::to_owned));
            }
        }
        if prompts.is_empty() {
            let message = format!("there are no prompt files in {}", dir.display());
            return Err(Diagnostic::error(Code::NoPrompts, message)
                .cli_hint("create one with `cuecard init`")
                .into());
        }
        Ok(prompts)
    }
}
