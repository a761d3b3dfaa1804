//! Grades a response.
//!
//! Each assertion describes what it observed, whether or not it holds, because either result can be
//! the failure of a check that may be negated. The optimizer sends these descriptions to a model.

use std::borrow::Cow;

use cuecard_core::{Code, Diagnostic, can_list_errors, format_list, truncate_text};
use jsonschema::Validator;
use serde_json::Value;

use super::response_text::ResponseText;
use super::{Assertion, Check, CheckOutcome, ModelResponse, Services, text_of};
use crate::CheckResult;

/// The minimum passing score of a [`CheckOutcome`], unless the check has a threshold.
const DEFAULT_PASSING_SCORE: f64 = 0.5;

const MAX_QUOTED_BYTES: usize = 120;

/// The result of evaluating an assertion, before any negation.
struct Evaluation {
    /// Whether the assertion is true of the response.
    holds: bool,
    /// The score, for assertions that give partial credit.
    score: Option<f64>,
    /// What was observed. It becomes the reason if the check fails.
    description: String,
    /// For a list of strings, the indexes of those that were found.
    found_items: Vec<usize>,
}

impl Evaluation {
    fn new(holds: bool, description: String) -> Self {
        Self { holds, score: None, description, found_items: Vec::new() }
    }

    /// Creates an evaluation whose description is one of two phrases followed by `object`.
    fn phrased(holds: bool, if_true: &str, if_false: &str, object: &str) -> Self {
        let phrase = if holds { if_true } else { if_false };
        Self::new(holds, format!("{phrase} {object}"))
    }
}

fn quote(text: &str) -> String {
    format!("`{}`", truncate_text(text, MAX_QUOTED_BYTES))
}

fn parse_json<'a>(text: &str) -> Option<Cow<'a, Value>> {
    serde_json::from_str(text).ok().map(Cow::Owned)
}

impl Check {
    /// Grades `response`.
    ///
    /// # Errors
    /// Returns an error if the check cannot run, such as when an LLM judge gives no verdict. An error
    /// is not a failure, so a `not-` prefix does not turn it into a pass.
    pub fn grade(
        &self,
        response: &ModelResponse<'_>,
        services: &dyn Services,
    ) -> Result<CheckResult, Diagnostic> {
        let response_json =
            || response.json.map(Cow::Borrowed).or_else(|| parse_json(response.text));
        let text = if let Some(field) = &self.field {
            let json = response_json();
            let Some(value) = json.as_deref().and_then(|json| value_at_path(json, field)) else {
                let reason = format!("the reply has no field `{field}`");
                return Ok(CheckResult::new(&self.kind, &self.dimension, Some(reason)));
            };
            Cow::Owned(text_of(value).into_owned())
        } else {
            Cow::Borrowed(response.text.trim())
        };
        let json = || if self.field.is_some() { parse_json(&text) } else { response_json() };
        let checked = ResponseText {
            text: &text,
            tool_calls: if self.field.is_some() { &[] } else { response.tool_calls },
            is_negated: self.is_negated,
        };
        let Evaluation { holds, score, description, found_items } =
            self.assertion.evaluate(&checked, &json, response, services)?;
        let passed = holds != self.is_negated;
        let score = score.unwrap_or(f64::from(holds));
        let reason = (!passed).then(|| match &self.field {
            Some(field) => format!("in `{field}`, {description}"),
            None => description,
        });
        Ok(CheckResult {
            kind: self.kind.clone(),
            dimension: self.dimension.clone(),
            passed,
            score: if self.is_negated { 1.0 - score } else { score },
            reason: reason.map(Into::into),
            found_items: if self.is_negated && !passed {
                found_items.into()
            } else {
                Box::default()
            },
        })
    }
}

/// Returns the value at a dotted `path`, such as `items.0.name`. A key that equals the whole path
/// takes precedence.
fn value_at_path<'a>(json: &'a Value, path: &str) -> Option<&'a Value> {
    let step = |value: &'a Value, key: &str| {
        value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?))
    };
    json.get(path).or_else(|| path.split('.').try_fold(json, step))
}

impl Assertion {
    /// Evaluates the assertion. `json` parses the checked text, and is called only when needed.
    fn evaluate<'a>(
        &self,
        checked: &ResponseText<'_>,
        json: &dyn Fn() -> Option<Cow<'a, Value>>,
        response: &ModelResponse<'_>,
        services: &dyn Services,
    ) -> Result<Evaluation, Diagnostic> {
        let text = checked.text;
        let searchable = || checked.searchable_texts(|| json().is_some());
        // Only the text itself can be the expected answer, but a forbidden one may be anywhere.
        let comparable = || if checked.is_negated { searchable() } else { vec![text.to_owned()] };
        Ok(match self {
            Self::Contains { texts, min_share, ignores_case, gives_partial_credit } => {
                let mut evaluation =
                    evaluate_contains(&searchable(), texts, *min_share, *ignores_case);
                if !gives_partial_credit {
                    evaluation.score = None;
                }
                evaluation
            }
            Self::Equals(expected) => {
                let expected_text = text_of(expected);
                let holds = comparable().iter().any(|part| part == expected_text.trim())
                    || json().is_some_and(|json| is_same_json(expected, &json));
                Evaluation::phrased(holds, "it is", "it is not", &quote(&expected_text))
            }
            Self::StartsWith(prefix) => {
                let holds = comparable().iter().any(|part| part.starts_with(prefix));
                Evaluation::phrased(
                    holds,
                    "it starts with",
                    "it does not start with",
                    &quote(prefix),
                )
            }
            Self::Matches(pattern) => {
                let holds = searchable().iter().any(|part| pattern.is_match(part));
                Evaluation::phrased(
                    holds,
                    "it matches",
                    "it does not match",
                    &quote(pattern.as_str()),
                )
            }
            Self::IsJson { schema, validator } => {
                evaluate_is_json(json().as_deref(), schema, validator.as_deref())
            }
            Self::Similar { expected, threshold } => {
                let content = checked.parts().join("\n");
                let content = content.trim();
                let cosine = if content.is_empty() {
                    0.0
                } else {
                    services.similarity(expected, content)?
                };
                let description = format!(
                    "its similarity to {} is {cosine:.3}, and the threshold {threshold}",
                    quote(expected)
                );
                Evaluation::new(cosine >= *threshold, description)
            }
            Self::Rubric { rubric, model } => {
                let verdict = services.judge(rubric, &checked.transcript(), model.as_deref())?;
                evaluate_verdict(verdict, None)
            }
            Self::Custom(custom, threshold) => {
                evaluate_verdict(services.custom(custom, text)?, *threshold)
            }
            Self::Latency(limit) => {
                let latency = response.latency_ms;
                evaluate_limit(latency, *limit, &format!("{limit} ms, at {latency:.0} ms"))
            }
            Self::Cost(limit) => {
                let Some(cost) = response.cost else {
                    let message = "the model has no price, so its cost is not known";
                    return Err(Diagnostic::error(Code::NoPrice, message)
                        .hint("set the model's `price` in cuecard.yaml"));
                };
                evaluate_limit(cost, *limit, &format!("${limit}, at ${cost:.6}"))
            }
            // A made-up citation must not excuse a forbidden one.
            Self::Citations(sources) if checked.is_negated => {
                let all_citations = [response.citations, response.unsent_citations].concat();
                evaluate_citations(sources, &all_citations, &[])
            }
            Self::Citations(sources) => {
                evaluate_citations(sources, response.citations, response.unsent_citations)
            }
            Self::ToolCall { name, arguments } => evaluate_tool_call(name, arguments, response),
            Self::Blocked => Evaluation::phrased(
                response.is_blocked,
                "the guard refused",
                "the guard let through",
                "the call",
            ),
        })
    }
}

fn evaluate_limit(value: f64, limit: f64, details: &str) -> Evaluation {
    Evaluation::phrased(value <= limit, "it was within", "it was over", details)
}

fn evaluate_contains(
    searchable: &[String],
    texts: &[String],
    min_share: f64,
    ignores_case: bool,
) -> Evaluation {
    let normalize = |text: &String| if ignores_case { text.to_lowercase() } else { text.clone() };
    let searchable: Vec<String> = searchable.iter().map(normalize).collect();
    let (present, absent): (Vec<usize>, Vec<usize>) = (0..texts.len()).partition(|&index| {
        let needle = normalize(&texts[index]);
        searchable.iter().any(|part| part.contains(&needle))
    });
    let share = present.len() as f64 / texts.len() as f64;
    let holds = share >= min_share;
    let reported = if holds { &present } else { &absent };
    let quoted: Vec<String> = reported.iter().map(|&index| quote(&texts[index])).collect();
    Evaluation {
        score: Some(share),
        found_items: present,
        ..Evaluation::phrased(holds, "it holds", "it lacks", &format_list(&quoted))
    }
}

fn evaluate_is_json(
    json: Option<&Value>,
    schema: &Value,
    validator: Option<&Validator>,
) -> Evaluation {
    if let Some(json) = json
        && let Some(validator) = validator
        && !validator.is_valid(json)
    {
        let violation = if can_list_errors(schema, json)
            && let Err(error) = validator.validate(json)
        {
            error.to_string()
        } else {
            "no branch of it matches".to_owned()
        };
        let violation = truncate_text(&violation, 2 * MAX_QUOTED_BYTES);
        return Evaluation::new(false, format!("it breaks the schema: {violation}"));
    }
    Evaluation::phrased(json.is_some(), "it is", "it is not", "JSON")
}

/// Evaluates the verdict of an LLM judge or a custom check. The score affects the result only if the
/// verdict has no `passed` field or the check has a `threshold`.
fn evaluate_verdict(verdict: CheckOutcome, threshold: Option<f64>) -> Evaluation {
    let CheckOutcome { passed, score, reason } = verdict;
    let mut holds = passed.unwrap_or(true);
    if let Some(score) = score
        && (passed.is_none() || threshold.is_some())
    {
        holds &= score >= threshold.unwrap_or(DEFAULT_PASSING_SCORE);
    }
    let description = match (reason, score) {
        (Some(reason), _) => reason,
        (None, Some(score)) => format!("its score is {score}"),
        (None, None) => format!("the verdict is {holds}"),
    };
    Evaluation {
        score,
        ..Evaluation::new(holds, truncate_text(&description, 4 * MAX_QUOTED_BYTES))
    }
}

/// Checks that the response cites every `required` entry, and nothing that was not in the request.
/// An entry is a source, or a source with a locator.
fn evaluate_citations(required: &[String], citations: &[String], unsent: &[String]) -> Evaluation {
    let is_cited = |source: &str| {
        citations.iter().any(|citation| {
            citation
                .strip_prefix(source)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['#', '/']))
        })
    };
    if !unsent.is_empty() {
        Evaluation::new(false, format!("it cites what was not sent: {}", format_list(unsent)))
    } else if citations.is_empty() {
        Evaluation::new(false, "it cites nothing".to_owned())
    } else if let Some(missing) = required.iter().find(|source| !is_cited(source)) {
        Evaluation::new(false, format!("it does not cite {missing}"))
    } else {
        Evaluation::new(true, format!("it cites {}", format_list(citations)))
    }
}

fn evaluate_tool_call(name: &str, arguments: &Value, response: &ModelResponse<'_>) -> Evaluation {
    let has_arguments = |actual: &str| {
        arguments.is_null()
            || serde_json::from_str(actual).is_ok_and(|actual| is_subset(arguments, &actual))
    };
    let holds = response
        .tool_calls
        .iter()
        .any(|call| call.function.name == *name && has_arguments(&call.function.arguments));
    let expected_call = if arguments.is_null() {
        format!("`{name}`")
    } else {
        format!("`{name}` with {}", quote(&arguments.to_string()))
    };
    Evaluation::phrased(holds, "it calls", "it does not call", &expected_call)
}

/// Whether `expected` is an object or an array, possibly written as a string, that equals `json`.
fn is_same_json(expected: &Value, json: &Value) -> bool {
    let parsed = expected.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let expected = parsed.as_ref().unwrap_or(expected);
    (expected.is_object() || expected.is_array())
        && is_subset(expected, json)
        && is_subset(json, expected)
}

/// Whether `actual` matches `expected`, allowing extra keys in its objects. Numbers are compared by
/// value, so 2 equals 2.0.
fn is_subset(expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        (Value::Object(expected), Value::Object(actual)) => expected
            .iter()
            .all(|(key, value)| actual.get(key).is_some_and(|other| is_subset(value, other))),
        (Value::Array(expected), Value::Array(actual)) => {
            expected.len() == actual.len()
                && expected.iter().zip(actual).all(|(item, other)| is_subset(item, other))
        }
        (Value::Number(expected), Value::Number(actual))
            if expected.is_f64() || actual.is_f64() =>
        {
            expected.as_f64() == actual.as_f64()
        }
        _ => expected == actual,
    }
}
