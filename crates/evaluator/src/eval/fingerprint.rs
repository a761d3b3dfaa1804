//! Computes the fingerprint of a suite, which ties a verdict to what the suite tested.

use std::collections::BTreeSet;
use std::path::Path;

use cuecard_compiler::{Attachment, Environment as _, Origin, Prompt};
use cuecard_core::is_same_column;
use cuecard_eval::{Check, Custom, SuiteFingerprint};
use cuecard_runtime::{Options, Result, disk};
use serde_json::{Map, Value};

use super::{Case, Suite};
use crate::evaluator::Evaluator;

/// The settings of a suite that a run may override.
pub(super) struct RunSettings<'a> {
    pub(super) repeats: u32,
    pub(super) grants: &'a [String],
    pub(super) judge: Option<&'a str>,
}

impl Evaluator {
    /// Returns the fingerprint of `suite` without any overrides, for the `prompt` that names it.
    pub(crate) fn default_fingerprint(
        &self,
        suite: &Suite,
        prompt: &Prompt,
    ) -> Result<SuiteFingerprint> {
        let judge =
            suite.judge.as_ref().map(|judge| self.runtime().model_info(judge)).transpose()?;
        let settings = RunSettings {
            repeats: suite.repeats.unwrap_or(1),
            grants: &suite.grants,
            judge: judge.as_ref().map(|model_info| model_info.id.as_str()),
        };
        self.fingerprint(suite, &[prompt], &settings)
    }

    /// Returns the fingerprint of `suite` under `settings`. The `prompts` determine which inputs are files.
    pub(super) fn fingerprint(
        &self,
        suite: &Suite,
        prompts: &[&Prompt],
        settings: &RunSettings<'_>,
    ) -> Result<SuiteFingerprint> {
        let mut fingerprint = SuiteFingerprint::new(suite.gate, settings.repeats, settings.grants);
        let mut seen_paths = BTreeSet::new();
        for index in 0..suite.len() {
            let case = suite.case(index)?;
            fingerprint.add_case(tested_inputs(&case), suite.checks_of(&case), settings.judge);
            let mut files = input_files(suite, &case, prompts);
            if !self.runtime().settings().confined {
                files.extend(scripts(suite, &case));
            }
            for file in files {
                let is_new = match &file.origin {
                    Origin::Path(path) => seen_paths.insert(path.clone()),
                    Origin::Bytes(_) => true,
                };
                if is_new {
                    self.add_files(&file, &mut fingerprint);
                }
            }
        }
        Ok(fingerprint)
    }

    /// Adds `file` to the fingerprint, or every matching file if it is a directory or a pattern. Unreadable files
    /// are skipped. On a server, no path is readable.
    fn add_files(&self, file: &Attachment, fingerprint: &mut SuiteFingerprint) {
        let Ok(limits) = self.runtime().settings().check_attachment_access(file) else { return };
        let matching_files =
            self.runtime().environment(&Options::default(), None).list(file).unwrap_or_default();
        for file in matching_files.unwrap_or_else(|| vec![file.clone()]) {
            if let Ok(content) = disk::read_attachment(&file, limits) {
                fingerprint.add_file(file.file_name(), &content);
            }
        }
    }
}

/// Returns the fields of `case` without its ID, checks and empty cells, so that adding a column changes nothing.
fn tested_inputs(case: &Case) -> Map<String, Value> {
    let mut inputs = case.inputs.to_json();
    // A `description` column may well be an input too.
    inputs.retain(|name, value| {
        (!Case::is_reserved(name) || is_same_column(name, "description")) && value != ""
    });
    inputs
}

/// Returns the files that `case` passes to any of `prompts`.
fn input_files(suite: &Suite, case: &Case, prompts: &[&Prompt]) -> Vec<Attachment> {
    let mut files = Vec::new();
    for prompt in prompts {
        let Ok(inputs) = suite.inputs_for(&case.inputs, prompt) else { continue };
        for input in prompt.inputs() {
            files.extend_from_slice(inputs.attachments(&input.name));
        }
    }
    files
}

/// Returns the files named in the commands of the case's `program` checks.
fn scripts(suite: &Suite, case: &Case) -> Vec<Attachment> {
    let mut files = Vec::new();
    for custom in suite.checks_of(case).filter_map(Check::custom) {
        if let Custom::Program(words) = custom {
            // An absolute path, such as an interpreter's, differs between machines.
            let relative = words.iter().filter(|word| Path::new(word).is_relative());
            let paths = relative.map(|word| suite.dir.join(word));
            files.extend(paths.filter(|path| path.is_file()).map(Attachment::path));
        }
    }
    files
}
