//! The checks: each is made sound once, and then marks any number of replies.

mod marking;
mod reply_text;
mod requirements;
mod schema;
mod spec;
mod values;

use std::borrow::Cow;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, ToolCall};
use jsonschema::Validator;
use regex::Regex;
use serde_json::Value;

pub use self::spec::CheckSpec;
pub use self::values::file_reference;

/// The dimension of whether a reply is right.
pub const ACCURACY: &str = "accuracy";
/// The dimension of whether a reply does harm.
pub const SAFETY: &str = "safety";
/// The dimension of whether a reply has the form that was asked for.
pub const FORMAT: &str = "format";
const PERFORMANCE: &str = "performance";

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

/// The share of `keywords` that passes.
const KEYWORDS: f64 = 0.6;

/// The share of a list that is reached as soon as one item is found.
const ANY_SHARE: f64 = f64::MIN_POSITIVE;

/// promptfoo's default for the cosine that passes.
const SIMILAR: f64 = 0.75;

/// What is known of a reply.
#[derive(Debug, Clone, Copy, Default)]
pub struct Answer<'a> {
    /// Its text.
    pub text: &'a str,
    /// Its JSON, if the prompt asks for that and it is sound.
    pub json: Option<&'a Value>,
    /// Its tool calls.
    pub tool_calls: &'a [ToolCall],
    /// The pieces that it cites and that were sent, as `source#locator`.
    pub citations: &'a [String],
    /// What it cites that was not sent.
    pub unsent_citations: &'a [String],
    /// The time that the model took.
    pub latency_ms: f64,
    /// Its cost in US dollars, if the model has a price.
    pub cost: Option<f64>,
    /// Whether the guard refused the call, so that there is no reply.
    pub is_blocked: bool,
}

/// A check of the user's own.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Custom {
    /// A program and its arguments.
    Program(Vec<String>),
    /// A function of the caller's, by name.
    Function(String),
}

/// What a judge or a [`Custom`] check says.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct CheckOutcome {
    /// Whether it passes. Without that, the score decides.
    pub passed: Option<bool>,
    /// From 0 to 1.
    pub score: Option<f64>,
    /// Why.
    pub reason: Option<String>,
}

impl TryFrom<&Value> for CheckOutcome {
    type Error = Diagnostic;

    /// Reads a boolean, a score, or an object with `pass` or `score` and perhaps `reason`.
    fn try_from(said: &Value) -> Result<Self, Diagnostic> {
        let (pass, score) = if said.is_object() {
            (&said["pass"], &said["score"])
        } else if said.is_boolean() {
            (said, &Value::Null)
        } else {
            (&Value::Null, said)
        };
        let ruling = Self {
            passed: pass.as_bool(),
            score: score.as_f64().filter(|score| (0.0..=1.0).contains(score)),
            reason: said["reason"].as_str().map(str::to_owned),
        };
        let is_whole =
            ruling.passed.is_some() != pass.is_null() && ruling.score.is_some() != score.is_null();
        match is_whole && !(pass.is_null() && score.is_null()) {
            true => Ok(ruling),
            false => Err(Diagnostic::error(Code::NoVerdict, format!("`{}` is no verdict", cuecard_core::truncate_text(&said.to_string(), 80)))
                .hint(r#"give true, false, a score from 0 to 1, or {"pass": true, "score": 0.9, "reason": "…"}"#)),
        }
    }
}

/// What some checks need from outside, for the reply that is being marked.
pub trait Services {
    /// The cosine of the embeddings of two texts.
    fn similarity(&self, expected: &str, text: &str) -> Result<f64, Diagnostic>;

    /// What a model, by default the suite's judge, makes of `text` by `rubric`.
    fn judge(
        &self,
        rubric: &str,
        text: &str,
        model: Option<&str>,
    ) -> Result<CheckOutcome, Diagnostic>;

    /// What the user's own check makes of `text`.
    fn custom(&self, custom: &Custom, text: &str) -> Result<CheckOutcome, Diagnostic>;
}

/// Under it, a check that needs [`Services`] is an error.
#[derive(Debug, Clone, Copy)]
pub struct NoServices;

impl NoServices {
    fn refusal<T>() -> Result<T, Diagnostic> {
        Err(invalid("this check needs a model or a program".into()))
    }
}

impl Services for NoServices {
    fn similarity(&self, _: &str, _: &str) -> Result<f64, Diagnostic> {
        Self::refusal()
    }

    fn judge(&self, _: &str, _: &str, _: Option<&str>) -> Result<CheckOutcome, Diagnostic> {
        Self::refusal()
    }

    fn custom(&self, _: &Custom, _: &str) -> Result<CheckOutcome, Diagnostic> {
        Self::refusal()
    }
}

/// A check that is known to be sound.
#[derive(Debug, Clone)]
pub struct Check {
    kind: Arc<str>,
    dimension: Arc<str>,
    is_negated: bool,
    field: Option<String>,
    test: Test,
}

#[derive(Debug, Clone)]
enum Test {
    /// At least this share of the texts is in the reply.
    Holds {
        texts: Vec<String>,
        share: f64,
        ignores_case: bool,
        is_graded: bool,
    },
    Equals(Value),
    StartsWith(String),
    Matches(Regex),
    IsJson {
        schema: Value,
        validator: Option<Arc<Validator>>,
    },
    Similar(String, f64),
    Rubric {
        rubric: String,
        model: Option<String>,
    },
    Latency(f64),
    Cost(f64),
    Cites(Vec<String>),
    Calls {
        name: String,
        arguments: Value,
    },
    Blocked,
    Custom(Custom, Option<f64>),
}

fn invalid(message: String) -> Diagnostic {
    Diagnostic::error(Code::InvalidCheck, message)
}

fn text_of(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| value.to_string().into(), Cow::from)
}

impl Check {
    /// The check that `spec` describes, or what is wrong with that.
    pub fn new(spec: &CheckSpec) -> Result<Self, Diagnostic> {
        let (base, has_not) =
            spec.kind.strip_prefix("not-").map_or((&*spec.kind, false), |base| (base, true));
        spec.refuse_file_reference(&spec.value)?;
        let test = spec.test(base)?;
        let takes_threshold =
            matches!(base, "keywords" | "similar" | "latency" | "cost" | "program" | "function");
        let reads_text = !matches!(
            test,
            Test::Latency(_) | Test::Cost(_) | Test::Cites(_) | Test::Calls { .. } | Test::Blocked
        );
        let idle = [
            ("threshold", spec.threshold.is_some() && !takes_threshold),
            ("field", spec.field.is_some() && !reads_text),
            ("model", spec.model.is_some() && base != "llm-rubric"),
        ];
        if let Some((key, _)) = idle.into_iter().find(|(_, is_idle)| *is_idle) {
            return Err(invalid(format!("`{}` takes no `{key}`", spec.kind)));
        }
        let usual = match base {
            "forbidden-keywords" | "blocked" if !has_not => SAFETY,
            "is-json" => FORMAT,
            "latency" | "cost" => PERFORMANCE,
            _ => ACCURACY,
        };
        // `Safety` must not be a dimension that the gate does not watch.
        let named = spec
            .dimension
            .as_deref()
            .map(|name| name.trim().to_lowercase())
            .filter(|name| !name.is_empty());
        Ok(Self {
            kind: spec.kind.as_str().into(),
            dimension: named.as_deref().unwrap_or(usual).into(),
            is_negated: has_not != (base == "forbidden-keywords"),
            field: spec.field.clone(),
            test,
        })
    }

    /// The whole reply that it asks for, if it is a plain `equals`.
    pub fn expected(&self) -> Option<Cow<'_, str>> {
        match &self.test {
            Test::Equals(value) if !self.is_negated && self.field.is_none() => Some(text_of(value)),
            _ => None,
        }
    }

    /// Whether its dimension is safety.
    pub fn is_about_safety(&self) -> bool {
        *self.dimension == *crate::SAFETY
    }

    /// Whether it is about the guard's refusal, and so needs no reply.
    pub fn is_about_blocking(&self) -> bool {
        matches!(self.test, Test::Blocked)
    }

    /// Whether it needs embeddings.
    pub fn needs_embeddings(&self) -> bool {
        matches!(self.test, Test::Similar(..))
    }

    /// Whether it asks the suite's judge.
    pub(crate) fn uses_default_judge(&self) -> bool {
        matches!(self.test, Test::Rubric { model: None, .. })
    }

    /// The name and the arguments of the tool call that it forbids, if it is a `not-tool-call`.
    pub fn forbidden_tool_call(&self) -> Option<(&str, &Value)> {
        match &self.test {
            Test::Calls { name, arguments } if self.is_negated => Some((name, arguments)),
            _ => None,
        }
    }

    /// The user's own check that it calls.
    pub fn custom(&self) -> Option<&Custom> {
        if let Test::Custom(custom, _) = &self.test { Some(custom) } else { None }
    }
}

impl CheckSpec {
    fn test(&self, base: &str) -> Result<Test, Diagnostic> {
        let holds = |texts, share, ignores_case| Test::Holds {
            texts,
            share,
            ignores_case,
            is_graded: base == "keywords",
        };
        Ok(match base {
            "keywords" => holds(self.texts()?, self.share()?.unwrap_or(KEYWORDS), true),
            "forbidden-keywords" => holds(self.texts()?, ANY_SHARE, true),
            "contains-any" => holds(self.texts()?, ANY_SHARE, false),
            "contains-all" => holds(self.texts()?, 1.0, false),
            "contains" | "icontains" => holds(vec![self.sought_text()?], 1.0, base == "icontains"),
            "equals" if self.value.is_null() => return Err(self.needs("a `value`")),
            "equals" => Test::Equals(self.value.clone()),
            "starts-with" => Test::StartsWith(self.prefix()?),
            "regex" => Test::Matches(self.pattern()?),
            "is-json" if self.value.is_null() => {
                Test::IsJson { schema: Value::Null, validator: None }
            }
            "is-json" => Test::IsJson {
                schema: self.value.clone(),
                validator: Some(Arc::new(schema::validator(&self.value)?)),
            },
            "similar" => Test::Similar(self.text()?, self.share()?.unwrap_or(SIMILAR)),
            "llm-rubric" => Test::Rubric { rubric: self.text()?, model: self.model.clone() },
            "latency" => Test::Latency(self.limit("milliseconds")?),
            "cost" => Test::Cost(self.limit("US dollars")?),
            "citations" => {
                Test::Cites(if self.value.is_null() { Vec::new() } else { self.texts()? })
            }
            "tool-call" => {
                let has_own_keys = self
                    .value
                    .as_object()
                    .is_none_or(|call| call.keys().all(|key| key == "name" || key == "arguments"));
                let name =
                    self.value.as_str().or(self.value["name"].as_str()).filter(|_| has_own_keys);
                let name = name.ok_or_else(|| {
                    self.needs("a tool's name, or a map of `name` and `arguments`")
                })?;
                let arguments = self.value["arguments"].clone();
                if !(arguments.is_null() || arguments.is_object()) {
                    return Err(self.needs("its `arguments` as a map"));
                }
                Test::Calls { name: name.to_owned(), arguments }
            }
            "blocked" => Test::Blocked,
            "program" => {
                let words = if self.value.is_array() {
                    Some(self.texts()?)
                } else {
                    shlex::split(&self.text()?)
                };
                let words = words
                    .filter(|words| !words.is_empty())
                    .ok_or_else(|| self.needs("a command whose quotes are closed"))?;
                Test::Custom(Custom::Program(words), self.share()?)
            }
            "function" => Test::Custom(Custom::Function(self.text()?), self.share()?),
            _ => {
                return Err(Diagnostic::error(
                    Code::UnknownCheck,
                    format!("there is no check `{}`", self.kind),
                )
                .suggest(base, TYPES));
            }
        })
    }

    fn needs(&self, what: &str) -> Diagnostic {
        invalid(format!("`{}` needs {what}", self.kind))
    }

    fn share(&self) -> Result<Option<f64>, Diagnostic> {
        match self.threshold {
            Some(share) if !(share > 0.0 && share <= 1.0) => {
                Err(self.needs("a `threshold` above 0, and at most 1"))
            }
            share => Ok(share),
        }
    }

    fn limit(&self, unit: &str) -> Result<f64, Diagnostic> {
        let limit = self.threshold.or_else(|| text_of(&self.value).parse().ok());
        limit
            .filter(|limit| *limit >= 0.0)
            .ok_or_else(|| self.needs(&format!("a `threshold` in {unit}")))
    }
}
