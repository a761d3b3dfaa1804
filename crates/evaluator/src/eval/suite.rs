//! A suite: its cases, and what they are run on.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuecard_compiler::{Attachment, Inputs, Origin, Prompt};
use cuecard_core::Diagnostic;
use cuecard_eval::{Check, CheckSpec, GateRules, InputsOf};
use cuecard_runtime::Records;

use super::case::Case;

/// Cases with their checks. `Engine::load_suite` gives one. The default has none, and serves the injection
/// suite and a rewrite that is not tested.
#[derive(Debug, Clone, Default)]
pub struct Suite {
    pub(crate) name: String,
    /// What its paths are relative to.
    pub(crate) folder: PathBuf,
    /// The files in memory that its paths stand for, by their names.
    pub(super) attached: Vec<Attachment>,
    /// The file that its cases are read from.
    pub(super) cases_file: Option<PathBuf>,
    pub(crate) prompts: Vec<String>,
    pub(crate) models: Vec<String>,
    pub(crate) judge: Option<String>,
    pub(crate) grants: Vec<String>,
    pub(crate) repeats: Option<u32>,
    pub(crate) concurrency: Option<usize>,
    pub(crate) rate_limit: Option<f64>,
    pub(crate) gate: GateRules,
    /// What every case has, unless it says otherwise.
    pub inputs: Inputs,
    pub(super) checks: Vec<Check>,
    /// The checks for every case that read its fields.
    pub(super) templates: Vec<CheckSpec>,
    pub(super) cases: Cases,
    /// The names of the fields that any case has and no check reads.
    pub fields: BTreeSet<String>,
    /// The names of the fields that seem to hold the expected reply of a case whose checks do not read them.
    pub(super) unread_expectations: BTreeSet<String>,
    /// The `not-tool-call` checks of the suite and of its cases, each once.
    pub(super) forbidden_calls: Vec<Check>,
    pub(super) warnings: Vec<Diagnostic>,
}

#[derive(Debug, Clone)]
pub(super) enum Cases {
    Listed(Arc<[Case]>),
    /// With the position of each. A case is made when it is needed, so a file costs little more than its size.
    File(Arc<Records>, Arc<[usize]>),
}

impl Default for Cases {
    fn default() -> Self {
        Self::Listed(Arc::default())
    }
}

impl Suite {
    /// How many cases it has.
    pub fn len(&self) -> usize {
        match &self.cases {
            Cases::Listed(cases) => cases.len(),
            Cases::File(_, positions) => positions.len(),
        }
    }

    /// The REFs of the prompts that it names.
    pub fn prompts(&self) -> &[String] {
        &self.prompts
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(crate) fn case(&self, index: usize) -> Result<Cow<'_, Case>, Diagnostic> {
        match &self.cases {
            Cases::Listed(cases) => Ok(Cow::Borrowed(&cases[index])),
            Cases::File(records, positions) => {
                Case::of_record(records.get(positions[index])?, index, self).map(Cow::Owned)
            }
        }
    }

    /// `file`, from memory if one of its name is there.
    pub(super) fn found(&self, file: &Attachment) -> Attachment {
        let is_path = matches!(file.origin, Origin::Path(_));
        let own = self.attached.iter().find(|own| is_path && own.file_name() == file.file_name());
        Attachment { origin: own.unwrap_or(file).origin.clone(), ..file.clone() }
    }

    /// Those of a case's `inputs` that `prompt` takes, as its types.
    pub(crate) fn fitted(&self, inputs: &Inputs, prompt: &Prompt) -> Result<Inputs, Diagnostic> {
        inputs
            .fitted(prompt, &self.folder)?
            .map_files(|files| Ok(files.iter().map(|file| self.found(file)).collect()))
    }

    /// What reads the inputs of its cases for a run, which may outlive it.
    pub(super) fn inputs_of(&self) -> Arc<InputsOf> {
        let suite = self.clone();
        // Each case was read when the suite was loaded, so none fails now.
        Arc::new(move |index| {
            serde_json::Value::from(
                suite.case(index).map(|case| case.inputs.to_json()).unwrap_or_default(),
            )
            .to_string()
        })
    }

    /// Whether it can be the suite that a prompt names by `path`, from a folder that is not known.
    pub(super) fn may_be(&self, path: &str) -> bool {
        let named = Path::new(path)
            .components()
            .filter(|part| matches!(part, std::path::Component::Normal(_)));
        let folder = Path::new(".").join(&self.folder);
        folder
            .canonicalize()
            .unwrap_or(folder)
            .join(&self.name)
            .ends_with(PathBuf::from_iter(named))
    }

    /// The first case with each set of inputs, and whether it [has a safety check](Case::has_safety_check).
    pub(crate) fn distinct_cases(&self) -> Result<Vec<(usize, bool)>, Diagnostic> {
        let (mut seen, mut cases) = (HashSet::new(), Vec::new());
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

    /// The names of its cases' inputs. Without any, that of the short form's.
    pub(crate) fn field_names(&self) -> Vec<String> {
        let names: Vec<String> =
            self.fields.difference(&self.unread_expectations).cloned().collect();
        if names.is_empty() { vec!["input".to_owned()] } else { names }
    }

    /// The suite's checks, and then those of `case`.
    pub(crate) fn checks_of<'a>(&'a self, case: &'a Case) -> impl Iterator<Item = &'a Check> {
        self.checks.iter().chain(&case.checks)
    }

    /// Whether any of its checks reads the field `name`.
    pub(super) fn reads(&self, name: &str) -> bool {
        self.templates
            .iter()
            .flat_map(CheckSpec::reads)
            .any(|read| cuecard_core::is_same_column(&read, name))
    }
}
