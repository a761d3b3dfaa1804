//! Adapts a client's parameters, which have been given their Chat Completions names, to another provider's model.

use cuecard_api::invalid_request;
use cuecard_compiler::{Locale, MAX_TOKENS_FIELDS};
use cuecard_core::conversation::{Message, Parameters, Protocol, Request};
use cuecard_core::{Api, Diagnostic, Digest, ModelInfo, Role, StructuredOutput};
use cuecard_wire::schema;
use serde_json::{Map, Value, json};

use crate::route::Model;

/// The parameters that only OpenAI itself is known to accept with OpenAI's meaning.
const OPENAI_ONLY: [&str; 7] = [
    "metadata",
    "moderation",
    "prompt_cache_key",
    "prompt_cache_options",
    "safety_identifier",
    "service_tier",
    "verbosity",
];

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
    fields.retain(|name, value| {
        // No Claude model has these efforts, and an unknown model has no list from which to choose the nearest.
        let is_unknown_effort = api == Api::Anthropic
            && !model.is_described
            && name == "reasoning_effort"
            && (*value == "none" || *value == "minimal");
        let is_lost =
            is_unknown_effort || (!api.is_openai() && OPENAI_ONLY.contains(&name.as_str()));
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
    Ok(())
}

/// Replaces Anthropic's `thinking` by the nearest reasoning effort, if `model` is known to take one.
pub(super) fn convert_thinking(parameters: &mut Parameters, model: &ModelInfo) {
    let has_efforts =
        model.reasoning.as_ref().is_some_and(|reasoning| !reasoning.efforts.is_empty());
    if parameters.protocol != Protocol::Anthropic || !has_efforts {
        return;
    }
    let Some(thinking) = parameters.fields.shift_remove("thinking") else { return };
    let effort = match (thinking["type"].as_str(), thinking["budget_tokens"].as_u64()) {
        (None, _) => return,
        (Some("disabled"), _) => "none",
        (_, Some(..4096)) => "low",
        (_, Some(16_384..)) => "high",
        _ => "medium",
    };
    if let Value::Object(config) =
        parameters.fields.entry("output_config").or_insert_with(|| json!({}))
    {
        config.entry("effort").or_insert(effort.into());
    }
}

/// Adapts the schema of the request's `response_format` to what `model` can enforce.
pub(super) fn adapt_output_format(
    request: &mut Request,
    model: &ModelInfo,
    losses: &mut Vec<String>,
) {
    let Some(format) = request.parameters.fields.get_mut("response_format") else { return };
    let Some(schema) = format.pointer_mut("/json_schema/schema") else { return };
    match model.api {
        // If the schema cannot be adapted, the provider's error says what it does not support.
        Api::Anthropic => *schema = schema::for_anthropic(schema).unwrap_or_else(|| schema.clone()),
        Api::Gemini => *schema = schema::for_gemini(schema),
        _ if model.structured_output == StructuredOutput::JsonObject => {
            request
                .messages
                .insert(0, Message::text(Role::System, Locale::En.json_reply(Some(schema))));
            *format = json!({"type": "json_object"});
            losses.push(
                "enforcement of the output schema, which is in the system text instead".to_owned(),
            );
        }
        _ => {}
    }
}

/// Gives the output limit the name and the range that `model` accepts.
fn adapt_output_limit(fields: &mut Map<String, Value>, model: &Model) {
    let info = &model.info;
    let given = MAX_TOKENS_FIELDS.iter().filter_map(|name| fields.shift_remove(*name)).last();
    let Some(mut limit) = given else { return };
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
