//! A check as the user wrote it, either in a suite or in a cell of a promptfoo `__expected` column.

use std::sync::LazyLock;

use cuecard_core::Diagnostic;
use regex::{Captures, Regex};
use serde_json::Value;

use super::{TYPES, invalid_check, text_of};

/// The promptfoo check types that are not supported. A cell that starts with one is parsed as a
/// check, so that it is reported instead of being treated as the expected text.
const UNSUPPORTED_TYPES: &str = "answer-relevance bleu classifier contains-html contains-json contains-sql contains-xml \
    context-faithfulness context-recall context-relevance eval factuality file finish-reason fn g-eval gleu \
    icontains-all icontains-any is-html is-refusal is-sql is-valid-function-call is-valid-openai-function-call \
    is-valid-openai-tools-call is-xml javascript levenshtein max-score meteor model-graded-closedqa \
    model-graded-factuality moderation perplexity perplexity-score python rouge-n ruby select-best webhook word-count";

/// promptfoo's threshold for `similar` in a cell, which is not its default elsewhere.
const CELL_SIMILARITY_THRESHOLD: f64 = 0.8;

/// A check that has not been validated yet.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CheckSpec {
    /// The check's type, optionally prefixed with `not-`.
    pub kind: String,
    /// The value that the check looks for.
    pub value: Value,
    /// The minimum passing score or, for `latency` and `cost`, the maximum allowed value.
    pub threshold: Option<f64>,
    /// The dimension that the check counts toward, overriding the default for its type.
    pub dimension: Option<String>,
    /// A field of the response's JSON to check instead of the whole response, such as `order.id`.
    pub field: Option<String>,
    /// The judge model for an `llm-rubric` check.
    pub model: Option<String>,
}

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{\s*(\w[^{}]*?)\s*\}\}").expect("the pattern is valid"));

impl CheckSpec {
    /// Creates a check that the response equals `expected`.
    pub fn equals(expected: Value) -> Self {
        Self { kind: "equals".into(), value: expected, ..Self::default() }
    }

    /// Parses `type: value`, `type(threshold): value` or a bare type. Any other cell is treated as
    /// the expected text.
    pub fn from_cell(cell: &str) -> Result<Self, Diagnostic> {
        static CELL_SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s)^(not-)?([a-z-]+)(?:\(([0-9.]+)\))?(?::(.*))?$")
                .expect("the pattern is valid")
        });
        let cell = cell.trim();
        let Some(parts) = CELL_SYNTAX.captures(cell) else {
            return Ok(Self::equals(cell.into()));
        };
        let negation = parts.get(1).map_or("", |capture| capture.as_str());
        let kind = if &parts[2] == "grade" { "llm-rubric" } else { &parts[2] };
        let threshold = parts.get(3).map(|capture| capture.as_str());
        let value = parts.get(4).map(|capture| capture.as_str().trim());

        // A single word such as `cost` or `python` is an expected answer, not a check.
        let is_single_word = value.is_none() && threshold.is_none() && !kind.contains('-');
        let mut known_types = TYPES.into_iter().chain(UNSUPPORTED_TYPES.split_whitespace());
        if is_single_word || !known_types.any(|known| known == kind) {
            return Ok(Self::equals(cell.into()));
        }
        let value = match value.filter(|value| !value.is_empty()) {
            Some(schema) if kind == "is-json" => serde_json::from_str(schema)
                .map_err(|error| invalid_check(format!("the schema is not valid JSON: {error}")))?,
            value => value.into(),
        };
        let threshold = match threshold {
            Some(text) => {
                Some(text.parse().map_err(|_| invalid_check(format!("`{text}` is not a number")))?)
            }
            None if kind == "similar" => Some(CELL_SIMILARITY_THRESHOLD),
            None => None,
        };
        Ok(Self { kind: [negation, kind].concat(), threshold, value, ..Self::default() })
    }

    /// Returns the check's type without any `not-` prefix.
    pub(super) fn base_type(&self) -> &str {
        self.kind.strip_prefix("not-").unwrap_or(&self.kind)
    }

    /// Whether the check runs a program. Case fields are never substituted into a command.
    pub fn is_program(&self) -> bool {
        self.base_type() == "program"
    }

    /// Returns the names of the case fields that the value references as `{{ name }}`.
    pub fn referenced_fields(&self) -> Vec<String> {
        let text = if self.is_program() { String::new() } else { self.value.to_string() };
        PLACEHOLDER.captures_iter(&text).map(|capture| capture[1].to_owned()).collect()
    }

    /// Returns a copy with each `{{ name }}` in the value replaced by the case field that `find_field`
    /// returns.
    pub fn with_fields<'a>(
        &self,
        find_field: &impl Fn(&str) -> Option<&'a Value>,
    ) -> Result<Self, Diagnostic> {
        if let Some(name) =
            self.referenced_fields().into_iter().find(|name| find_field(name).is_none())
        {
            return Err(invalid_check(format!(
                "`{}` reads `{name}`, which this case does not have",
                self.kind
            )));
        }
        Ok(Self {
            value: substitute(&self.value, self.base_type() == "regex", find_field),
            ..self.clone()
        })
    }
}

/// Replaces the placeholders in every string in `value`. Text that is inserted into a regular
/// expression is escaped.
fn substitute<'a>(
    value: &Value,
    is_regex: bool,
    find_field: &impl Fn(&str) -> Option<&'a Value>,
) -> Value {
    let field = |capture: &Captures<'_>| find_field(&capture[1]).unwrap_or(&Value::Null);
    match value {
        Value::String(text) => {
            // A placeholder that is the whole string is replaced as is, because the field may be a
            // list or a regular expression.
            if let Some(capture) = PLACEHOLDER.captures(text)
                && capture[0] == **text
            {
                return field(&capture).clone();
            }
            let replacement = |capture: &Captures<'_>| {
                let text = text_of(field(capture));
                if is_regex { regex::escape(&text) } else { text.into_owned() }
            };
            PLACEHOLDER.replace_all(text, replacement).into()
        }
        Value::Array(items) => {
            items.iter().map(|item| substitute(item, is_regex, find_field)).collect()
        }
        Value::Object(fields) => Value::Object(
            fields
                .iter()
                .map(|(key, item)| (key.clone(), substitute(item, is_regex, find_field)))
                .collect(),
        ),
        other => other.clone(),
    }
}
