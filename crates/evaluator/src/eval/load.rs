//! Loads a suite, and validates every case before any model is called.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cuecard_compiler::{Attachment, Document, Literal, Located};
use cuecard_core::{Code, Diagnostic};
use cuecard_eval::{Check, GateRules};
use cuecard_registry::suite_name;
use cuecard_runtime::{Name, Options, Result, disk, is_path};
use indexmap::IndexMap;
use serde::de::value::SeqAccessDeserializer;
use serde::{Deserialize, Deserializer, de};

use super::case::{Case, RawCase, RawCheck, literal_inputs};
use super::suite::{Cases, Suite};
use crate::evaluator::Evaluator;

/// A suite as written in its file. The aliases are promptfoo's names for the same keys.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SuiteFile {
    /// Only for people who read the file.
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
    checks: Vec<Located<RawCheck>>,
    #[serde(alias = "tests")]
    cases: Option<OneOrMore<Located<RawCase>>>,
}

/// A single string, or a list.
enum OneOrMore<T> {
    One(String),
    More(Vec<T>),
}

// This is written by hand, since an untagged enum would lose the location of an error.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMore<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMoreVisitor<T>(std::marker::PhantomData<T>);

        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for OneOrMoreVisitor<T> {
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

        deserializer.deserialize_any(OneOrMoreVisitor(std::marker::PhantomData))
    }
}

fn into_list(raw: Option<OneOrMore<String>>) -> Vec<String> {
    match raw {
        Some(OneOrMore::One(name)) => vec![name],
        Some(OneOrMore::More(names)) => names,
        None => Vec::new(),
    }
}

impl Evaluator {
    /// Loads the suite at `path`: a YAML file, or a table or JSON Lines file that holds only cases. Every case
    /// and check is validated before any model is called.
    pub fn load_suite(&self, path: impl AsRef<Path>, options: &Options) -> Result<Suite> {
        let path = path.as_ref();
        let limits = self.runtime().settings().check_path_access(path)?;
        self.build_suite(
            path,
            is_path(path).then(|| disk::read_document(path, limits)).transpose()?,
            Vec::new(),
            options,
        )
    }

    /// Parses the suite in `yaml` as if it had been read from `path`.
    pub fn parse_suite(&self, path: &str, yaml: &str, options: &Options) -> Result<Suite> {
        self.build_suite(path.as_ref(), Some(Document::new(path, yaml)), Vec::new(), options)
    }

    /// Parses a suite whose files are in memory. Each path in it resolves to the entry of `files` with the same
    /// file name. Without `yaml`, `path` names the case file.
    pub fn suite_with_files(
        &self,
        path: &str,
        yaml: Option<&str>,
        files: Vec<Attachment>,
        options: &Options,
    ) -> Result<Suite> {
        self.build_suite(path.as_ref(), yaml.map(|yaml| Document::new(path, yaml)), files, options)
    }

    /// Builds and validates a suite from its YAML `document` or, without one, from the case file at `path`.
    fn build_suite(
        &self,
        path: &Path,
        document: Option<Document>,
        attached: Vec<Attachment>,
        options: &Options,
    ) -> Result<Suite> {
        let mut suite = Suite {
            name: suite_name(path),
            dir: disk::parent_dir(path).to_owned(),
            attached,
            ..Suite::default()
        };
        Name::Foreign("name of a suite").check(&suite.name)?;
        let file = match document {
            Some(document) => suite.read(&document, self)?,
            None => Some(path.to_owned()),
        };
        if let Some(file) = file {
            let records =
                self.runtime().records(&suite.resolve_file(&Attachment::path(&file)), options)?;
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
    /// Fills the suite from `document`. If its cases are in a separate file, returns that file's path.
    fn read(&mut self, document: &Document, evaluator: &Evaluator) -> Result<Option<PathBuf>> {
        let raw = document
            .parse::<Option<SuiteFile>>(&evaluator.runtime().settings().limits)?
            .unwrap_or_default();
        // On a server, scopes come from the API key and never from the request.
        if evaluator.runtime().settings().confined && !raw.grants.is_empty() {
            return Err(Diagnostic::error(
                Code::InvalidRequest,
                "a suite sent to a server cannot have `grants`",
            )
            .into());
        }
        let resolve_path = |reference: String| {
            if is_path(&reference) {
                self.dir.join(reference).to_string_lossy().into_owned()
            } else {
                reference
            }
        };
        self.prompts = into_list(raw.prompt).into_iter().map(resolve_path).collect();
        self.models = into_list(raw.model);
        self.judge = raw.judge;
        self.grants = raw.grants;
        self.repeats = raw.repeats;
        self.concurrency = raw.concurrency;
        self.rate_limit = raw.rate_limit;
        if let Some(gate) = raw.gate {
            if !(gate.margin >= 0.5 && gate.margin < 100.0 && gate.min_cases > 0) {
                let message = "the gate's `margin` is in points, from 0.5 to under 100, and its `min_cases` is at least 1";
                return Err(Diagnostic::error(Code::InvalidSuite, message)
                    .at(document.location_of(&gate))
                    .into());
            }
            self.gate = gate.value;
        }
        self.inputs = literal_inputs(raw.inputs, document);
        for check in raw.checks {
            let place = document.location_of(&check);
            let spec = check.value.into_spec(document);
            if spec.referenced_fields().is_empty() {
                self.checks.push(Check::new(&spec).map_err(|error| error.at(place))?);
            } else {
                self.templates.push(spec);
            }
        }
        let cases = match raw.cases {
            Some(OneOrMore::One(path)) => {
                return Ok(Some(self.dir.join(path.trim_start_matches("file://"))));
            }
            Some(OneOrMore::More(cases)) => cases,
            None => Vec::new(),
        };
        let cases = cases.into_iter().enumerate().map(|(index, raw)| {
            let at = raw.with_value(());
            raw.value
                .into_case(index, document, self, true)
                .map_err(|error| error.at(document.location_of(&at)))
        });
        self.cases = Cases::Inline(cases.collect::<Result<_, _>>()?);
        Ok(None)
    }

    /// Parses every case to report errors early, and collects the field names and forbidden tool calls that
    /// are later validated against the prompts.
    fn check_cases(&mut self) -> Result<(), Diagnostic> {
        if self.is_empty() {
            return Err(Diagnostic::error(
                Code::InvalidSuite,
                format!("the suite `{}` has no case", self.name),
            )
            .hint("give `cases` a list, or the path of a CSV or JSON Lines file"));
        }
        let mut fields = BTreeSet::new();
        let mut unused: Vec<_> = self.attached.iter().map(Attachment::file_name).collect();
        unused.retain(|name| self.cases_file.as_ref().is_none_or(|path| !path.ends_with(name)));
        let mut unread_expectations = BTreeSet::new();
        let mut forbidden_calls = IndexMap::new();
        for index in 0..self.len() {
            let case = self.case(index)?;
            let inputs = case.inputs.to_json();
            unread_expectations.extend(case.unread_expectations.iter().cloned());
            for check in self.checks_of(&case) {
                if let Some((name, arguments)) = check.forbidden_tool_call() {
                    forbidden_calls
                        .entry(format!("{name}{arguments}"))
                        .or_insert_with(|| check.clone());
                }
            }
            unused.retain(|name| !inputs.values().any(|value| value.to_string().contains(name)));
            fields.extend(inputs.into_iter().map(|(name, _)| name));
        }
        if !unused.is_empty() {
            let message = format!(
                "neither the suite nor any case names {}",
                cuecard_core::format_list(&unused)
            );
            return Err(Diagnostic::error(Code::InvalidSuite, message)
                .hint("remove it; a suite has one file of cases, under `cases`"));
        }
        fields.retain(|name| !Case::is_reserved(name) && !self.references_field(name));
        self.fields = fields;
        self.unread_expectations = unread_expectations;
        self.forbidden_calls = forbidden_calls.into_values().collect();
        Ok(())
    }
}
