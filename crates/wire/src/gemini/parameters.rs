//! Translates the parameters of a `generateContent` request.

use serde_json::{Map, Value, json};

use crate::encoder::Encoder;
use crate::parameters::{
    Rename, ToolChoice, lose_remaining, rename_to_chat, schema_format, set_path, stop_sequences,
    take_path,
};

/// The top-level fields. Every other parameter goes inside `generationConfig`.
const OUTER_FIELDS: [&str; 5] =
    ["cachedContent", "labels", "safetySettings", "serviceTier", "toolConfig"];

/// The parameters whose values have the same format in both protocols.
const RENAMES: [Rename; 8] = [
    ("max_tokens", "generationConfig.maxOutputTokens"),
    ("n", "generationConfig.candidateCount"),
    ("stop", "generationConfig.stopSequences"),
    ("temperature", "generationConfig.temperature"),
    ("top_p", "generationConfig.topP"),
    ("seed", "generationConfig.seed"),
    ("frequency_penalty", "generationConfig.frequencyPenalty"),
    ("presence_penalty", "generationConfig.presencePenalty"),
];

/// Returns whether `model` is older than Gemini 3, the first version to check signatures and to accept an
/// output schema together with tools.
pub fn predates_gemini_3(model: &str) -> bool {
    model.starts_with("gemini-1") || model.starts_with("gemini-2")
}

/// Converts Chat Completions parameters. Those that have no Gemini name are converted to camel case.
pub(super) fn from_chat(mut given: Map<String, Value>, model: &str) -> Map<String, Value> {
    let choice = given.shift_remove("tool_choice");
    let format = given.shift_remove("response_format").filter(|format| format["type"] != "text");
    let effort = given.shift_remove("reasoning_effort");
    let mut fields = Map::new();
    let mut config = Map::new();
    for (name, value) in given {
        let (name, value) = match name.as_str() {
            "stream" | "stream_options" => continue,
            "max_tokens" | "max_completion_tokens" => ("maxOutputTokens".into(), value),
            "n" => ("candidateCount".into(), value),
            "stop" => ("stopSequences".into(), stop_sequences(value)),
            _ => (camel_case(&name), value),
        };
        let target = if OUTER_FIELDS.contains(&name.as_str()) { &mut fields } else { &mut config };
        target.insert(name, value);
    }
    if let Some(effort) = effort.as_ref().and_then(Value::as_str) {
        let (path, value) = thinking_setting(effort, model);
        set_path(&mut config, path, value);
    }
    if let Some(format) = format {
        config.insert("responseMimeType".into(), "application/json".into());
        if let Some(schema) = format["json_schema"].get("schema") {
            config.insert("responseJsonSchema".into(), schema.clone());
        }
    }
    if let Some(choice) = choice {
        let calling = match ToolChoice::parse(&choice) {
            Some(ToolChoice::Named(name)) => json!({"mode": "ANY", "allowedFunctionNames": [name]}),
            Some(ToolChoice::Required) => json!({"mode": "ANY"}),
            _ => {
                json!({"mode": choice.get("type").unwrap_or(&choice).as_str().map(str::to_uppercase)})
            }
        };
        set_path(&mut fields, "toolConfig.functionCallingConfig", calling);
    }
    if !config.is_empty() {
        fields.insert("generationConfig".into(), config.into());
    }
    fields
}

/// Returns the path and value that set a reasoning effort. The budgets match Google's OpenAI-compatible endpoint.
fn thinking_setting(effort: &str, model: &str) -> (&'static str, Value) {
    if predates_gemini_3(model) {
        let budget = match effort {
            "none" => 0,
            "minimal" | "low" => 1024,
            "medium" => 8192,
            _ => 24_576,
        };
        return ("thinkingConfig.thinkingBudget", budget.into());
    }
    let level = match effort {
        "none" => "minimal",
        "xhigh" | "max" => "high",
        level => level,
    };
    ("thinkingConfig.thinkingLevel", level.to_uppercase().into())
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let mut converted = words.next().unwrap_or_default().to_owned();
    for word in words {
        let (initial, rest) = word.split_at(word.ceil_char_boundary(1));
        converted += &initial.to_uppercase();
        converted += rest;
    }
    converted
}

pub(super) fn to_chat(encoder: &mut Encoder, mut fields: Map<String, Value>) -> Map<String, Value> {
    let mut chat = rename_to_chat(&mut fields, &RENAMES);
    if let Some(schema) = take_path(&mut fields, "generationConfig.responseJsonSchema") {
        take_path(&mut fields, "generationConfig.responseMimeType");
        chat.insert("response_format".into(), schema_format(&schema));
    }
    if let Some(calling) = take_path(&mut fields, "toolConfig.functionCallingConfig") {
        let allowed = calling["allowedFunctionNames"].as_array().map(Vec::as_slice);
        let choice = match (calling["mode"].as_str(), allowed) {
            (Some("ANY"), Some([Value::String(name)])) => ToolChoice::Named(name),
            (Some("ANY"), _) => ToolChoice::Required,
            (Some("NONE"), _) => ToolChoice::None,
            _ => ToolChoice::Auto,
        };
        chat.insert("tool_choice".into(), choice.to_chat());
    }
    lose_remaining(encoder, &fields);
    chat
}
