//! Reads a suite, and knows each case to be sound before any model is called.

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

use super::case::{Case, WrittenCase, WrittenCheck, literal_inputs};
use super::suite::{Cases, Suite};
use crate::handle::Evaluator;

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

impl Evaluator {
    /// Loads the suite at `path`: YAML, or only its cases as a table or JSON Lines. Every case and check is
    /// known to be sound before any model is called.
    pub fn load_suite(&self, path: impl AsRef<Path>, options: &Options) -> Result<Suite> {
        let (path, limits) = (path.as_ref(), self.runtime().settings().reading(path.as_ref())?);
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
            let records =
                self.runtime().records(&suite.found(&Attachment::path(&file)), options)?;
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
    /// Takes all from `document`, and gives the path of its cases if they are in a file.
    fn read(&mut self, document: &Document, evaluator: &Evaluator) -> Result<Option<PathBuf>> {
        let written = document
            .parse::<Option<Written>>(&evaluator.runtime().settings().limits)?
            .unwrap_or_default();
        // Scopes come from the key, and never from a request.
        if evaluator.runtime().settings().confined && !written.grants.is_empty() {
            Err(Diagnostic::error(
                Code::InvalidRequest,
                "a suite that is sent cannot have `grants`",
            ))?;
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
                Err(Diagnostic::error(Code::InvalidSuite, message).at(document.place(&gate)))?;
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
                Code::InvalidSuite,
                format!("the suite `{}` has no case", self.name),
            )
            .hint("give `cases` a list, or the path of a CSV or JSON Lines file"));
        }
        let (mut fields, mut unused) =
            (BTreeSet::new(), Vec::from_iter(self.attached.iter().map(Attachment::file_name)));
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
                .hint("take that away; a suite has one file of cases, under `cases`"));
        }
        fields.retain(|name| !Case::is_reserved(name) && !self.reads(name));
        self.fields = fields;
        self.unread_expectations = unread_expectations;
        self.forbidden_calls = forbidden_calls.into_values().collect();
        Ok(())
    }
}
