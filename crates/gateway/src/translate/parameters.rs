//! Adapts a client's parameters, which have been given their Chat Completions names, to another provider's model.

use cuecard_api::invalid_request;
use cuecard_compiler::MAX_TOKENS_FIELDS;
use cuecard_core::{Api, Diagnostic, Digest};
use cuecard_wire::schema;
use serde_json::{Map, Value};

use crate::route::Model;

/// The parameters that only OpenAI itself is known to accept with OpenAI's meaning.
const OPENAI_ONLY: [&str; 5] =
    ["metadata", "prompt_cache_key", "safety_identifier", "service_tier", "verbosity"];

/// The longest `user` that OpenAI accepts. Anthropic allows longer IDs, and Claude Code sends them.
const MAX_USER_BYTES: usize = 64;

/// The lowest output limit that the Responses API accepts.
const MIN_RESPONSES_TOKENS: u64 = 16;

/// Adapts `fields` to `model`, and adds what it has to leave out to `losses`.
pub(super) fn adapt(
    fields: &mut Map<String, Value>,
    model: &Model,
    losses: &mut Vec<String>,
) -> Result<(), Diagnostic> {
    let api = model.info.api;
    if fields.get("n").and_then(Value::as_u64).is_some_and(|choices| choices > 1) {
        let message = format!("`n` above 1 cannot be translated for `{}`", model.info.id);
        return Err(invalid_request(message).hint("send one request for each response"));
    }
    fields.retain(|name, _| {
        let is_lost = !api.is_openai() && OPENAI_ONLY.contains(&name.as_str());
        if is_lost {
            losses.push(format!("`{name}`"));
        }
        !is_lost
    });
    if let Some(Value::String(user)) = fields.get_mut("user")
        && user.len() > MAX_USER_BYTES
    {
        *user = Digest::of(&*user);
    }
    adapt_output_limit(fields, model);
    if let Some(schema) = fields
        .get_mut("response_format")
        .and_then(|format| format.pointer_mut("/json_schema/schema"))
    {
        match api {
            // If the schema cannot be adapted, the provider's error says what it does not support.
            Api::Anthropic => {
                *schema = schema::for_anthropic(schema).unwrap_or_else(|| schema.clone());
            }
            Api::Gemini => *schema = schema::for_gemini(schema),
            _ => {}
        }
    }
    Ok(())
}

/// Gives the output limit the name and the range that `model` accepts. It is added only for Anthropic, which requires it.
fn adapt_output_limit(fields: &mut Map<String, Value>, model: &Model) {
    let info = &model.info;
    let given = MAX_TOKENS_FIELDS.iter().filter_map(|name| fields.shift_remove(*name)).last();
    let required = (info.api == Api::Anthropic).then(|| info.default_reserve(info.window).into());
    let Some(mut limit) = given.or(required) else { return };
    if let Some(tokens) = limit.as_u64() {
        let highest = if model.is_described { info.max_output as u64 } else { u64::MAX };
        let lowest = if info.api == Api::Responses { MIN_RESPONSES_TOKENS } else { 0 };
        limit = tokens.min(highest).max(lowest).into();
    }
    fields.insert(
        if info.api == Api::OpenAi { "max_completion_tokens" } else { "max_tokens" }.into(),
        limit,
    );
}
