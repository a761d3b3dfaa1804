//! Translates the parameters of a Messages request.

use serde_json::{Map, Value, json};

use crate::encoder::Encoder;
use crate::parameters::{
    Rename, ToolChoice, lose_remaining, rename_from_chat, rename_to_chat, schema_format, set_path,
    stop_sequences, take_path,
};

/// The parameters whose values have the same format in both protocols.
const RENAMES: [Rename; 6] = [
    ("max_tokens", "max_tokens"),
    ("temperature", "temperature"),
    ("top_p", "top_p"),
    ("stream", "stream"),
    ("reasoning_effort", "output_config.effort"),
    ("user", "metadata.user_id"),
];

pub(super) fn from_chat(
    encoder: &mut Encoder,
    mut fields: Map<String, Value>,
) -> Map<String, Value> {
    fields.shift_remove("stream_options");
    rename_from_chat(&mut fields, &[("max_completion_tokens", "max_tokens")]);
    if let Some(stop) = fields.shift_remove("stop") {
        fields.insert("stop_sequences".into(), stop_sequences(stop));
    }
    if let Some(choice) = fields.get_mut("tool_choice") {
        // A prompt may also give the choice in Anthropic's own format, which is left as it is.
        *choice = match (choice.as_str(), ToolChoice::parse(choice)) {
            (Some("required"), _) => json!({"type": "any"}),
            (Some(kind), _) => json!({"type": kind}),
            (_, Some(ToolChoice::Named(name))) if choice["type"] == "function" => {
                json!({"type": "tool", "name": name})
            }
            _ => choice.take(),
        };
    }
    if fields.shift_remove("parallel_tool_calls") == Some(false.into())
        && fields.entry("tool_choice").or_insert_with(|| json!({"type": "auto"}))["type"] != "none"
    {
        set_path(&mut fields, "tool_choice.disable_parallel_tool_use", true.into());
    }
    if let Some(format) = fields.shift_remove("response_format") {
        match format["json_schema"].get("schema") {
            Some(schema) => {
                set_path(
                    &mut fields,
                    "output_config.format",
                    json!({"type": "json_schema", "schema": schema}),
                );
            }
            None if format["type"] == "text" => {}
            None => encoder.lose("a `response_format` without a schema"),
        }
    }
    rename_from_chat(&mut fields, &RENAMES);
    fields
}

pub(super) fn to_chat(encoder: &mut Encoder, mut fields: Map<String, Value>) -> Map<String, Value> {
    let mut chat = rename_to_chat(&mut fields, &RENAMES);
    chat.extend(rename_to_chat(&mut fields, &[("stop", "stop_sequences")]));
    if let Some(choice) = fields.shift_remove("tool_choice") {
        if let Some(parsed) = ToolChoice::parse(&choice) {
            chat.insert("tool_choice".into(), parsed.to_chat());
        }
        if choice["disable_parallel_tool_use"] == true {
            chat.insert("parallel_tool_calls".into(), false.into());
        }
    }
    if let Some(format) = take_path(&mut fields, "output_config.format") {
        chat.insert("response_format".into(), schema_format(&format["schema"]));
    }
    lose_remaining(encoder, &fields);
    chat
}
