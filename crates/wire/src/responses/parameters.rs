//! Translates the parameters of a Responses request.

use serde_json::{Map, Value, json};

use crate::encoder::Encoder;
use crate::parameters::{
    Rename, ToolChoice, lose_remaining, rename_from_chat, rename_to_chat, set_path, take_path,
};

/// The parameters whose values have the same format in both protocols.
const RENAMES: [Rename; 12] = [
    ("max_tokens", "max_output_tokens"),
    ("reasoning_effort", "reasoning.effort"),
    ("verbosity", "text.verbosity"),
    ("temperature", "temperature"),
    ("top_p", "top_p"),
    ("stream", "stream"),
    ("parallel_tool_calls", "parallel_tool_calls"),
    ("user", "user"),
    ("metadata", "metadata"),
    ("prompt_cache_key", "prompt_cache_key"),
    ("safety_identifier", "safety_identifier"),
    ("service_tier", "service_tier"),
];

/// The Chat Completions parameters that have no equivalent in Responses.
pub const UNSUPPORTED: [&str; 11] = [
    "stop",
    "seed",
    "n",
    "frequency_penalty",
    "presence_penalty",
    "logit_bias",
    "logprobs",
    "prediction",
    "modalities",
    "audio",
    "web_search_options",
];

pub(super) fn from_chat(
    encoder: &mut Encoder,
    mut fields: Map<String, Value>,
) -> Map<String, Value> {
    fields.shift_remove("stream_options");
    rename_from_chat(&mut fields, &[("max_completion_tokens", "max_output_tokens")]);
    rename_from_chat(&mut fields, &RENAMES);
    for name in UNSUPPORTED {
        if take_path(&mut fields, name).is_some() {
            encoder.lose_field(name);
        }
    }
    if let Some(choice) = fields.get_mut("tool_choice")
        && let Some(ToolChoice::Named(name)) = ToolChoice::parse(choice)
    {
        *choice = json!({"type": "function", "name": name});
    }
    if let Some(Value::Object(mut format)) = fields.shift_remove("response_format") {
        if let Some(Value::Object(details)) = format.shift_remove("json_schema") {
            format.extend(details);
        }
        set_path(&mut fields, "text.format", format.into());
    }
    // The other protocols do not store a response unless they are asked to.
    fields.entry("store").or_insert(false.into());
    fields
}

pub(super) fn to_chat(encoder: &mut Encoder, mut fields: Map<String, Value>) -> Map<String, Value> {
    let mut chat = rename_to_chat(&mut fields, &RENAMES);
    if let Some(choice) = fields.get("tool_choice").and_then(ToolChoice::parse) {
        chat.insert("tool_choice".into(), choice.to_chat());
        fields.shift_remove("tool_choice");
    }
    if let Some(Value::Object(mut details)) = take_path(&mut fields, "text.format") {
        let mut format = json!({"type": details.shift_remove("type")});
        if !details.is_empty() {
            format["json_schema"] = details.into();
        }
        chat.insert("response_format".into(), format);
    }
    if fields.get("store") == Some(&false.into()) {
        fields.shift_remove("store");
    }
    if take_path(&mut fields, "reasoning.summary").is_some() {
        encoder.lose_field("reasoning.summary");
    }
    lose_remaining(encoder, &fields);
    chat
}
