//! The cost of a tool's definition.
//!
//! OpenAI's cookbook gives a recipe, checked against billing, for functions whose parameters are
//! flat. Anything else is counted as its JSON text, which is longer than the form that the model
//! is shown and so errs high.

use cuecard_core::{Tokenizer, Tool};
use serde::Serialize;
use serde_json::Value;

use crate::Counter;

/// Paid once, after the last function.
pub(crate) const LIST_END: usize = 12;

/// Paid for a list of properties, for each property and for each value of an enum.
const ITEM: usize = 3;

pub(crate) fn cost(counter: &Counter<'_>, tool: &Tool) -> usize {
    let opening = if counter.model().tokenizer == Tokenizer::O200kBase { 7 } else { 10 };
    let function = tool.function();
    if !is_exact(counter, tool) {
        let extra: usize = tool.extra_fields().map(|field| counter.text(&json(&field))).sum();
        return opening + counter.text(&json(function)) + extra;
    }
    let mut tokens = opening + counter.text(&format!("{}:{}", tool.name(), description(function)));
    for (index, (key, property)) in properties(tool).enumerate() {
        let kind = property["type"].as_str().unwrap_or_default();
        tokens += if index == 0 { ITEM } else { 0 };
        tokens += counter.text(&format!("{key}:{kind}:{}", description(property)));
        tokens += match property["enum"].as_array() {
            Some(values) => values
                .iter()
                .filter_map(Value::as_str)
                .map(|value| ITEM + counter.text(value))
                .sum(),
            None => ITEM,
        };
    }
    tokens
}

/// Whether the recipe covers `tool` on this model.
pub(crate) fn is_exact(counter: &Counter<'_>, tool: &Tool) -> bool {
    let is_flat = |property: &Value| {
        every_entry(property, |key, value| match key {
            "type" => matches!(value.as_str(), Some("string" | "number" | "integer" | "boolean")),
            "description" => value.is_string(),
            "enum" => value.as_array().is_some_and(|values| values.iter().all(Value::is_string)),
            _ => false,
        })
    };
    let is_plain = |key: &str, _: &Value| {
        matches!(key, "type" | "properties" | "required" | "additionalProperties")
    };
    let is_known =
        |key: &str, _: &Value| matches!(key, "name" | "description" | "parameters" | "strict");
    counter.model().exact_framing
        && tool.extra_fields().next().is_none()
        && every_entry(tool.function(), is_known)
        && every_entry(&tool.function()["parameters"], is_plain)
        && properties(tool).all(|(_, property)| is_flat(property))
}

fn every_entry(object: &Value, test: impl Fn(&str, &Value) -> bool) -> bool {
    object.as_object().into_iter().flatten().all(|(key, value)| test(key, value))
}

fn properties(tool: &Tool) -> impl Iterator<Item = (&String, &Value)> {
    tool.function()["parameters"]["properties"].as_object().into_iter().flatten()
}

fn description(item: &Value) -> &str {
    let text = item["description"].as_str().unwrap_or_default();
    text.strip_suffix('.').unwrap_or(text)
}

pub(crate) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
