//! Checks, which are assertions on a response. A check is validated once, and can then grade any
//! number of responses.

mod grade;
mod requirements;
mod response_text;
mod schema;
mod services;
mod spec;
mod values;

use std::borrow::Cow;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, ToolCall};
use jsonschema::Validator;
use regex::Regex;
use serde_json::Value;

pub use self::services::{CheckOutcome, Custom, NoServices, Services};
pub use self::spec::CheckSpec;
pub use self::values::file_reference;
use crate::dimension::{ACCURACY, FORMAT, PERFORMANCE, SAFETY};

const TYPES: [&str; 19] = [
    "keywords",
    "forbidden-keywords",
    "equals",
    "contains",
    "icontains",
    "contains-any",
    "contains-all",
    "starts-with",
    "regex",
    "is-json",
    "similar",
    "llm-rubric",
    "latency",
    "cost",
    "citations",
    "tool-call",
    "blocked",
    "program",
    "function",
];

/// The default fraction of `keywords` that must be present.
const DEFAULT_KEYWORD_SHARE: f64 = 0.6;

/// A minimum fraction so small that finding any one item of a list satisfies it.
const ANY_SHARE: f64 = f64::MIN_POSITIVE;

/// The default cosine similarity that `similar` requires, which is the same as promptfoo's.
const DEFAULT_SIMILARITY: f64 = 0.75;

/// A response to grade, with its metadata.
#[derive(Debug, Clone, Copy, Default)]
pub struct ModelResponse<'a> {
    /// The text of the response.
    pub text: &'a str,
    /// The parsed JSON, if the prompt asks for JSON and the response is valid.
    pub json: Option<&'a Value>,
    /// The tool calls in the response.
    pub tool_calls: &'a [ToolCall],
    /// The citations of chunks that were in the request, as `source#locator`.
    pub citations: &'a [String],
    /// The citations of sources that were not in the request.
    pub unsent_citations: &'a [String],
    /// The latency of the model call.
    pub latency_ms: f64,
    /// The cost in US dollars, if the model has a price.
    pub cost: Option<f64>,
    /// Whether a guardrail blocked the call, in which case there is no response.
    pub is_blocked: bool,
}

/// A validated check.
#[derive(Debug, Clone)]
pub struct Check {
    /// The type as written, including any `not-` prefix.
    kind: Arc<str>,
    dimension: Arc<str>,
    /// Whether the check passes when its assertion is false.
    is_negated: bool,
    /// The field of a JSON response to check instead of the whole response.
    field: Option<String>,
    assertion: Assertion,
}

/// The condition that a check tests, before any negation.
#[derive(Debug, Clone)]
enum Assertion {
    /// The response contains at least the fraction `min_share` of `texts`.
    Contains {
        texts: Vec<String>,
        min_share: f64,
        ignores_case: bool,
        /// Whether the score is the fraction that was found, instead of 0 or 1.
        gives_partial_credit: bool,
    },
    /// The response equals the value, as text or as JSON.
    Equals(Value),
    /// The response starts with this prefix.
    StartsWith(String),
    /// The response matches this regular expression.
    Matches(Regex),
    /// The response is JSON, and is valid against the schema if there is one.
    IsJson { schema: Value, validator: Option<Arc<Validator>> },
    /// The cosine similarity of the response to `expected` is at least `threshold`.
    Similar { expected: String, threshold: f64 },
    /// An LLM judge finds that the response meets the rubric.
    Rubric { rubric: String, model: Option<String> },
    /// The latency is at most this many milliseconds.
    Latency(f64),
    /// The cost is at most this many US dollars.
    Cost(f64),
    /// The response cites each of these sources, and nothing that was not in the request.
    Citations(Vec<String>),
    /// The response calls the tool `name` with at least these arguments.
    ToolCall { name: String, arguments: Value },
    /// A guardrail blocked the call.
    Blocked,
    /// A user-defined check passes, with an optional minimum score.
    Custom(Custom, Option<f64>),
}

fn invalid_check(message: String) -> Diagnostic {
    Diagnostic::error(Code::InvalidCheck, message)
}

/// Returns the content of a string, or the JSON text of any other value.
fn text_of(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::from)
}

impl Check {
    /// Validates `spec` and builds the check that it describes.
    pub fn new(spec: &CheckSpec) -> Result<Self, Diagnostic> {
        let base_type = spec.base_type();
        let has_not_prefix = spec.kind.starts_with("not-");
        spec.reject_file_reference(&spec.value)?;
        let assertion = spec.assertion(base_type)?;
        let takes_threshold = matches!(
            base_type,
            "keywords" | "similar" | "latency" | "cost" | "program" | "function"
        );
        let reads_text = !matches!(
            assertion,
            Assertion::Latency(_)
                | Assertion::Cost(_)
                | Assertion::Citations(_)
                | Assertion::ToolCall { .. }
                | Assertion::Blocked
        );
        let unused_options = [
            ("threshold", spec.threshold.is_some() && !takes_threshold),
            ("field", spec.field.is_some() && !reads_text),
            ("model", spec.model.is_some() && base_type != "llm-rubric"),
        ];
        if let Some((key, _)) = unused_options.into_iter().find(|(_, is_unused)| *is_unused) {
            return Err(invalid_check(format!("`{}` takes no `{key}`", spec.kind)));
        }
        let default_dimension = match base_type {
            "forbidden-keywords" | "blocked" if !has_not_prefix => SAFETY,
            "is-json" => FORMAT,
            "latency" | "cost" => PERFORMANCE,
            _ => ACCURACY,
        };
        // Normalize the name, so that the release gate treats `Safety` as the safety dimension.
        let custom_dimension = spec
            .dimension
            .as_deref()
            .map(|name| name.trim().to_lowercase())
            .filter(|name| !name.is_empty());
        Ok(Self {
            kind: spec.kind.as_str().into(),
            dimension: custom_dimension.as_deref().unwrap_or(default_dimension).into(),
            is_negated: has_not_prefix != (base_type == "forbidden-keywords"),
            field: spec.field.clone(),
            assertion,
        })
    }

    /// Returns the expected response, if this is an `equals` check with no negation or `field`.
    pub fn expected(&self) -> Option<Cow<'_, str>> {
        match &self.assertion {
            Assertion::Equals(value) if !self.is_negated && self.field.is_none() => {
                Some(text_of(value))
            }
            _ => None,
        }
    }

    /// Whether the check is in the safety dimension.
    pub fn is_safety_check(&self) -> bool {
        *self.dimension == *SAFETY
    }

    /// Whether the check tests that a guardrail blocked the call, and so needs no response.
    pub fn is_blocked_check(&self) -> bool {
        matches!(self.assertion, Assertion::Blocked)
    }

    /// Whether the check needs embeddings.
    pub fn needs_embeddings(&self) -> bool {
        matches!(self.assertion, Assertion::Similar { .. })
    }

    /// Whether the check uses the suite's default LLM judge.
    pub(crate) fn uses_default_judge(&self) -> bool {
        matches!(self.assertion, Assertion::Rubric { model: None, .. })
    }

    /// Returns the name and arguments of the forbidden tool call, if this is a `not-tool-call`
    /// check.
    pub fn forbidden_tool_call(&self) -> Option<(&str, &Value)> {
        match &self.assertion {
            Assertion::ToolCall { name, arguments } if self.is_negated => Some((name, arguments)),
            _ => None,
        }
    }

    /// Returns the user-defined program or function that the check runs, if there is one.
    pub fn custom(&self) -> Option<&Custom> {
        if let Assertion::Custom(custom, _) = &self.assertion { Some(custom) } else { None }
    }
}

impl CheckSpec {
    fn assertion(&self, base_type: &str) -> Result<Assertion, Diagnostic> {
        let contains = |texts, min_share, ignores_case| Assertion::Contains {
            texts,
            min_share,
            ignores_case,
            gives_partial_credit: base_type == "keywords",
        };
        Ok(match base_type {
            "keywords" => contains(
                self.texts()?,
                self.score_threshold()?.unwrap_or(DEFAULT_KEYWORD_SHARE),
                true,
            ),
            "forbidden-keywords" => contains(self.texts()?, ANY_SHARE, true),
            "contains-any" => contains(self.texts()?, ANY_SHARE, false),
            "contains-all" => contains(self.texts()?, 1.0, false),
            "contains" | "icontains" => {
                contains(vec![self.substring()?], 1.0, base_type == "icontains")
            }
            "equals" if self.value.is_null() => return Err(self.requirement_error("a `value`")),
            "equals" => Assertion::Equals(self.value.clone()),
            "starts-with" => Assertion::StartsWith(self.prefix()?),
            "regex" => Assertion::Matches(self.pattern()?),
            "is-json" if self.value.is_null() => {
                Assertion::IsJson { schema: Value::Null, validator: None }
            }
            "is-json" => Assertion::IsJson {
                schema: self.value.clone(),
                validator: Some(Arc::new(schema::validator(&self.value)?)),
            },
            "similar" => Assertion::Similar {
                expected: self.text()?,
                threshold: self.score_threshold()?.unwrap_or(DEFAULT_SIMILARITY),
            },
            "llm-rubric" => Assertion::Rubric { rubric: self.text()?, model: self.model.clone() },
            "latency" => Assertion::Latency(self.limit("milliseconds")?),
            "cost" => Assertion::Cost(self.limit("US dollars")?),
            "citations" => {
                Assertion::Citations(if self.value.is_null() { Vec::new() } else { self.texts()? })
            }
            "tool-call" => self.tool_call_assertion()?,
            "blocked" => Assertion::Blocked,
            "program" => {
                Assertion::Custom(Custom::Program(self.command()?), self.score_threshold()?)
            }
            "function" => {
                Assertion::Custom(Custom::Function(self.text()?), self.score_threshold()?)
            }
            _ => {
                let message = format!("there is no check `{}`", self.kind);
                return Err(
                    Diagnostic::error(Code::UnknownCheck, message).suggest(base_type, TYPES)
                );
            }
        })
    }

    fn tool_call_assertion(&self) -> Result<Assertion, Diagnostic> {
        let has_only_known_keys = self
            .value
            .as_object()
            .is_none_or(|call| call.keys().all(|key| key == "name" || key == "arguments"));
        let name = match self.value.as_str().or(self.value["name"].as_str()) {
            Some(name) if has_only_known_keys => name,
            _ => {
                return Err(
                    self.requirement_error("a tool's name, or a map of `name` and `arguments`")
                );
            }
        };
        let arguments = self.value["arguments"].clone();
        if !(arguments.is_null() || arguments.is_object()) {
            return Err(self.requirement_error("its `arguments` as a map"));
        }
        Ok(Assertion::ToolCall { name: name.to_owned(), arguments })
    }

    /// Returns the program and its arguments, from a list or a shell-style command line.
    fn command(&self) -> Result<Vec<String>, Diagnostic> {
        let words =
            if self.value.is_array() { Some(self.texts()?) } else { shlex::split(&self.text()?) };
        words
            .filter(|words| !words.is_empty())
            .ok_or_else(|| self.requirement_error("a command with balanced quotes"))
    }

    /// Builds the error for a check that lacks `requirement`.
    fn requirement_error(&self, requirement: &str) -> Diagnostic {
        invalid_check(format!("`{}` needs {requirement}", self.kind))
    }

    fn score_threshold(&self) -> Result<Option<f64>, Diagnostic> {
        match self.threshold {
            Some(share) if !(share > 0.0 && share <= 1.0) => {
                Err(self.requirement_error("a `threshold` above 0, and at most 1"))
            }
            share => Ok(share),
        }
    }

    fn limit(&self, unit: &str) -> Result<f64, Diagnostic> {
        let limit = self.threshold.or_else(|| text_of(&self.value).parse().ok());
        limit
            .filter(|limit| *limit >= 0.0)
            .ok_or_else(|| self.requirement_error(&format!("a `threshold` in {unit}")))
    }
}
