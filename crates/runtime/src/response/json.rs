//! Extracts the JSON from a response, and validates it against a schema.

use std::ops::Range;
use std::sync::Arc;

use cuecard_core::{Code, Diagnostic, Reservation, can_list_errors, truncate_text};
use jsonschema::Validator;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::cache::{Cache, CacheValue, Key, schema_weight};

/// How many violations a repair request lists. Listing more does not make a model fix more.
const MAX_VIOLATIONS: usize = 5;
/// The length at which a quoted value is truncated.
const VALUE_BYTES: usize = 80;
/// The length at which the description of one violation is truncated.
const VIOLATION_BYTES: usize = 300;

/// The number of decimal digits that an `f64` always represents exactly.
const EXACT_DIGITS: usize = 15;

/// Returns the byte range of `response` that should contain JSON: its code fence if it has one, else all the text
/// after any `<think>` block that the server left in. The range is not guaranteed to be valid JSON.
pub fn json_span(response: &str) -> Range<usize> {
    let mut content = response;
    if response.trim_start().starts_with("<think>")
        && let Some((_, after_reasoning)) = response.split_once("</think>")
    {
        content = after_reasoning;
    }
    let content = content.trim();
    // Take everything from the first fence to the last, because a JSON string may itself contain a fence.
    let fenced = || {
        let inner = content.split_once("```")?.1.rsplit_once("```")?.0;
        Some(inner.trim_start_matches(|c: char| c.is_ascii_alphabetic()).trim())
    };
    let is_json = serde_json::from_str::<IgnoredAny>(content).is_ok();
    let json = if is_json { content } else { fenced().unwrap_or(content) };
    let start = json.as_ptr().addr() - response.as_ptr().addr();
    start..start + json.len()
}

/// Returns `parsed`, the JSON value of `text`, with each number that lost precision replaced by its exact text.
pub fn with_exact_numbers(text: &str, parsed: Value) -> Value {
    let mut numbers = text.split(|c: char| !c.is_ascii_digit());
    // A long number fills at least one of these chunks. This pre-check is five times faster than the full one.
    let may_have_long_number =
        text.as_bytes().chunks(EXACT_DIGITS / 2).any(|part| part.iter().all(u8::is_ascii_digit));
    let has_long_number = may_have_long_number
        && numbers.any(|digits| digits.len() > EXACT_DIGITS && digits.parse::<i64>().is_err());
    if has_long_number { cuecard_compiler::exact_json(text).unwrap_or(parsed) } else { parsed }
}

/// A compiled JSON Schema, with its source.
pub(super) struct Schema(Arc<(Validator, Value)>);

impl Schema {
    /// Compiles `schema`, or returns it from the cache. `owner` says in errors what the schema belongs to. A `$ref`
    /// is never read from a file or the network.
    pub(super) fn new(schema: &Value, owner: &str, cache: &Cache) -> Result<Self, Diagnostic> {
        let text = schema.to_string();
        let weight = schema_weight(&text);
        let key = Key::Schema(text);
        if let Some(CacheValue::Schema(compiled)) = cache.get(&key) {
            return Ok(Self(compiled));
        }
        let memory = Reservation::default();
        memory.grow(weight, &format!("the schema of {owner}"))?;
        let validator =
            jsonschema::options().should_validate_formats(true).build(schema).map_err(|error| {
                let path = error.instance_path().to_string();
                Diagnostic::error(
                    Code::InvalidSchema,
                    format!(
                        "the schema of {owner} is not valid: {}",
                        describe_at(&path, &error.to_string())
                    ),
                )
            })?;
        let compiled = Arc::new((validator, schema.clone()));
        cache.put(key, CacheValue::Schema(compiled.clone()));
        Ok(Self(compiled))
    }

    /// Describes how `restored` violates the schema, if it does. The description goes to the model and into errors,
    /// so it quotes `raw_text`, the JSON before masked values were restored.
    pub(super) fn violation(&self, restored: &Value, raw_text: &str) -> Option<String> {
        let (validator, schema) = &*self.0;
        if validator.is_valid(restored) {
            return None;
        }
        if !can_list_errors(schema, restored) {
            return Some("it does not match the schema".to_owned());
        }
        let raw: Value = serde_json::from_str(raw_text).unwrap_or_default();
        let describe = |error: jsonschema::ValidationError<'_>| {
            let path = error.instance_path().to_string();
            // An object key may have been restored too, and the error message could reveal it.
            let Some(value) =
                raw.pointer(&path).filter(|value| same_keys(value, restored.pointer(&path)))
            else {
                return "a key that holds a placeholder breaks the schema".to_owned();
            };
            describe_at(
                &path,
                &error.masked_with(truncate_text(&value.to_string(), VALUE_BYTES)).to_string(),
            )
        };
        let violations: Vec<_> =
            validator.iter_errors(restored).take(MAX_VIOLATIONS).map(describe).collect();
        Some(violations.join("; "))
    }
}

fn same_keys(raw: &Value, restored: Option<&Value>) -> bool {
    let both = raw.as_object().zip(restored.and_then(Value::as_object));
    both.is_none_or(|(raw, restored)| raw.keys().eq(restored.keys()))
}

fn describe_at(path: &str, problem: &str) -> String {
    truncate_text(
        &if path.is_empty() { problem.to_owned() } else { format!("at {path}, {problem}") },
        VIOLATION_BYTES,
    )
}
