//! Parses one test case from a suite's list, a JSON line or a table row.

use cuecard_compiler::{Document, Inputs, Literal};
use cuecard_core::{Code, Diagnostic, Limits, is_same_column};
use cuecard_eval::{Check, CheckSpec, file_reference};
use cuecard_runtime::{Record, find_field};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::Suite;
use super::validate::names_expectation;

/// The names of the field that holds a list of checks: cuecard's, then promptfoo's.
const CHECK_LIST_FIELDS: [&str; 2] = ["checks", "assert"];

/// A test case: the inputs for a prompt, and the checks on its response.
#[derive(Debug, Clone, Default)]
pub(crate) struct Case {
    pub(crate) id: String,
    /// The case's fields, merged over the suite's shared inputs. Each prompt takes the ones that it declares.
    pub(crate) inputs: Inputs,
    /// The case's own checks, and the suite's checks that refer to its fields.
    pub(super) checks: Vec<Check>,
    /// Values that only checks can read.
    pub(super) metadata: Map<String, Value>,
    /// The fields that seem to hold the expected response, although no check reads them.
    pub(super) unread_expectations: Vec<String>,
    /// In the prompt injection suite, the input that contains the injection.
    pub(super) injected_input: Option<String>,
}

/// A case as written in a file. The aliases are promptfoo's names for the same keys.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct RawCase {
    id: Option<String>,
    description: Option<String>,
    #[serde(alias = "vars")]
    inputs: IndexMap<String, Literal>,
    expected: Option<Literal>,
    #[serde(alias = "assert")]
    checks: Vec<RawCheck>,
    metadata: IndexMap<String, Literal>,
}

/// A check as written in a file. Its fields become those of a [`CheckSpec`].
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RawCheck {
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

/// The checks in a JSON line whose inputs are top-level fields.
#[derive(Deserialize)]
struct TopLevelChecks {
    #[serde(default, alias = "assert")]
    checks: Vec<RawCheck>,
}

/// Converts the inputs written in `document`. They keep their text until a prompt gives them a type.
pub(super) fn literal_inputs(raw: IndexMap<String, Literal>, document: &Document) -> Inputs {
    raw.into_iter().fold(Inputs::new(), |all, (name, value)| all.set_literal(name, value, document))
}

impl RawCheck {
    pub(super) fn into_spec(self, document: &Document) -> CheckSpec {
        let Self { kind, value, threshold, dimension, field, model } = self;
        let value = value.map(|value| {
            if kind.ends_with("equals") {
                expected_value(value, document)
            } else {
                value.into_json_as_written(document)
            }
        });
        CheckSpec { kind, value: value.unwrap_or_default(), threshold, dimension, field, model }
    }
}

/// Converts an expected value. A response is text, so `89.90` stays as written. A list is compared with a JSON
/// response, so its numbers stay numbers.
fn expected_value(value: Literal, document: &Document) -> Value {
    if value.is_list() {
        value.into_exact_json(document)
    } else {
        value.into_json_as_written(document)
    }
}

impl RawCase {
    /// Builds the case. `allows_programs` allows `program` checks, and is true only for the suite's own file, since a case
    /// file is data that may come from anyone.
    pub(super) fn into_case(
        self,
        index: usize,
        document: &Document,
        suite: &Suite,
        allows_programs: bool,
    ) -> Result<Case, Diagnostic> {
        let mut metadata: Map<_, _> = self
            .metadata
            .into_iter()
            .map(|(name, value)| (name, value.into_json_as_written(document)))
            .collect();
        if let Some(value) = self.expected {
            metadata.insert("expected".to_owned(), expected_value(value, document));
        }
        let case = Case {
            id: self.id.or(self.description).unwrap_or_default(),
            inputs: literal_inputs(self.inputs, document),
            metadata,
            ..Case::default()
        };
        case.complete(
            index,
            self.checks.into_iter().map(|check| check.into_spec(document)).collect(),
            suite,
            allows_programs,
        )
    }
}

impl Case {
    /// Returns whether the column `name` describes the case itself, and so need not be an input.
    pub(super) fn is_reserved(name: &str) -> bool {
        name.starts_with("__")
            || ["id", "description", "expected", "checks", "assert"]
                .iter()
                .any(|reserved| is_same_column(reserved, name))
    }

    /// Builds the case at `index` from a table row or a JSON line. An error names the location of the
    /// record.
    pub(super) fn from_record(
        record: Record,
        index: usize,
        suite: &Suite,
    ) -> Result<Self, Diagnostic> {
        let place = record.location.clone();
        let is_nested = ["inputs", "vars"]
            .iter()
            .any(|key| record.fields.get(*key).is_some_and(Value::is_object));
        let case = match &record.json {
            Some(json) if is_nested => json
                .parse::<RawCase>(&Limits::default())
                .and_then(|case| case.into_case(index, json, suite, false)),
            _ => Self::from_fields(record, index, suite),
        };
        case.map_err(|error| Diagnostic {
            message: format!("{place}: {}", error.message),
            location: None,
            ..error
        })
    }

    /// Builds a case from a record whose inputs are top-level fields, next to the reserved ones.
    fn from_fields(record: Record, index: usize, suite: &Suite) -> Result<Self, Diagnostic> {
        reject_misspelled_checks(&record)?;
        let specs = record_checks(&record)?;
        let id = ["id", "__description", "description"]
            .into_iter()
            .find_map(|name| record.text(name).filter(|id| !id.is_empty()));
        // Match the name exactly, since the fuzzy column lookup would also accept `__expected`.
        let expected =
            record.fields.iter().find(|(name, _)| name.trim().eq_ignore_ascii_case("expected"));
        let metadata =
            expected.map(|(_, value)| ("expected".to_owned(), value.clone())).into_iter().collect();
        let case =
            Self { id: id.unwrap_or_default(), inputs: record.inputs, metadata, ..Self::default() };
        let mut case = case.complete(index, specs, suite, false)?;
        // In a row, unlike under `inputs`, the reserved names have been read above.
        case.unread_expectations.retain(|name| !Self::is_reserved(name.trim()));
        Ok(case)
    }

    /// Completes the case with a default ID, the suite's shared inputs, and its parsed checks.
    fn complete(
        mut self,
        index: usize,
        mut specs: Vec<CheckSpec>,
        suite: &Suite,
        allows_programs: bool,
    ) -> Result<Self, Diagnostic> {
        if self.id.is_empty() {
            self.id = format!("case {}", index + 1);
        }
        if !allows_programs && specs.iter().any(CheckSpec::is_program) {
            return Err(Diagnostic::error(
                Code::InvalidCheck,
                "a file of cases cannot run a program",
            )
            .hint("put that check in the suite's own file"));
        }
        self.inputs = suite.inputs.clone().merge(&self.inputs);
        self.metadata.retain(|name, value| {
            name != "expected"
                || !(value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty()))
        });
        specs.extend_from_slice(&suite.templates);
        let fields = self.inputs.to_json();
        self.reject_file_references(&fields)?;
        let read_fields: Vec<String> =
            specs.iter().flat_map(CheckSpec::referenced_fields).collect();
        if !read_fields.is_empty() {
            let find =
                |name: &str| find_field(&self.metadata, name).or_else(|| find_field(&fields, name));
            let fill = |spec: CheckSpec| {
                if spec.is_program() { Ok(spec) } else { spec.with_fields(&find) }
            };
            specs = specs.into_iter().map(fill).collect::<Result<_, _>>()?;
        }
        if let Some(expected) = self.metadata.get("expected")
            && !suite.references_field("expected")
        {
            specs.push(CheckSpec::equals(expected.clone()));
        }
        self.checks = specs.iter().map(Check::new).collect::<Result<_, _>>()?;
        if self.checks.is_empty() && suite.checks.is_empty() {
            let message = format!("`{}` has no check, and so could never fail", self.id);
            let hint = "give it `checks` or an `expected` answer, or give the suite `checks` for every case";
            return Err(Diagnostic::error(Code::InvalidSuite, message).hint(hint));
        }
        // A `program` or `function` check receives every field, so no field is unread.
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

    fn reject_file_references(&self, fields: &Map<String, Value>) -> Result<(), Diagnostic> {
        for (name, value) in fields.iter().filter(|(name, _)| !name.starts_with("__")) {
            if let Some(reference) = file_reference(value) {
                let message = format!(
                    "in `{}`, `{name}` has `{reference}`, and no file is read for it",
                    self.id
                );
                return Err(Diagnostic::error(Code::InvalidSuite, message).hint(
                    "write the text inline, or give the bare path to an input of the type `files`",
                ));
            }
        }
        Ok(())
    }

    /// Returns whether the case has a safety check of its own, in addition to the suite's checks.
    pub(super) fn has_safety_check(&self) -> bool {
        self.checks.iter().any(Check::is_safety_check)
    }

    /// Returns the known correct response, if the case has one.
    pub(crate) fn expected_response(&self) -> Option<String> {
        let by_check = self.checks.iter().find_map(|check| Some(check.expected()?.into_owned()));
        by_check.or_else(|| {
            self.metadata
                .get("expected")
                .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
        })
    }
}

/// Rejects a field whose name is close to that of a check column, since its checks would be silently ignored.
fn reject_misspelled_checks(record: &Record) -> Result<(), Diagnostic> {
    let is_misspelled = |name: &str| {
        let is_recognized = name.starts_with("__")
            || name.eq_ignore_ascii_case("expected")
            || CHECK_LIST_FIELDS.contains(&name);
        let resembles_expected =
            || is_same_column(name.trim_end_matches(|c: char| c.is_ascii_digit()), "expected");
        let resembles_check_list = || {
            record.json.is_some()
                && CHECK_LIST_FIELDS.iter().any(|field| is_same_column(field, name))
        };
        !is_recognized && (resembles_expected() || resembles_check_list())
    };
    let Some(name) = record.fields.keys().find(|name| is_misspelled(name.trim())) else {
        return Ok(());
    };
    let message = format!("`{name}` looks like a check, and is not read as one");
    Err(Diagnostic::error(Code::InvalidSuite, message)
        .hint("write `expected`, `__expected` or `checks`"))
}

/// Parses the checks in a record: those in its list of checks, and those in promptfoo's `__expected` columns.
fn record_checks(record: &Record) -> Result<Vec<CheckSpec>, Diagnostic> {
    let mut specs = Vec::new();
    if let Some(name) = CHECK_LIST_FIELDS
        .into_iter()
        .find(|name| record.text(name).is_some_and(|text| !text.is_empty()))
    {
        // In a table, the cell contains the list as YAML.
        let cell =
            || Document::new("", &format!("checks: {}", record.text(name).unwrap_or_default()));
        let json = record.json.clone().unwrap_or_else(cell);
        specs.extend(
            json.parse::<TopLevelChecks>(&Limits::default())?
                .checks
                .into_iter()
                .map(|check| check.into_spec(&json)),
        );
    }
    let mut dimension = None;
    for header in record.fields.keys() {
        let Some(name) = header.trim().strip_prefix("__") else { continue };
        let Some(cell) = record.text(header) else { continue };
        let name = name.to_lowercase();
        match name.trim_end_matches(|c: char| c.is_ascii_digit() || " _()".contains(c)) {
            _ if cell.is_empty() => {}
            "expected" => specs.push(CheckSpec::from_cell(&cell)?),
            "metric" => dimension = Some(cell),
            column if column == "description" || column.starts_with("metadata") => {}
            _ => {
                let message = format!("the column `__{name}` is not supported");
                let hint = "the supported columns are __expected, __expected1 and so on, __metric, __description and __metadata";
                return Err(Diagnostic::error(Code::InvalidSuite, message).hint(hint));
            }
        }
    }
    for spec in &mut specs {
        if spec.dimension.is_none() {
            spec.dimension.clone_from(&dimension);
        }
    }
    Ok(specs)
}
