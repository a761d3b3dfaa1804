//! A check as it is written: in a suite, or in a cell of one of promptfoo's `__expected` columns.

use std::sync::LazyLock;

use cuecard_core::Diagnostic;
use regex::{Captures, Regex};
use serde_json::{Map, Value};

use super::{TYPES, invalid};

/// promptfoo's other types. A cell that starts with one is not meant as the expected text.
const FOREIGN: &str = "answer-relevance bleu classifier contains-html contains-json contains-sql contains-xml \
    context-faithfulness context-recall context-relevance eval factuality file finish-reason fn g-eval gleu \
    icontains-all icontains-any is-html is-refusal is-sql is-valid-function-call is-valid-openai-function-call \
    is-valid-openai-tools-call is-xml javascript levenshtein max-score meteor model-graded-closedqa \
    model-graded-factuality moderation perplexity perplexity-score python rouge-n ruby select-best webhook word-count";

/// promptfoo's threshold for `similar` in a cell, which is not its default elsewhere.
const SIMILAR_IN_CELL: f64 = 0.8;

/// A check, before it is known to be sound.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CheckSpec {
    /// Its type, perhaps after `not-`.
    pub kind: String,
    /// What it looks for.
    pub value: Value,
    /// The least score that passes; for `latency` and `cost`, the most.
    pub threshold: Option<f64>,
    /// What it measures, if not what its type does.
    pub dimension: Option<String>,
    /// The field of the reply's JSON that it tests, such as `order.id`, in place of the whole.
    pub field: Option<String>,
    /// For `llm-rubric`, the judge.
    pub model: Option<String>,
}

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{\s*(\w[^{}]*?)\s*\}\}").expect("the pattern is valid"));

impl CheckSpec {
    /// A check that the reply is `expected`.
    pub fn equals(expected: Value) -> Self {
        Self { kind: "equals".into(), value: expected, ..Self::default() }
    }

    /// Reads `type: value`, `type(threshold): value` or a bare type. Any other cell is the expected text.
    pub fn from_cell(cell: &str) -> Result<Self, Diagnostic> {
        static FORM: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s)^(not-)?([a-z-]+)(?:\(([0-9.]+)\))?(?::(.*))?$")
                .expect("the pattern is valid")
        });
        let (cell, literal) = (cell.trim(), || Ok(Self::equals(cell.trim().into())));
        let Some(parts) = FORM.captures(cell) else { return literal() };
        let (kind, value) = (
            if &parts[2] == "grade" { "llm-rubric" } else { &parts[2] },
            parts.get(4).map(|value| value.as_str().trim()),
        );
        let threshold = parts.get(3).map(|number| {
            number
                .as_str()
                .parse()
                .map_err(|_| invalid(format!("`{}` is no number", number.as_str())))
        });
        // A label such as `cost` or `python` is only a word.
        let is_word = value.is_none() && threshold.is_none() && !kind.contains('-');
        if is_word
            || !TYPES.into_iter().chain(FOREIGN.split_whitespace()).any(|known| known == kind)
        {
            return literal();
        }
        let value = match value.filter(|value| !value.is_empty()) {
            Some(schema) if kind == "is-json" => serde_json::from_str(schema)
                .map_err(|error| invalid(format!("its schema is not JSON: {error}")))?,
            value => value.into(),
        };
        Ok(Self {
            kind: [parts.get(1).map_or("", |not| not.as_str()), kind].concat(),
            threshold: threshold.transpose()?.or((kind == "similar").then_some(SIMILAR_IN_CELL)),
            value,
            ..Self::default()
        })
    }

    fn base(&self) -> &str {
        self.kind.strip_prefix("not-").unwrap_or(&self.kind)
    }

    /// Whether it runs a program. No field of a case is ever put into one.
    pub fn is_program(&self) -> bool {
        self.base() == "program"
    }

    /// The fields of a case that its value reads, as `{{ name }}`.
    pub fn reads(&self) -> Vec<String> {
        let text = if self.is_program() { String::new() } else { self.value.to_string() };
        PLACEHOLDER.captures_iter(&text).map(|found| found[1].to_owned()).collect()
    }

    /// With each `{{ name }}` in its value replaced by that field, which `find` gives.
    pub fn filled<'a>(
        &self,
        find: &impl Fn(&str) -> Option<&'a Value>,
    ) -> Result<Self, Diagnostic> {
        if let Some(name) = self.reads().into_iter().find(|name| find(name).is_none()) {
            return Err(invalid(format!(
                "`{}` reads `{name}`, which this case does not have",
                self.kind
            )));
        }
        Ok(Self { value: fill(&self.value, self.base() == "regex", find), ..self.clone() })
    }
}

fn fill<'a>(value: &Value, is_pattern: bool, find: &impl Fn(&str) -> Option<&'a Value>) -> Value {
    let field = |found: &Captures<'_>| find(&found[1]).unwrap_or(&Value::Null);
    match value {
        Value::String(text) => {
            match PLACEHOLDER.captures(text).filter(|found| found[0] == **text) {
                // On its own it may be a list, or a case's own pattern.
                Some(whole) => field(&whole).clone(),
                None => {
                    let text_of = |found: &Captures<'_>| super::text_of(field(found)).into_owned();
                    PLACEHOLDER
                        .replace_all(text, |found: &Captures<'_>| {
                            if is_pattern { regex::escape(&text_of(found)) } else { text_of(found) }
                        })
                        .into()
                }
            }
        }
        Value::Array(items) => items.iter().map(|item| fill(item, is_pattern, find)).collect(),
        Value::Object(fields) => Map::from_iter(
            fields.iter().map(|(key, one)| (key.clone(), fill(one, is_pattern, find))),
        )
        .into(),
        other => other.clone(),
    }
}
