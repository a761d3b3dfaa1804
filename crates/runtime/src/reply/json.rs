//! Finds the JSON in a reply, and holds it to a schema.

use std::ops::Range;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Reservation, can_list_errors, truncate_text};
use jsonschema::Validator;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::cache::{Cache, Kept, Key, schema_weight};

/// A model that is told of more than these at once mends no more of them.
const MOST_VIOLATIONS: usize = 5;
const VALUE_BYTES: usize = 80;
const VIOLATION_BYTES: usize = 300;

/// A float holds no more digits than this.
const EXACT_DIGITS: usize = 15;

/// Where the JSON of `reply` is: in its one fenced block, or else all of it after any reasoning that a
/// server left in. Whether that is JSON remains to be seen.
pub fn span(reply: &str) -> Range<usize> {
    let thought = reply.trim_start().starts_with("<think>").then(|| reply.split_once("</think>"));
    let said = thought.flatten().map_or(reply, |(_, said)| said).trim();
    let is_json = |text: &&str| serde_json::from_str::<IgnoredAny>(text).is_ok();
    // From the first fence to the last, since the JSON's own strings may hold one.
    let fenced = || {
        let inner = said.split_once("```")?.1.rsplit_once("```")?.0;
        Some(inner.trim_start_matches(|c: char| c.is_ascii_alphabetic()).trim())
    };
    let json = Some(said).filter(is_json).or_else(fenced).unwrap_or(said);
    let start = json.as_ptr().addr() - reply.as_ptr().addr();
    start..start + json.len()
}

/// `parsed`, which was made of `text`, with each number that lost digits given as text instead.
pub fn with_exact_numbers(text: &str, parsed: Value) -> Value {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit());
    // A long number fills one of these whole, and looking at them takes a fifth of the time.
    let may_have =
        text.as_bytes().chunks(EXACT_DIGITS / 2).any(|part| part.iter().all(u8::is_ascii_digit));
    let has_long = may_have
        && numbers.any(|digits| digits.len() > EXACT_DIGITS && digits.parse::<i64>().is_err());
    has_long.then(|| cuecard_compiler::exact_json(text)).flatten().unwrap_or(parsed)
}

/// A JSON Schema, ready for use.
pub(super) struct Schema(Arc<(Validator, Value)>);

impl Schema {
    /// `schema`, which is that of `what`. It never reads a `$ref` from a file or the network.
    pub fn new(schema: &Value, what: &str, cache: &Cache) -> Result<Self, Diagnostic> {
        let text = schema.to_string();
        let weight = schema_weight(&text);
        let key = Key::Schema(text);
        if let Some(Kept::Schema(known)) = cache.get(&key) {
            return Ok(Self(known));
        }
        let memory = Reservation::default();
        memory.grow(weight, &format!("the schema of {what}"))?;
        let validator =
            jsonschema::options().should_validate_formats(true).build(schema).map_err(|error| {
                let place = error.instance_path().to_string();
                Diagnostic::error(
                    Code::InvalidSchema,
                    format!(
                        "the schema of {what} is not valid: {}",
                        at(&place, &error.to_string())
                    ),
                )
            })?;
        let known = Arc::new((validator, schema.clone()));
        cache.put(key, Kept::Schema(known.clone()));
        Ok(Self(known))
    }

    /// What is wrong with `restored`, if anything. It quotes `as_written`, the JSON before masked values
    /// were put back, since the words go to the model and into errors.
    pub(super) fn violation(&self, restored: &Value, as_written: &str) -> Option<String> {
        let (validator, schema) = &*self.0;
        if validator.is_valid(restored) {
            return None;
        }
        if !can_list_errors(schema, restored) {
            return Some("it does not match the schema".to_owned());
        }
        let written: Value = serde_json::from_str(as_written).unwrap_or_default();
        let describe = |error: jsonschema::ValidationError<'_>| {
            let place = error.instance_path().to_string();
            // A key may have been restored too, and the error may name it.
            let Some(value) =
                written.pointer(&place).filter(|value| same_keys(value, restored.pointer(&place)))
            else {
                return "a key that holds a placeholder breaks the schema".to_owned();
            };
            at(
                &place,
                &error.masked_with(truncate_text(&value.to_string(), VALUE_BYTES)).to_string(),
            )
        };
        let all: Vec<_> =
            validator.iter_errors(restored).take(MOST_VIOLATIONS).map(describe).collect();
        Some(all.join("; "))
    }
}

fn same_keys(written: &Value, restored: Option<&Value>) -> bool {
    let both = written.as_object().zip(restored.and_then(Value::as_object));
    both.is_none_or(|(written, restored)| written.keys().eq(restored.keys()))
}

fn at(place: &str, what: &str) -> String {
    truncate_text(
        &if place.is_empty() { what.to_owned() } else { format!("at {place}, {what}") },
        VIOLATION_BYTES,
    )
}
