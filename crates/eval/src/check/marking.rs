//! Marks a reply. Each test says what it found, in words that serve whether that passes or fails it.

use std::borrow::Cow;

use cuecard_core::{Diagnostic, abridged, listed};
use serde_json::Value;

use super::{Answer, Check, Ruling, Services, Test, text_of};
use crate::Mark;

/// The score of a [`Ruling`] that passes, unless the check has a threshold.
const HALF: f64 = 0.5;

const QUOTED_BYTES: usize = 120;

struct Found {
    holds: bool,
    /// If there is more to it than whether it holds.
    score: Option<f64>,
    what: String,
}

fn found(holds: bool, [yes, no]: [&str; 2], thing: &str) -> Found {
    Found { holds, score: None, what: format!("{} {thing}", if holds { yes } else { no }) }
}

fn quoted(text: &str) -> String {
    format!("`{}`", abridged(text, QUOTED_BYTES))
}

impl Check {
    /// Its mark for `answer`.
    ///
    /// # Errors
    /// If it cannot be made, as when a judge gives no verdict. That is no failure, so `not-` does not pass it.
    pub fn mark(&self, answer: &Answer<'_>, services: &dyn Services) -> Result<Mark, Diagnostic> {
        let parsed = || {
            answer
                .json
                .map(Cow::Borrowed)
                .or_else(|| serde_json::from_str(answer.text).ok().map(Cow::Owned))
        };
        let text = match &self.field {
            None => Cow::from(answer.text.trim()),
            Some(field) => {
                match parsed().and_then(|json| Some(text_of(member(&json, field)?).into_owned())) {
                    Some(text) => text.into(),
                    None => {
                        return Ok(Mark::new(
                            &self.kind,
                            &self.dimension,
                            Some(format!("the reply has no field `{field}`")),
                        ));
                    }
                }
            }
        };
        let json = || {
            if self.field.is_some() {
                serde_json::from_str(&text).ok().map(Cow::Owned)
            } else {
                parsed()
            }
        };
        let Found { holds, score, what } = self.test.apply(&text, &json, answer, services)?;
        let (passed, score) = (holds != self.is_negated, score.unwrap_or(f64::from(holds)));
        let reason = || {
            self.field
                .as_ref()
                .map_or_else(|| what.clone(), |field| format!("in `{field}`, {what}"))
                .into()
        };
        Ok(Mark {
            kind: self.kind.clone(),
            dimension: self.dimension.clone(),
            passed,
            score: if self.is_negated { 1.0 - score } else { score },
            reason: (!passed).then(reason),
        })
    }
}

/// The value at `path`, such as `items.0.name`.
fn member<'a>(json: &'a Value, path: &str) -> Option<&'a Value> {
    let step = |value: &'a Value, key: &str| {
        value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?))
    };
    json.get(path).or_else(|| path.split('.').try_fold(json, step))
}

impl Test {
    fn apply<'a>(
        &self,
        text: &str,
        json: &dyn Fn() -> Option<Cow<'a, Value>>,
        answer: &Answer<'_>,
        services: &dyn Services,
    ) -> Result<Found, Diagnostic> {
        let within = |value: f64, limit: f64, thing: String| {
            found(value <= limit, ["it was within", "it was over"], &thing)
        };
        Ok(match self {
            Self::Holds { texts, share, ignores_case, is_graded } => {
                holds(text, texts, *share, (*ignores_case, *is_graded))
            }
            Self::Equals(expected) => {
                let as_json = expected
                    .as_str()
                    .map_or(Some(expected.clone()), |text| serde_json::from_str(text).ok());
                let is_same_json =
                    as_json.filter(|one| one.is_object() || one.is_array()).is_some_and(|one| {
                        json().is_some_and(|own| is_within(&one, &own) && is_within(&own, &one))
                    });
                found(
                    is_same_json || text == text_of(expected).trim(),
                    ["it is", "it is not"],
                    &quoted(&text_of(expected)),
                )
            }
            Self::StartsWith(start) => found(
                text.starts_with(start),
                ["it starts with", "it does not start with"],
                &quoted(start),
            ),
            Self::Matches(pattern) => found(
                pattern.is_match(text),
                ["it matches", "it does not match"],
                &quoted(pattern.as_str()),
            ),
            Self::IsJson(schema) => {
                let json = json();
                match json
                    .as_ref()
                    .zip(schema.as_ref())
                    .and_then(|(json, schema)| schema.validate(json).err())
                {
                    Some(breach) => found(
                        false,
                        ["", "it breaks the schema:"],
                        &abridged(&breach.to_string(), 2 * QUOTED_BYTES),
                    ),
                    None => found(json.is_some(), ["it is", "it is not"], "JSON"),
                }
            }
            Self::Similar(expected, least) => {
                let cosine =
                    if text.is_empty() { 0.0 } else { services.similarity(expected, text)? };
                Found {
                    holds: cosine >= *least,
                    score: None,
                    what: format!(
                        "its similarity to {} is {cosine:.3}, and the threshold {least}",
                        quoted(expected)
                    ),
                }
            }
            Self::Rubric { rubric, model } => {
                ruled(services.judge(rubric, text, model.as_deref())?, None)
            }
            Self::Custom(custom, least) => ruled(services.custom(custom, text)?, *least),
            Self::Latency(most) => within(
                answer.latency_ms,
                *most,
                format!("{most} ms, at {:.0} ms", answer.latency_ms),
            ),
            Self::Cost(most) => {
                let cost = answer.cost.ok_or_else(|| {
                    Diagnostic::error(
                        "no-price",
                        "the model has no price, so its cost is not known",
                    )
                    .hint("give it a `price` in cuecard.yaml")
                })?;
                within(cost, *most, format!("${most}, at ${cost:.6}"))
            }
            Self::Cites(wanted) => cites(wanted, answer),
            Self::Calls { name, arguments } => calls(name, arguments, answer),
            Self::Blocked => {
                found(answer.is_blocked, ["the guard refused", "the guard let through"], "the call")
            }
        })
    }
}

fn ruled(Ruling { passed, score, reason }: Ruling, least: Option<f64>) -> Found {
    let by_score = score
        .filter(|_| passed.is_none() || least.is_some())
        .map(|score| score >= least.unwrap_or(HALF));
    let holds = passed.into_iter().chain(by_score).all(|holds| holds);
    let what = reason
        .or_else(|| Some(format!("its score is {}", score?)))
        .unwrap_or_else(|| format!("the verdict is {holds}"));
    Found { holds, score, what: abridged(&what, 4 * QUOTED_BYTES) }
}

/// Each of `wanted` is a source, or a source and a locator.
fn cites(wanted: &[String], answer: &Answer<'_>) -> Found {
    let is_cited = |one: &&String| {
        answer.citations.iter().any(|own| {
            own.strip_prefix(&**one)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['#', '/']))
        })
    };
    let what = match wanted.iter().find(|one| !is_cited(one)) {
        _ if !answer.unsent_citations.is_empty() => {
            format!("it cites what was not sent: {}", listed(answer.unsent_citations))
        }
        _ if answer.citations.is_empty() => "it cites nothing".to_owned(),
        Some(lacking) => format!("it does not cite {lacking}"),
        None => return found(true, ["it cites", ""], &listed(answer.citations)),
    };
    Found { holds: false, score: None, what }
}

/// Whether `whole` has all that `part` has. Its objects may have more keys, and 2 is 2.0.
fn is_within(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), Value::Object(whole)) => {
            part.iter().all(|(key, one)| whole.get(key).is_some_and(|own| is_within(one, own)))
        }
        (Value::Array(part), Value::Array(whole)) => {
            part.len() == whole.len()
                && part.iter().zip(whole).all(|(one, own)| is_within(one, own))
        }
        (Value::Number(one), Value::Number(own)) if one.is_f64() || own.is_f64() => {
            one.as_f64() == own.as_f64()
        }
        _ => part == whole,
    }
}

fn holds(
    text: &str,
    texts: &[String],
    share: f64,
    (ignores_case, is_graded): (bool, bool),
) -> Found {
    let fold = |text| {
        if ignores_case { Cow::from(str::to_lowercase(text)) } else { Cow::from(text) }
    };
    let reply = fold(text);
    let (present, absent): (Vec<_>, Vec<_>) =
        texts.iter().partition(|one| reply.contains(&*fold(one)));
    let score = present.len() as f64 / texts.len() as f64;
    let named = Vec::from_iter(
        if score >= share { present } else { absent }.into_iter().map(|one| quoted(one)),
    );
    Found {
        score: is_graded.then_some(score),
        ..found(score >= share, ["it holds", "it lacks"], &listed(&named))
    }
}

fn calls(name: &str, arguments: &Value, answer: &Answer<'_>) -> Found {
    let mut same =
        answer.tool_calls.iter().map(|call| &call.function).filter(|call| call.name == *name);
    let holds = same.any(|call| {
        arguments.is_null()
            || serde_json::from_str(&call.arguments).is_ok_and(|own| is_within(arguments, &own))
    });
    let with = if arguments.is_null() {
        String::new()
    } else {
        format!(" with {}", quoted(&arguments.to_string()))
    };
    found(holds, ["it calls", "it does not call"], &format!("`{name}`{with}"))
}
