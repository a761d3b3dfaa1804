//! A loaded eval suite: its cases, its checks, and the prompts and models to run them on.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuecard_compiler::{Attachment, Inputs, Origin, Prompt};
use cuecard_core::Diagnostic;
use cuecard_eval::{Check, CheckSpec, GateRules, InputLoader};
use cuecard_runtime::Records;

use super::case::Case;

/// A list of test cases with their checks, as loaded by `load_suite`. The default suite is empty, which is enough
/// for the prompt injection suite and for an untested rewrite.
#[derive(Debug, Clone, Default)]
pub struct Suite {
    pub(crate) name: String,
    /// The directory that the suite's paths are relative to.
    pub(crate) dir: PathBuf,
    /// In-memory files, which replace paths with the same file name.
    pub(super) attached: Vec<Attachment>,
    /// The file that the cases are read from, if they are not listed in the suite.
    pub(super) cases_file: Option<PathBuf>,
    pub(crate) prompts: Vec<String>,
    pub(crate) models: Vec<String>,
    pub(crate) judge: Option<String>,
    /// The permission scopes that the calls are granted.
    pub(crate) grants: Vec<String>,
    pub(crate) repeats: Option<u32>,
    pub(crate) concurrency: Option<usize>,
    pub(crate) rate_limit: Option<f64>,
    pub(crate) gate: GateRules,
    /// The inputs shared by all cases, which a case may override.
    pub(crate) inputs: Inputs,
    /// The checks that are the same for every case.
    pub(super) checks: Vec<Check>,
    /// The checks for every case that refer to the case's fields, and so are built for each case.
    pub(super) templates: Vec<CheckSpec>,
    pub(super) cases: Cases,
    /// The names of the fields that any case has and no check reads.
    pub(crate) fields: BTreeSet<String>,
    /// The names of the fields that seem to hold an expected response, but that no check reads.
    pub(super) unread_expectations: BTreeSet<String>,
    /// The `not-tool-call` checks of the suite and of its cases, each once.
    pub(super) forbidden_calls: Vec<Check>,
    pub(super) warnings: Vec<Diagnostic>,
}

/// Where the cases of a suite are held.
#[derive(Debug, Clone)]
pub(super) enum Cases {
    /// Cases that are listed in the suite or generated, and so are already parsed.
    Inline(Arc<[Case]>),
    /// A case file and the position of each record. Cases are parsed on demand, to keep memory near the file's size.
    File(Arc<Records>, Arc<[usize]>),
}

impl Default for Cases {
    fn default() -> Self {
        Self::Inline(Arc::default())
    }
}

impl Suite {
    /// Returns the number of cases.
    pub fn len(&self) -> usize {
        match &self.cases {
            Cases::Inline(cases) => cases.len(),
            Cases::File(_, positions) => positions.len(),
        }
    }

    /// Returns the references of the prompts that the suite names.
    pub fn prompts(&self) -> &[String] {
        &self.prompts
    }

    /// Returns whether the suite has no cases.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn case(&self, index: usize) -> Result<Cow<'_, Case>, Diagnostic> {
        match &self.cases {
            Cases::Inline(cases) => Ok(Cow::Borrowed(&cases[index])),
            Cases::File(records, positions) => {
                Case::from_record(records.get(positions[index])?, index, self).map(Cow::Owned)
            }
        }
    }

    /// Resolves `file` to the in-memory file with the same name, if there is one.
    pub(super) fn resolve_file(&self, file: &Attachment) -> Attachment {
        let is_path = matches!(file.origin, Origin::Path(_));
        let in_memory = self
            .attached
            .iter()
            .find(|attached| is_path && attached.file_name() == file.file_name());
        Attachment { origin: in_memory.unwrap_or(file).origin.clone(), ..file.clone() }
    }

    /// Selects the `inputs` that `prompt` declares, and converts them to the declared types.
    pub(crate) fn inputs_for(
        &self,
        inputs: &Inputs,
        prompt: &Prompt,
    ) -> Result<Inputs, Diagnostic> {
        inputs
            .select_for(prompt, &self.dir)?
            .map_files(|files| Ok(files.iter().map(|file| self.resolve_file(file)).collect()))
    }

    /// Returns a function that reads a case's inputs by index, for a run that may outlive the suite.
    pub(super) fn input_loader(&self) -> Arc<InputLoader> {
        let suite = self.clone();
        // Each case was read when the suite was loaded, so none fails now.
        Arc::new(move |index| {
            serde_json::Value::from(
                suite.case(index).map(|case| case.inputs.to_json()).unwrap_or_default(),
            )
            .to_string()
        })
    }

    /// Returns whether this can be the suite that a prompt names as `path`, relative to an unknown directory.
    pub(super) fn matches_path(&self, path: &str) -> bool {
        let named = Path::new(path)
            .components()
            .filter(|part| matches!(part, std::path::Component::Normal(_)));
        let dir = Path::new(".").join(&self.dir);
        dir.canonicalize().unwrap_or(dir).join(&self.name).ends_with(named.collect::<PathBuf>())
    }

    /// Returns the index of the first case with each distinct set of inputs, and whether it
    /// [has a safety check](Case::has_safety_check).
    pub(crate) fn distinct_cases(&self) -> Result<Vec<(usize, bool)>, Diagnostic> {
        let mut seen = HashSet::new();
        let mut cases = Vec::new();
        for index in 0..self.len() {
            let case = self.case(index)?;
            let mut inputs = case.inputs.to_json();
            inputs.retain(|name, _| !Case::is_reserved(name));
            if seen.insert(serde_json::Value::from(inputs).to_string()) {
                cases.push((index, case.has_safety_check()));
            }
        }
        Ok(cases)
    }

    /// Returns the names of the cases' inputs, or the default name `input` if there are none.
    pub(crate) fn field_names(&self) -> Vec<String> {
        let names: Vec<String> =
            self.fields.difference(&self.unread_expectations).cloned().collect();
        if names.is_empty() { vec!["input".to_owned()] } else { names }
    }

    /// Returns the suite's checks, followed by those of `case`.
    pub(crate) fn checks_of<'a>(&'a self, case: &'a Case) -> impl Iterator<Item = &'a Check> {
        self.checks.iter().chain(&case.checks)
    }

    /// Returns whether any of the suite's checks reads the field `name`.
    pub(super) fn references_field(&self, name: &str) -> bool {
        self.templates
            .iter()
            .flat_map(CheckSpec::referenced_fields)
            .any(|read| cuecard_core::is_same_column(&read, name))
    }
}
