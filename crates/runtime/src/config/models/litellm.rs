//! Converts LiteLLM's table of models, `model_prices_and_context_window.json`, to a catalogue.
//!
//! The table gives limits, prices, retirement dates and capabilities. `families.yaml` adds what it lacks, such as
//! tokenizers.

use std::collections::{BTreeMap, BTreeSet};

use cuecard_compiler::Document;
use cuecard_core::{Code, Diagnostic, Effort, Limits, LongPrice, Price};
use indexmap::IndexMap;
use regex::Regex;
use serde::Deserialize;
use serde_json::value::to_raw_value;
use serde_json::{Map, Value, json};

use super::catalog::{Catalog, LazyEntry};

/// The providers that LiteLLM and cuecard call by the same name.
const PROVIDERS: [&str; 10] = [
    "openai",
    "anthropic",
    "gemini",
    "deepseek",
    "dashscope",
    "xai",
    "groq",
    "mistral",
    "azure",
    "openrouter",
];

/// Parts of the names of models that do not take and return text, and of fine-tuned models.
const SKIPPED_NAMES: [&str; 6] = ["ft:", "audio", "realtime", "-tts", "lyria", "genie"];

/// The keys of a model's entry.
type Entry = Map<String, Value>;

/// The content of `families.yaml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Families {
    /// The keys for the models whose names match each regular expression. Later ones take precedence.
    rules: IndexMap<String, Entry>,
    /// Models that the table may not have yet, each `like` one that it has.
    additions: IndexMap<String, Entry>,
}

/// Converts the JSON text of LiteLLM's table. `source` names it in errors.
pub(crate) fn convert_table(json: &str, source: &str) -> Result<Catalog, Diagnostic> {
    let invalid = |problem: &dyn std::fmt::Display| {
        Diagnostic::error(
            Code::InvalidCatalog,
            format!("{source} is not LiteLLM's table of models: {problem}"),
        )
        .hint("use LiteLLM's model_prices_and_context_window.json")
    };
    let table: Entry = serde_json::from_str(json.trim_start_matches('\u{feff}'))
        .map_err(|error| invalid(&error))?;
    let families: Families =
        Document::new("families.yaml", include_str!("families.yaml")).parse(&Limits::default())?;
    let compile =
        |(pattern, keys): (&String, _)| (Regex::new(pattern).expect("the pattern is valid"), keys);
    let rules: Vec<(Regex, &Entry)> = families.rules.iter().map(compile).collect();

    let mut catalog = Catalog::default();
    let mut entries = BTreeMap::new();
    for (key, listed) in &table {
        let Some(id) = model_id(key, listed) else { continue };
        match listed["mode"].as_str() {
            Some("chat" | "responses") => {
                entries.extend(convert_model(&id, listed, &rules).map(|entry| (id, entry)));
            }
            Some("embedding") => catalog
                .embeddings
                .extend(rate(&listed["input_cost_per_token"]).map(|price| (id, price))),
            _ => {}
        }
    }
    for (id, mut keys) in families.additions {
        let base = keys.shift_remove("like").and_then(|like| entries.get(like.as_str()?).cloned());
        if let Some(mut entry) = base {
            entry.shift_remove("retires");
            entry.extend(keys);
            entries.entry(id).or_insert(entry);
        }
    }
    for (id, entry) in entries {
        let entry = LazyEntry::from(to_raw_value(&entry).map_err(|error| invalid(&error))?);
        if entry.resolve(&id).is_some() {
            catalog.models.insert(id, entry);
        }
    }
    if catalog.models.is_empty() {
        return Err(invalid(&"it has no chat model of a known provider"));
    }
    Ok(catalog)
}

/// Returns cuecard's ID for the table's entry `key`, or `None` if the entry is not wanted.
fn model_id(key: &str, listed: &Value) -> Option<String> {
    let provider = match listed["litellm_provider"].as_str()? {
        "bedrock" | "bedrock_converse" if key.contains("anthropic.claude") => "bedrock",
        name if name.starts_with("vertex_ai")
            && (key.contains("claude") || key.contains("gemini")) =>
        {
            "vertex"
        }
        name => PROVIDERS.into_iter().find(|provider| *provider == name)?,
    };
    let has_prefix = |(prefix, _): &(&str, &str)| prefix.starts_with(provider);
    let name = key.split_once('/').filter(has_prefix).map_or(key, |(_, name)| name);
    // Elsewhere, a slash separates a region or a kind of contract from the name.
    let is_variant = name.contains('/') && !matches!(provider, "groq" | "openrouter");
    let is_skipped = is_variant || SKIPPED_NAMES.iter().any(|part| name.contains(part));
    (!is_skipped).then(|| format!("{provider}/{name}"))
}

fn convert_model(id: &str, listed: &Value, rules: &[(Regex, &Entry)]) -> Option<Entry> {
    let tokens = |key: &str| {
        listed[key].as_f64().filter(|&tokens| tokens >= 1.0).map(|tokens| tokens as usize)
    };
    // Some models have a separate limit for their input. It is used as the context window, which is conservative.
    let window = tokens("max_input_tokens")?;
    let mut entry = Entry::new();
    entry.insert("window".into(), window.into());
    entry.insert("max_output".into(), tokens("max_output_tokens").unwrap_or(window).into());
    if listed["supports_vision"] == true {
        entry.insert("modalities".into(), json!(["text", "image"]));
    }
    entry.extend(price(listed).map(|price| ("price".into(), json!(price))));
    entry.extend(listed.get("deprecation_date").map(|date| ("retires".into(), date.clone())));

    let name = id.rsplit('/').next()?;
    for (_, keys) in rules.iter().filter(|(pattern, _)| pattern.is_match(name)) {
        entry.extend((*keys).clone());
    }
    if listed["supports_response_schema"] == false {
        entry.insert("structured_output".into(), "text".into());
    }
    if let Some(reasoning) = entry.get_mut("reasoning") {
        refine_reasoning(reasoning, listed);
    }
    let features = unsupported_features(listed);
    if !features.is_empty() {
        let unsupported = entry.entry("unsupported").or_insert(json!([])).as_array_mut()?;
        unsupported.extend(features.into_iter().map(Value::from));
    }
    Some(entry)
}

/// Corrects a family's `reasoning` with what the table says about one of its models.
fn refine_reasoning(reasoning: &mut Value, listed: &Value) {
    if listed["supports_reasoning"] != true {
        *reasoning = json!({"efforts": []});
        return;
    }
    let levels = listed.get("reasoning_effort_levels").unwrap_or(&reasoning["efforts"]);
    let mut efforts = BTreeSet::<Effort>::deserialize(levels).unwrap_or_default();
    for effort in [Effort::None, Effort::Minimal, Effort::Low, Effort::XHigh, Effort::Max] {
        let key =
            format!("supports_{}_reasoning_effort", json!(effort).as_str().unwrap_or_default());
        match listed[key].as_bool() {
            Some(true) if !efforts.is_empty() => efforts.insert(effort),
            Some(false) => efforts.remove(&effort),
            _ => continue,
        };
    }
    reasoning["efforts"] = json!(efforts);
    if let Ok(default) = Effort::deserialize(&listed["default_reasoning_effort"]) {
        reasoning["default"] = json!(default);
    }
    if listed["supports_sampling_params"] == false && reasoning["excludes"].is_null() {
        reasoning["excludes"] = json!(["sampling"]);
    }
}

fn unsupported_features(listed: &Value) -> Vec<&'static str> {
    let thinks_only_adaptively =
        listed["supports_adaptive_thinking"] == true && listed["supports_legacy_thinking"] != true;
    let features = [
        ("chat_completions", listed["mode"] == "responses"),
        ("forced_tool_choice", listed["supports_forced_tool_use"] == false),
        ("thinking_budget", thinks_only_adaptively),
        ("prefill", listed["supports_assistant_prefill"] == false),
    ];
    features
        .into_iter()
        .filter_map(|(name, is_unsupported)| is_unsupported.then_some(name))
        .collect()
}

/// Converts a cost per token to US dollars per million tokens, without the noise of binary fractions.
fn rate(cost: &Value) -> Option<f64> {
    Some((cost.as_f64()? * 1e12).round() / 1e6)
}

/// Reads a model's prices. Tiers are either a list of ranges, or keys such as `input_cost_per_token_above_272k_tokens`.
fn price(listed: &Value) -> Option<Price> {
    let tier = |rates: &Value, suffix: &str, above: usize| {
        let input = rate(&rates[format!("input_cost_per_token{suffix}")])?;
        let output = rate(&rates[format!("output_cost_per_token{suffix}")])?;
        Some(LongPrice { above, input, output })
    };
    let ranges = listed["tiered_pricing"].as_array().map_or(&[][..], Vec::as_slice);
    let from_ranges = ranges
        .iter()
        .skip(1)
        .filter_map(|range| tier(range, "", range["range"][0].as_f64()? as usize));
    let from_keys = listed.as_object()?.keys().filter_map(|key| {
        let suffix = key.strip_prefix("input_cost_per_token")?;
        let thousands: usize =
            suffix.strip_prefix("_above_")?.strip_suffix("k_tokens")?.parse().ok()?;
        tier(listed, suffix, thousands.checked_mul(1000)?)
    });
    let base_rates = ranges.first().unwrap_or(listed);
    let LongPrice { input, output, .. } = tier(base_rates, "", 0)?;
    let cached = rate(&base_rates["cache_read_input_token_cost"]);
    Some(Price { input, output, cached, long: from_ranges.chain(from_keys).collect() })
}
