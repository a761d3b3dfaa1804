//! Sanitizes and counts the parameters that a caller adds to those of the prompt.
//!
//! Every field is forwarded, and some servers insert fields such as `documents` into the prompt. So
//! a field that is not a known setting is scanned like an input, and its tokens count toward the
//! budget.

use serde_json::{Map, Value};

use crate::guard::{BudgetContext, ScanResult};
use crate::load::Parameters;

/// String and structured fields that no model is known to read as part of its prompt.
const SETTINGS: [&str; 26] = [
    "stop",
    "stop_sequences",
    "stopSequences",
    "tool_choice",
    "logit_bias",
    "user",
    "safety_identifier",
    "metadata",
    "stream_options",
    "service_tier",
    "reasoning_effort",
    "reasoning",
    "thinking",
    "thinkingConfig",
    "verbosity",
    "modalities",
    "prompt_cache_key",
    "prompt_cache_retention",
    "cache_control",
    "safetySettings",
    "toolConfig",
    "output_config",
    "web_search_options",
    "provider",
    "keep_alive",
    "options",
];

/// The sanitized parameters of one call.
#[derive(Default)]
pub(super) struct CallParameters {
    pub(super) fields: Map<String, Value>,
    /// The tokens of the fields that the model may read.
    pub(super) tokens: usize,
    pub(super) scan_result: ScanResult,
}

impl CallParameters {
    pub(super) fn new(context: BudgetContext<'_>) -> Self {
        if context.parameters.is_empty() {
            return Self::default();
        }
        let requested = Parameters::for_api(context.parameters, context.counter.model().api);
        let mut scan_result = ScanResult::default();
        let tokens = readable_tokens(&requested, context);
        if tokens > context.counter.model().window {
            // Compilation is about to fail, so there is no need to scan the fields.
            return Self { fields: Map::new(), tokens, scan_result };
        }
        let fields =
            context.guard_context.strictest_scanner().sanitize_fields(&requested, &mut scan_result);
        let tokens =
            if scan_result.is_empty() { tokens } else { readable_tokens(&fields, context) };
        Self { fields, tokens, scan_result }
    }
}

/// Counts the tokens of the `fields` that a model may read.
fn readable_tokens(fields: &Map<String, Value>, context: BudgetContext<'_>) -> usize {
    let may_be_read = |(name, value): &(&String, &Value)| {
        (value.is_string() || value.is_array() || value.is_object())
            && !SETTINGS.contains(&name.as_str())
    };
    fields
        .iter()
        .filter(may_be_read)
        .map(|(_, value)| context.counter.text(&value.to_string()))
        .sum()
}
