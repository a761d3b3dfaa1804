//! Conversions of content that several protocols share.

use cuecard_core::conversation::{Block, CacheTtl};
use cuecard_core::{Digest, Tool};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

use crate::fields::Fields;

/// Splits a data URL into its media type and base64 data. Returns `None` for any other URL.
pub(crate) fn split_data_url(url: &str) -> Option<(&str, &str)> {
    url.strip_prefix("data:")?.split_once(";base64,")
}

/// Builds a data URL. Returns `None` if [`split_data_url`] could not recover the parts.
pub(crate) fn data_url(media_type: &str, data: &str) -> Option<String> {
    (!media_type.contains(';')).then(|| format!("data:{media_type};base64,{data}"))
}

/// Returns `url` if it is one that a provider would fetch.
pub(crate) fn remote_url(url: &str) -> Option<String> {
    split_data_url(url).is_none().then(|| url.to_owned())
}

/// Returns a replacement for another provider's tool call ID that this provider would reject.
pub(crate) fn replacement_id(id: &str) -> String {
    format!("call_{}", Digest::of(id))
}

/// Returns tool call arguments as a JSON object, with numbers exactly as written. Text that is not an
/// object is wrapped in one.
pub(crate) fn arguments_object(arguments: &str) -> Box<RawValue> {
    let text = arguments.trim();
    if text.starts_with('{')
        && let Ok(object) = RawValue::from_string(text.to_owned())
    {
        return object;
    }
    let wrapped = if text.is_empty() { json!({}) } else { json!({"arguments": text}) };
    to_raw_value(&wrapped).expect("every key is text")
}

/// Returns the JSON text of `value` if it is an object.
pub(crate) fn object_text(value: &Value) -> Option<String> {
    value.is_object().then(|| value.to_string())
}

/// Returns the texts of `blocks` as lines of one string, or `None` if there is any other block.
pub(crate) fn joined_text(blocks: &[Block]) -> Option<String> {
    let texts: Option<Vec<&str>> = blocks.iter().map(Block::as_text).collect();
    Some(texts?.join("\n"))
}

/// Encodes a cache breakpoint as Anthropic's `cache_control`, which some Chat Completions servers also read.
pub(crate) fn cache_control(ttl: CacheTtl) -> Value {
    match ttl {
        CacheTtl::Default => json!({"type": "ephemeral"}),
        CacheTtl::FiveMinutes => json!({"type": "ephemeral", "ttl": "5m"}),
        CacheTtl::OneHour => json!({"type": "ephemeral", "ttl": "1h"}),
    }
}

/// Takes the `cache_control` field if it is one that [`cache_control`] writes.
pub(crate) fn take_cache_control(fields: &mut Fields<'_>) -> Option<CacheTtl> {
    let all = [CacheTtl::Default, CacheTtl::FiveMinutes, CacheTtl::OneHour];
    fields.take("cache_control", |value| all.into_iter().find(|&ttl| cache_control(ttl) == *value))
}

/// Takes the name, description and schema of a function. Each protocol has its own `schema_key`.
pub(crate) fn take_function(fields: &mut Fields<'_>, schema_key: &'static str) -> Option<Tool> {
    let mut function = Map::new();
    function.insert("name".into(), fields.str("name")?.into());
    if let Some(description) = fields.str("description") {
        function.insert("description".into(), description.into());
    }
    if let Some(schema) = fields.take(schema_key, Value::as_object) {
        function.insert("parameters".into(), schema.clone().into());
    }
    if let Some(strict) = fields.take("strict", Value::as_bool) {
        function.insert("strict".into(), strict.into());
    }
    let definition = [("type".into(), "function".into()), ("function".into(), function.into())];
    Tool::try_from(Value::Object(Map::from_iter(definition))).ok()
}
