//! Screens and counts the parameters that a caller lays over the prompt's own.
//!
//! Any field is forwarded, and some servers put fields such as `documents` into the prompt. So a field that
//! is not known to be a setting is guarded like an input, and its tokens come out of the budget.

use serde_json::{Map, Value};

use crate::guard::{BudgetContext, ScanResult};
use crate::load::Parameters;

/// The fields with text or structure that no model is known to read as part of its prompt.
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

/// The parameters of one call, as they may be sent.
#[derive(Default)]
pub(super) struct CallParameters {
    pub(super) fields: Map<String, Value>,
    /// Of the fields that the model may read.
    pub(super) tokens: usize,
    pub(super) scan_result: ScanResult,
}

impl CallParameters {
    pub(super) fn new(context: BudgetContext<'_>) -> Self {
        if context.parameters.is_empty() {
            return Self::default();
        }
        let given = Parameters::for_api(context.parameters, context.counter.model().api);
        let mut scan_result = ScanResult::default();
        let tokens = readable_tokens(&given, context);
        if tokens > context.counter.model().window {
            // The compile is about to fail, so there is no need to scan them.
            return Self { fields: Map::new(), tokens, scan_result };
        }
        let fields =
            context.guard_context.strictest_scanner().sanitize_fields(&given, &mut scan_result);
        let tokens =
            if scan_result.is_empty() { tokens } else { readable_tokens(&fields, context) };
        Self { fields, tokens, scan_result }
    }
}

/// The tokens of the `fields` that a model may read.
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
