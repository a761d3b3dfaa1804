//! Describes how a response violates its schema, without revealing any masked value.

use cuecard_core::{can_list_errors, truncate_text};
use serde_json::Value;

use crate::json::{Schema, describe_at};

/// How many violations a repair request lists. Listing more does not make a model fix more.
const MAX_VIOLATIONS: usize = 5;
/// The length at which a quoted value is truncated.
const VALUE_BYTES: usize = 80;

impl Schema {
    /// Describes how `restored` violates the schema, if it does. The description goes to the model and into errors,
    /// so it quotes `raw_text`, the JSON before masked values were restored.
    pub(crate) fn violation(&self, restored: &Value, raw_text: &str) -> Option<String> {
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
            let quoted_value = truncate_text(&value.to_string(), VALUE_BYTES);
            describe_at(&path, &error.masked_with(quoted_value).to_string())
        };
        let violations: Vec<_> =
            validator.iter_errors(restored).take(MAX_VIOLATIONS).map(describe).collect();
        Some(violations.join("; "))
    }
}

/// Returns false if both values are objects and their keys differ.
fn same_keys(raw: &Value, restored: Option<&Value>) -> bool {
    let both = raw.as_object().zip(restored.and_then(Value::as_object));
    both.is_none_or(|(raw, restored)| raw.keys().eq(restored.keys()))
}
