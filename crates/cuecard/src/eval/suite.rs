//! A suite: its cases, and what they are run on.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuecard_compiler::{Attachment, Document, Inputs, Literal, Located, Origin, Prompt};
use cuecard_core::Diagnostic;
use cuecard_eval::{Check, CheckSpec, GateRules, InputsOf};
use indexmap::IndexMap;
use serde::de::value::SeqAccessDeserializer;
use serde::{Deserialize, Deserializer, de};

use super::case::{Case, WrittenCase, WrittenCheck, literal_inputs};
use crate::records::Records;
use crate::registry::{Name, suite_name};
use crate::{Engine, Options, Result, disk, is_path};

/// Cases with their checks. [`Engine::load_suite`] gives one. The default has none, and serves the injection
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
    pub(super) inputs: Inputs,
    pub(super) checks: Vec<Check>,
    /// The checks for every case that read its fields.
    pub(super) templates: Vec<CheckSpec>,
    pub(super) cases: Cases,
    /// The names of the fields that any case has and no check reads.
    pub(super) fields: BTreeSet<String>,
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

/// The other names are promptfoo's.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    /// For the file's readers.
    description: Option<String>,
    #[serde(alias = "prompts")]
    prompt: Option<OneOrMore<String>>,
    #[serde(alias = "models")]
    model: Option<OneOrMore<String>>,
    judge: Option<String>,
    grants: Vec<String>,
    repeats: Option<u32>,
    concurrency: Option<usize>,
    rate_limit: Option<f64>,
    gate: Option<Located<GateRules>>,
    inputs: IndexMap<String, Literal>,
    checks: Vec<Located<WrittenCheck>>,
    #[serde(alias = "tests")]
    cases: Option<OneOrMore<Located<WrittenCase>>>,
}

/// One text, or a list.
enum OneOrMore<T> {
    One(String),
    More(Vec<T>),
}

// By hand, since an untagged enum would lose the place of a mistake.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(std::marker::PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for Either<T> {
            type Value = OneOrMore<T>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a text or a list")
            }

            fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
                Ok(OneOrMore::One(text.to_owned()))
            }

            fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
                Vec::deserialize(SeqAccessDeserializer::new(items)).map(OneOrMore::More)
            }
        }

        deserializer.deserialize_any(Either(std::marker::PhantomData))
    }
}

fn names(written: Option<OneOrMore<String>>) -> Vec<String> {
    match written {
        Some(OneOrMore::One(name)) => vec![name],
        Some(OneOrMore::More(names)) => names,
        None => Vec::new(),
    }
}

impl Engine {
    /// Loads the suite at `path`: YAML, or only its cases as a table or JSON Lines. Every case and check is
    /// known to be sound before any model is called.
    pub fn load_suite(&self, path: impl AsRef<Path>, options: &Options) -> Result<Suite> {
        let (path, limits) = (path.as_ref(), self.settings().reading(path.as_ref())?);
        self.suite(
            path,
            is_path(path).then(|| disk::document(path, limits)).transpose()?,
            Vec::new(),
            options,
        )
    }

    /// The suite in `yaml`, as if that were the file at `path`.
    pub fn parse_suite(&self, path: &str, yaml: &str, options: &Options) -> Result<Suite> {
        self.suite(path.as_ref(), Some(Document::new(path, yaml)), Vec::new(), options)
    }

    /// The like of [`Self::parse_suite`], where a path stands for the one of `files` that has its file name.
    /// Without `yaml`, `path` is that of the cases.
    pub fn suite_with_files(
        &self,
        path: &str,
        yaml: Option<&str>,
        files: Vec<Attachment>,
        options: &Options,
    ) -> Result<Suite> {
        self.suite(path.as_ref(), yaml.map(|yaml| Document::new(path, yaml)), files, options)
    }

    fn suite(
        &self,
        path: &Path,
        document: Option<Document>,
        attached: Vec<Attachment>,
        options: &Options,
    ) -> Result<Suite> {
        let mut suite = Suite {
            name: suite_name(path),
            folder: disk::folder(path).to_owned(),
            attached,
            ..Suite::default()
        };
        Name::Foreign("name of a suite").check(&suite.name)?;
        let file = document
            .map_or_else(|| Ok(Some(path.to_owned())), |document| suite.read(&document, self))?;
        if let Some(file) = file {
            let records = self.records(&suite.found(&Attachment::path(&file)), options)?;
            suite.cases_file = Some(file);
            let positions = records.positions().collect();
            suite.warnings = records.warnings().to_vec();
            suite.cases = Cases::File(Arc::new(records), positions);
        }
        suite.check_cases()?;
        Ok(suite)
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
    fn found(&self, file: &Attachment) -> Attachment {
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

    /// Refuses `path` as the place for a report if its cases are there.
    pub fn check_output(&self, path: &Path) -> Result<()> {
        let real = |path: &Path| path.canonicalize().ok();
        if real(path).is_some_and(|path| self.cases_file.as_deref().and_then(real) == Some(path)) {
            let message =
                format!("{} holds the cases, and a report would replace them", path.display());
            Err(Diagnostic::error("invalid-suite", message))?;
        }
        Ok(())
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
        if self.fields.is_empty() {
            vec!["input".to_owned()]
        } else {
            self.fields.iter().cloned().collect()
        }
    }

    /// The suite's checks, and then those of `case`.
    pub(crate) fn checks_of<'a>(&'a self, case: &'a Case) -> impl Iterator<Item = &'a Check> {
        self.checks.iter().chain(&case.checks)
    }

    /// Takes all from `document`, and gives the path of its cases if they are in a file.
    fn read(&mut self, document: &Document, engine: &Engine) -> Result<Option<PathBuf>> {
        let written =
            document.parse::<Option<Written>>(&engine.settings().limits)?.unwrap_or_default();
        // Scopes come from the key, and never from a request.
        if engine.settings().confined && !written.grants.is_empty() {
            Err(Diagnostic::error("invalid-request", "a suite that is sent cannot have `grants`"))?;
        }
        let placed = |reference: String| {
            if is_path(&reference) {
                self.folder.join(reference).to_string_lossy().into_owned()
            } else {
                reference
            }
        };
        self.prompts = names(written.prompt).into_iter().map(placed).collect();
        (self.models, self.judge, self.grants) =
            (names(written.model), written.judge, written.grants);
        (self.repeats, self.concurrency, self.rate_limit) =
            (written.repeats, written.concurrency, written.rate_limit);
        if let Some(gate) = written.gate {
            if !(gate.margin >= 0.5 && gate.margin < 100.0 && gate.min_cases > 0) {
                let message = "the gate's `margin` is in points, from 0.5 to under 100, and its `min_cases` is at least 1";
                Err(Diagnostic::error("invalid-suite", message).at(document.place(&gate)))?;
            }
            self.gate = gate.value;
        }
        self.inputs = literal_inputs(written.inputs, document);
        for check in written.checks {
            let place = document.place(&check);
            let spec = check.value.spec(document);
            match spec.reads().is_empty() {
                true => self.checks.push(Check::new(&spec).map_err(|mistake| mistake.at(place))?),
                false => self.templates.push(spec),
            }
        }
        let cases = match written.cases {
            Some(OneOrMore::One(path)) => {
                return Ok(Some(self.folder.join(path.trim_start_matches("file://"))));
            }
            Some(OneOrMore::More(cases)) => cases,
            None => Vec::new(),
        };
        let cases = cases.into_iter().enumerate().map(|(index, written)| {
            let at = written.with(());
            written
                .value
                .case(index, document, self, true)
                .map_err(|mistake| mistake.at(document.place(&at)))
        });
        self.cases = Cases::Listed(cases.collect::<Result<_, _>>()?);
        Ok(None)
    }

    fn check_cases(&mut self) -> Result<(), Diagnostic> {
        if self.is_empty() {
            return Err(Diagnostic::error(
                "invalid-suite",
                format!("the suite `{}` has no case", self.name),
            )
            .hint("give `cases` a list, or the path of a CSV or JSON Lines file"));
        }
        let (mut fields, mut unused) =
            (BTreeSet::new(), Vec::from_iter(self.attached.iter().map(Attachment::file_name)));
        unused.retain(|name| self.cases_file.as_ref().is_none_or(|path| !path.ends_with(name)));
        for index in 0..self.len() {
            let inputs = self.case(index)?.inputs.to_json();
            unused.retain(|name| !inputs.values().any(|value| value.to_string().contains(name)));
            fields.extend(inputs.into_iter().map(|(name, _)| name));
        }
        if !unused.is_empty() {
            let message =
                format!("neither the suite nor any case names {}", cuecard_core::listed(&unused));
            return Err(Diagnostic::error("invalid-suite", message)
                .hint("take that away; a suite has one file of cases, under `cases`"));
        }
        fields.retain(|name| !Case::is_reserved(name) && !self.reads(name));
        self.fields = fields;
        Ok(())
    }

    /// Whether any of its checks reads the field `name`.
    pub(super) fn reads(&self, name: &str) -> bool {
        self.templates
            .iter()
            .flat_map(CheckSpec::reads)
            .any(|read| cuecard_core::is_same_column(&read, name))
    }
}
