//! Extracts the JSON from a response, and validates it against a schema.

use std::ops::Range;
use std::sync::Arc;

use cuecard_compiler::Prompt;
use cuecard_core::{Code, Diagnostic, Reservation, truncate_text};
use jsonschema::Validator;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::cache::{Cache, CacheKey, CacheValue, schema_weight};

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
    let mut digit_runs = text.split(|c: char| !c.is_ascii_digit());
    // A long number fills at least one of these chunks. This pre-check is five times faster than the full one.
    let may_have_long_number =
        text.as_bytes().chunks(EXACT_DIGITS / 2).any(|part| part.iter().all(u8::is_ascii_digit));
    let has_long_number = may_have_long_number
        && digit_runs.any(|digits| digits.len() > EXACT_DIGITS && digits.parse::<i64>().is_err());
    if has_long_number { cuecard_compiler::exact_json(text).unwrap_or(parsed) } else { parsed }
}

/// A compiled JSON Schema, with its source.
pub(crate) struct Schema(
    #[cfg_attr(
        not(feature = "providers"),
        expect(dead_code, reason = "only a response is validated")
    )]
    pub(crate) Arc<(Validator, Value)>,
);

impl Schema {
    /// Compiles `schema`, or returns it from the cache. `owner` says in errors what the schema belongs to. A `$ref`
    /// is never read from a file or the network.
    pub(crate) fn new(schema: &Value, owner: &str, cache: &Cache) -> Result<Self, Diagnostic> {
        let text = schema.to_string();
        let weight = schema_weight(&text);
        let key = CacheKey::Schema(text);
        if let Some(CacheValue::Schema(compiled)) = cache.get(&key) {
            return Ok(Self(compiled));
        }
        let memory = Reservation::default();
        memory.acquire(weight, &format!("the schema of {owner}"))?;
        let validator =
            jsonschema::options().should_validate_formats(true).build(schema).map_err(|error| {
                let problem = describe_at(&error.instance_path().to_string(), &error.to_string());
                let message = format!("the schema of {owner} is not valid: {problem}");
                Diagnostic::error(Code::InvalidSchema, message)
            })?;
        let compiled = Arc::new((validator, schema.clone()));
        cache.put(key, CacheValue::Schema(compiled.clone()));
        Ok(Self(compiled))
    }
}

/// Describes a `problem` with the value at the JSON pointer `path`.
pub(crate) fn describe_at(path: &str, problem: &str) -> String {
    let description =
        if path.is_empty() { problem.to_owned() } else { format!("at {path}, {problem}") };
    truncate_text(&description, VIOLATION_BYTES)
}

/// Compiles the output schema of `prompt`, if it has one.
pub(crate) fn output_schema(prompt: &Prompt, cache: &Cache) -> Result<Option<Schema>, Diagnostic> {
    let Some(schema) = prompt.json_output().flatten() else { return Ok(None) };
    Schema::new(schema, "`output_format`", cache).map(Some)
}

/// Fails if the prompt's output schema is not a valid JSON Schema.
pub(crate) fn check_schema(prompt: &Prompt, cache: &Cache) -> Result<(), Diagnostic> {
    output_schema(prompt, cache).map(drop)
}
