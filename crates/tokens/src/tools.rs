//! Counts the tokens of a tool definition.
//!
//! OpenAI's cookbook gives a formula, verified against billing, for functions with flat parameters.
//! Any other definition is counted as its JSON text. That overestimates, because the JSON is longer
//! than the form that the model sees.

use cuecard_core::{ModelInfo, Tokenizer, Tool};
use serde::Serialize;
use serde_json::Value;

/// The tokens added once, after the last function.
pub(crate) const LIST_END_TOKENS: usize = 12;

/// The tokens added for a property list, for each property and for each enum value.
const ITEM_TOKENS: usize = 3;

/// Returns the tokens of `tool` for `model`, using `count` to count text.
pub(crate) fn cost(model: &ModelInfo, tool: &Tool, count: impl Fn(&str) -> usize) -> usize {
    // The cookbook gives the fixed cost of a function as 7 tokens for GPT-4o and 10 for GPT-4.
    let overhead = if model.tokenizer == Tokenizer::O200kBase { 7 } else { 10 };
    let function = tool.function();
    if !is_exact(model, tool) {
        let extra: usize = tool.extra_fields().map(|field| count(&to_json(&field))).sum();
        return overhead + count(&to_json(function)) + extra;
    }
    let mut tokens = overhead + count(&format!("{}:{}", tool.name(), description(function)));
    for (index, (key, property)) in properties(tool).enumerate() {
        if index == 0 {
            tokens += ITEM_TOKENS;
        }
        let kind = property["type"].as_str().unwrap_or_default();
        tokens += count(&format!("{key}:{kind}:{}", description(property)));
        tokens += match property["enum"].as_array() {
            Some(values) => values
                .iter()
                .filter_map(Value::as_str)
                .map(|value| ITEM_TOKENS + count(value))
                .sum(),
            None => ITEM_TOKENS,
        };
    }
    tokens
}

/// Returns whether OpenAI's formula gives an exact count for `tool` on `model`.
pub(crate) fn is_exact(model: &ModelInfo, tool: &Tool) -> bool {
    let is_flat = |property: &Value| {
        every_entry(property, |key, value| match key {
            "type" => matches!(value.as_str(), Some("string" | "number" | "integer" | "boolean")),
            "description" => value.is_string(),
            "enum" => value.as_array().is_some_and(|values| values.iter().all(Value::is_string)),
            _ => false,
        })
    };
    let is_simple_keyword = |key: &str, _: &Value| {
        matches!(key, "type" | "properties" | "required" | "additionalProperties")
    };
    let is_known_field =
        |key: &str, _: &Value| matches!(key, "name" | "description" | "parameters" | "strict");
    model.exact_framing
        && tool.extra_fields().next().is_none()
        && every_entry(tool.function(), is_known_field)
        && every_entry(&tool.function()["parameters"], is_simple_keyword)
        && properties(tool).all(|(_, property)| is_flat(property))
}

/// Whether `test` holds for each key and value of `object`. It holds for anything that is not an
/// object.
fn every_entry(object: &Value, test: impl Fn(&str, &Value) -> bool) -> bool {
    object.as_object().into_iter().flatten().all(|(key, value)| test(key, value))
}

fn properties(tool: &Tool) -> impl Iterator<Item = (&String, &Value)> {
    tool.function()["parameters"]["properties"].as_object().into_iter().flatten()
}

/// Returns the description of a function or property without its final full stop, as OpenAI's
/// formula counts it.
fn description(item: &Value) -> &str {
    let text = item["description"].as_str().unwrap_or_default();
    text.strip_suffix('.').unwrap_or(text)
}

pub(crate) fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
