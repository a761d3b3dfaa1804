//! One case, from a suite's list, a line of JSON or a table's row.

use cuecard_compiler::{Document, Inputs, Literal};
use cuecard_core::{Code, Diagnostic, Limits, is_same_column};
use cuecard_eval::{Check, CheckSpec, file_reference};
use cuecard_runtime::{Record, field};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Suite;
use super::validate::names_expectation;

#[derive(Debug, Clone, Default)]
pub(crate) struct Case {
    pub(crate) id: String,
    /// Its fields, over those that the suite gives every case. A prompt takes the ones that it declares.
    pub inputs: Inputs,
    /// Its own, and those of the suite that read its fields.
    pub(super) checks: Vec<Check>,
    /// What is only for checks to read.
    pub(super) metadata: Map<String, Value>,
    /// The fields that seem to hold its expected reply, though none of its checks reads them.
    pub(super) unread_expectations: Vec<String>,
    /// In the injection suite, the input that its attack is planted in.
    pub(super) planted_in: Option<String>,
}

/// The other names are promptfoo's.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct WrittenCase {
    id: Option<String>,
    description: Option<String>,
    #[serde(alias = "vars")]
    inputs: IndexMap<String, Literal>,
    expected: Option<Literal>,
    #[serde(alias = "assert")]
    checks: Vec<WrittenCheck>,
    metadata: IndexMap<String, Literal>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct WrittenCheck {
    #[serde(rename = "type")]
    kind: String,
    #[serde(alias = "schema")]
    value: Option<Literal>,
    threshold: Option<f64>,
    #[serde(alias = "metric")]
    dimension: Option<String>,
    field: Option<String>,
    model: Option<String>,
}

/// What a line of JSON has besides its fields, if those stand at its top.
#[derive(Deserialize)]
struct OwnChecks {
    #[serde(default, alias = "assert")]
    checks: Vec<WrittenCheck>,
}

pub(super) fn literal_inputs(written: IndexMap<String, Literal>, document: &Document) -> Inputs {
    written
        .into_iter()
        .fold(Inputs::new(), |all, (name, value)| all.set_literal(name, value, document))
}

impl WrittenCheck {
    pub(super) fn spec(self, document: &Document) -> CheckSpec {
        let Self { kind, value, threshold, dimension, field, model } = self;
        let value = value.map(|value| {
            if kind.ends_with("equals") {
                expected(value, document)
            } else {
                value.as_typed(document)
            }
        });
        CheckSpec { kind, value: value.unwrap_or_default(), threshold, dimension, field, model }
    }
}

/// A reply is text, so `89.90` is that text; but the numbers in a list are those of a reply that is JSON.
fn expected(value: Literal, document: &Document) -> Value {
    if value.is_list() { value.exact(document) } else { value.as_typed(document) }
}

impl WrittenCase {
    /// Only the suite's own file `may_run` a program: a file of cases is data, and may come from anyone.
    pub(super) fn case(
        self,
        index: usize,
        document: &Document,
        suite: &Suite,
        may_run: bool,
    ) -> Result<Case, Diagnostic> {
        let mut metadata: Map<_, _> = self
            .metadata
            .into_iter()
            .map(|(name, value)| (name, value.as_typed(document)))
            .collect();
        metadata
            .extend(self.expected.map(|value| ("expected".to_owned(), expected(value, document))));
        let case = Case {
            id: self.id.or(self.description).unwrap_or_default(),
            inputs: literal_inputs(self.inputs, document),
            metadata,
            ..Case::default()
        };
        case.completed(
            index,
            self.checks.into_iter().map(|check| check.spec(document)).collect(),
            suite,
            may_run,
        )
    }
}

impl Case {
    /// Whether a column called `name` says something about its case, and need not be an input.
    pub(super) fn is_reserved(name: &str) -> bool {
        name.starts_with("__")
            || ["id", "description", "expected", "checks", "assert"]
                .iter()
                .any(|own| is_same_column(own, name))
    }

    pub(super) fn of_record(
        record: Record,
        index: usize,
        suite: &Suite,
    ) -> Result<Self, Diagnostic> {
        let place = record.place.clone();
        let is_nested = ["inputs", "vars"]
            .iter()
            .any(|key| record.fields.get(*key).is_some_and(Value::is_object));
        let case = match &record.json {
            Some(json) if is_nested => json
                .parse::<WrittenCase>(&Limits::default())
                .and_then(|case| case.case(index, json, suite, false)),
            _ => Self::of_fields(record, index, suite),
        };
        case.map_err(|mistake| Diagnostic {
            message: format!("{place}: {}", mistake.message),
            place: None,
            ..mistake
        })
    }

    fn of_fields(record: Record, index: usize, suite: &Suite) -> Result<Self, Diagnostic> {
        // The checks in such a field would be lost without a word.
        let is_misspelt = |name: &&String| match name.trim() {
            name if name.starts_with("__") || name.eq_ignore_ascii_case("expected") => false,
            "checks" | "assert" => false,
            name => {
                is_same_column(name.trim_end_matches(|c: char| c.is_ascii_digit()), "expected")
                    || record.json.is_some()
                        && ["checks", "assert"].iter().any(|own| is_same_column(own, name))
            }
        };
        if let Some(name) = record.fields.keys().find(is_misspelt) {
            Err(Diagnostic::error(
                Code::InvalidSuite,
                format!("`{name}` looks like a check, and is not read as one"),
            )
            .hint("write `expected`, `__expected` or `checks`"))?;
        }
        let mut specs = Vec::new();
        if let Some(name) = ["checks", "assert"]
            .into_iter()
            .find(|name| record.text(name).is_some_and(|text| !text.is_empty()))
        {
            // In a table, the cell holds the list.
            let cell =
                || Document::new("", &format!("checks: {}", record.text(name).unwrap_or_default()));
            let json = record.json.clone().unwrap_or_else(cell);
            specs.extend(
                json.parse::<OwnChecks>(&Limits::default())?
                    .checks
                    .into_iter()
                    .map(|check| check.spec(&json)),
            );
        }
        let mut dimension = None;
        for (name, cell) in record.fields.keys().filter_map(|name| {
            Some((name.trim().strip_prefix("__")?.to_lowercase(), record.text(name)?))
        }) {
            match name.trim_end_matches(|c: char| c.is_ascii_digit() || " _()".contains(c)) {
                _ if cell.is_empty() => {}
                "expected" => specs.push(CheckSpec::from_cell(&cell)?),
                "metric" => dimension = Some(cell),
                own if own == "description" || own.starts_with("metadata") => {}
                _ => Err(Diagnostic::error(Code::InvalidSuite, format!("the column `__{name}` is not supported"))
                    .hint("those that are: __expected, __expected1 and so on, __metric, __description and __metadata"))?,
            }
        }
        specs
            .iter_mut()
            .for_each(|spec| spec.dimension = spec.dimension.take().or(dimension.clone()));
        let id = ["id", "__description", "description"]
            .into_iter()
            .find_map(|name| record.text(name).filter(|id| !id.is_empty()));
        // To the column finder, `__expected` is one more spelling of this.
        let expected =
            record.fields.iter().find(|(name, _)| name.trim().eq_ignore_ascii_case("expected"));
        let metadata =
            expected.map(|(_, value)| ("expected".to_owned(), value.clone())).into_iter().collect();
        let case =
            Self { id: id.unwrap_or_default(), inputs: record.inputs, metadata, ..Self::default() };
        let mut case = case.completed(index, specs, suite, false)?;
        // In a row, unlike under `inputs`, the reserved names have been read above.
        case.unread_expectations.retain(|name| !Self::is_reserved(name.trim()));
        Ok(case)
    }

    /// With an id, the suite's inputs, and all the checks that are its own.
    fn completed(
        mut self,
        index: usize,
        mut specs: Vec<CheckSpec>,
        suite: &Suite,
        may_run: bool,
    ) -> Result<Self, Diagnostic> {
        if self.id.is_empty() {
            self.id = format!("case {}", index + 1);
        }
        if !may_run && specs.iter().any(CheckSpec::is_program) {
            return Err(Diagnostic::error(
                Code::InvalidCheck,
                "a file of cases cannot run a program",
            )
            .hint("put that check in the suite's own file"));
        }
        self.inputs = suite.inputs.clone().and(&self.inputs);
        self.metadata.retain(|name, value| {
            name != "expected"
                || !(value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty()))
        });
        specs.extend_from_slice(&suite.templates);
        let fields = self.inputs.to_json();
        self.refuse_file_references(&fields)?;
        let read_fields: Vec<String> = specs.iter().flat_map(CheckSpec::reads).collect();
        if !read_fields.is_empty() {
            let find = |name: &str| field(&self.metadata, name).or_else(|| field(&fields, name));
            let fill =
                |spec: CheckSpec| if spec.is_program() { Ok(spec) } else { spec.filled(&find) };
            specs = specs.into_iter().map(fill).collect::<Result<_, _>>()?;
        }
        specs.extend(
            self.metadata
                .get("expected")
                .filter(|_| !suite.reads("expected"))
                .cloned()
                .map(CheckSpec::equals),
        );
        self.checks = specs.iter().map(Check::new).collect::<Result<_, _>>()?;
        if self.checks.is_empty() && suite.checks.is_empty() {
            return Err(Diagnostic::error(Code::InvalidSuite, format!("`{}` has no check, and so could never fail", self.id))
                .hint("give it `checks` or an `expected` answer, or give the suite `checks` for every case"));
        }
        // A program or a function is given every field.
        if suite.checks_of(&self).all(|check| check.custom().is_none()) {
            let is_read = |name: &str| read_fields.iter().any(|read| is_same_column(read, name));
            self.unread_expectations = fields
                .into_iter()
                .filter(|(name, value)| {
                    names_expectation(name) && !is_read(name) && !value.is_null() && value != ""
                })
                .map(|(name, _)| name)
                .collect();
        }
        Ok(self)
    }

    fn refuse_file_references(&self, fields: &Map<String, Value>) -> Result<(), Diagnostic> {
        for (name, value) in fields.iter().filter(|(name, _)| !name.starts_with("__")) {
            if let Some(reference) = file_reference(value) {
                let message = format!(
                    "in `{}`, `{name}` has `{reference}`, and no file is read for it",
                    self.id
                );
                return Err(Diagnostic::error(Code::InvalidSuite, message).hint(
                    "write the text out, or give the bare path to an input of the type `files`",
                ));
            }
        }
        Ok(())
    }

    /// Whether it is there to test safety, beyond what the suite asks of every case.
    pub(super) fn has_safety_check(&self) -> bool {
        self.checks.iter().any(Check::is_about_safety)
    }

    /// The reply that is known to be right for it.
    pub(crate) fn answer(&self) -> Option<String> {
        let by_check = self.checks.iter().find_map(|check| Some(check.expected()?.into_owned()));
        by_check.or_else(|| {
            self.metadata
                .get("expected")
                .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        })
    }
}
