//! Marks a reply. Each test says what it found, in words that serve whether that passes or fails it.

use std::borrow::Cow;

use cuecard_core::{Code, Diagnostic, can_list_errors, format_list, truncate_text};
use jsonschema::Validator;
use serde_json::Value;

use super::reply_text::ReplyText;
use super::{Answer, Check, CheckOutcome, Services, Test, text_of};
use crate::CheckResult;

/// The score of a [`CheckOutcome`] that passes, unless the check has a threshold.
const HALF: f64 = 0.5;

const QUOTED_BYTES: usize = 120;

#[derive(Default)]
struct Found {
    holds: bool,
    /// If there is more to it than whether it holds.
    score: Option<f64>,
    what: String,
    /// For a list of texts, the positions of those that were found.
    items: Vec<usize>,
}

fn found(holds: bool, [yes, no]: [&str; 2], thing: &str) -> Found {
    Found { holds, what: format!("{} {thing}", if holds { yes } else { no }), ..Found::default() }
}

fn quoted(text: &str) -> String {
    format!("`{}`", truncate_text(text, QUOTED_BYTES))
}

impl Check {
    /// Its mark for `answer`.
    ///
    /// # Errors
    /// If it cannot be made, as when a judge gives no verdict. That is no failure, so `not-` does not pass it.
    pub fn mark(
        &self,
        answer: &Answer<'_>,
        services: &dyn Services,
    ) -> Result<CheckResult, Diagnostic> {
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
                        return Ok(CheckResult::new(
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
        let reply = ReplyText {
            text: &text,
            tool_calls: if self.field.is_some() { &[] } else { answer.tool_calls },
            is_negated: self.is_negated,
        };
        let Found { holds, score, what, items } =
            self.test.apply(&reply, &json, answer, services)?;
        let (passed, score) = (holds != self.is_negated, score.unwrap_or(f64::from(holds)));
        let reason = || {
            self.field
                .as_ref()
                .map_or_else(|| what.clone(), |field| format!("in `{field}`, {what}"))
                .into()
        };
        Ok(CheckResult {
            kind: self.kind.clone(),
            dimension: self.dimension.clone(),
            passed,
            score: if self.is_negated { 1.0 - score } else { score },
            reason: (!passed).then(reason),
            found_items: if self.is_negated && !passed { items.into() } else { Box::default() },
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
        reply: &ReplyText<'_>,
        json: &dyn Fn() -> Option<Cow<'a, Value>>,
        answer: &Answer<'_>,
        services: &dyn Services,
    ) -> Result<Found, Diagnostic> {
        let text = reply.text;
        let searched = || reply.searched(|| json().is_some());
        // Only the text itself can be the expected answer, but a forbidden one may be anywhere.
        let compared = || if reply.is_negated { searched() } else { vec![text.to_owned()] };
        let within = |value: f64, limit: f64, thing: String| {
            found(value <= limit, ["it was within", "it was over"], &thing)
        };
        Ok(match self {
            Self::Holds { texts, share, ignores_case, is_graded } => {
                holds(&searched(), texts, *share, (*ignores_case, *is_graded))
            }
            Self::Equals(expected) => {
                let is_same_text = compared().iter().any(|part| part == text_of(expected).trim());
                found(
                    is_same_text || json().is_some_and(|json| is_same_json(expected, &json)),
                    ["it is", "it is not"],
                    &quoted(&text_of(expected)),
                )
            }
            Self::StartsWith(start) => found(
                compared().iter().any(|part| part.starts_with(start)),
                ["it starts with", "it does not start with"],
                &quoted(start),
            ),
            Self::Matches(pattern) => found(
                searched().iter().any(|part| pattern.is_match(part)),
                ["it matches", "it does not match"],
                &quoted(pattern.as_str()),
            ),
            Self::IsJson { schema, validator } => {
                is_json(json().as_deref(), schema, validator.as_deref())
            }
            Self::Similar(expected, least) => {
                let said = reply.parts().join("\n");
                let said = said.trim();
                let cosine =
                    if said.is_empty() { 0.0 } else { services.similarity(expected, said)? };
                Found {
                    holds: cosine >= *least,
                    what: format!(
                        "its similarity to {} is {cosine:.3}, and the threshold {least}",
                        quoted(expected)
                    ),
                    ..Found::default()
                }
            }
            Self::Rubric { rubric, model } => {
                ruled(services.judge(rubric, &reply.transcript(), model.as_deref())?, None)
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
                        Code::NoPrice,
                        "the model has no price, so its cost is not known",
                    )
                    .hint("give it a `price` in cuecard.yaml")
                })?;
                within(cost, *most, format!("${most}, at ${cost:.6}"))
            }
            // A made-up citation must not excuse a forbidden one.
            Self::Cites(wanted) if reply.is_negated => {
                cites(wanted, &[answer.citations, answer.unsent_citations].concat(), &[])
            }
            Self::Cites(wanted) => cites(wanted, answer.citations, answer.unsent_citations),
            Self::Calls { name, arguments } => calls(name, arguments, answer),
            Self::Blocked => {
                found(answer.is_blocked, ["the guard refused", "the guard let through"], "the call")
            }
        })
    }
}

/// Whether `expected` is a map or a list, perhaps written as text, and equals `json`.
fn is_same_json(expected: &Value, json: &Value) -> bool {
    let parsed = expected.as_str().and_then(|text| serde_json::from_str::<Value>(text).ok());
    let expected = parsed.as_ref().unwrap_or(expected);
    (expected.is_object() || expected.is_array())
        && is_within(expected, json)
        && is_within(json, expected)
}

fn is_json(json: Option<&Value>, schema: &Value, validator: Option<&Validator>) -> Found {
    match json.zip(validator).filter(|(json, validator)| !validator.is_valid(json)) {
        Some((json, validator)) => {
            let breach =
                can_list_errors(schema, json).then(|| validator.validate(json).err()).flatten();
            let breach = breach
                .map_or_else(|| "no branch of it matches".to_owned(), |breach| breach.to_string());
            found(false, ["", "it breaks the schema:"], &truncate_text(&breach, 2 * QUOTED_BYTES))
        }
        None => found(json.is_some(), ["it is", "it is not"], "JSON"),
    }
}

fn ruled(CheckOutcome { passed, score, reason }: CheckOutcome, least: Option<f64>) -> Found {
    let by_score = score
        .filter(|_| passed.is_none() || least.is_some())
        .map(|score| score >= least.unwrap_or(HALF));
    let holds = passed.into_iter().chain(by_score).all(|holds| holds);
    let what = reason
        .or_else(|| Some(format!("its score is {}", score?)))
        .unwrap_or_else(|| format!("the verdict is {holds}"));
    Found { holds, score, what: truncate_text(&what, 4 * QUOTED_BYTES), ..Found::default() }
}

/// Each of `wanted` is a source, or a source and a locator.
fn cites(wanted: &[String], citations: &[String], unsent: &[String]) -> Found {
    let is_cited = |one: &&String| {
        citations.iter().any(|own| {
            own.strip_prefix(&**one)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['#', '/']))
        })
    };
    let what = match wanted.iter().find(|one| !is_cited(one)) {
        _ if !unsent.is_empty() => {
            format!("it cites what was not sent: {}", format_list(unsent))
        }
        _ if citations.is_empty() => "it cites nothing".to_owned(),
        Some(lacking) => format!("it does not cite {lacking}"),
        None => return found(true, ["it cites", ""], &format_list(citations)),
    };
    Found { holds: false, what, ..Found::default() }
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
    searched: &[String],
    texts: &[String],
    share: f64,
    (ignores_case, is_graded): (bool, bool),
) -> Found {
    let fold = |text: &String| if ignores_case { text.to_lowercase() } else { text.clone() };
    let searched: Vec<String> = searched.iter().map(fold).collect();
    let (present, absent): (Vec<usize>, Vec<usize>) = (0..texts.len()).partition(|&index| {
        let wanted = fold(&texts[index]);
        searched.iter().any(|part| part.contains(&wanted))
    });
    let score = present.len() as f64 / texts.len() as f64;
    let named = if score >= share { &present } else { &absent };
    let named: Vec<String> = named.iter().map(|&index| quoted(&texts[index])).collect();
    Found {
        score: is_graded.then_some(score),
        items: present,
        ..found(score >= share, ["it holds", "it lacks"], &format_list(&named))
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
