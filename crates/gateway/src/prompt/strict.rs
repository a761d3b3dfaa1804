//! The built-in prompt through which a provider's model is called if the settings have `gateway: {strict: true}`. It
//! applies only the token budget and the guardrails.

use std::sync::Arc;

use cuecard_api::invalid_request;
use cuecard_compiler::{
    Input, InputType, OutputFormat, Prompt, PromptBuilder, ReplyRules, Section, Verdict,
};
use cuecard_guard::{Action, Policy};
use cuecard_runtime::{CacheKey, CacheValue, Result, Runtime};
use serde_json::Value;

/// The input for the assistant messages that come before the first user message.
pub(super) const GREETING_INPUT: &str = "opening";

/// Returns the prompt for the given `response_format`.
pub(super) fn prompt(runtime: &Runtime, format: Option<&Value>) -> Result<Arc<Prompt>> {
    let key = CacheKey::Gateway(format.map(Value::to_string).unwrap_or_default());
    if let Some(CacheValue::Prompt(prompt)) = runtime.cache.get(&key) {
        return Ok(prompt);
    }
    // The application wrote its system text, which may legitimately mention prompt injection. Secrets in it are
    // still masked.
    let policy = Policy {
        injection: Some(Action::Allow),
        forged_role: Some(Action::Allow),
        ..Policy::default()
    };
    let instructions = Input::from(InputType::Text).optional().unfenced();
    // Settings that lock the guard do not allow a prompt to relax it.
    let instructions = if runtime.settings().guard.with_policy(&policy).is_ok() {
        instructions.guard(policy)
    } else {
        instructions
    };
    let builder = PromptBuilder::new("gateway")
        .guard(runtime.settings().gateway.guard.clone())
        .input("instructions", instructions)
        .input(GREETING_INPUT, Input::from(InputType::Messages).optional())
        .input("history", InputType::Messages)
        .input("tools", Input::from(InputType::Tools).optional())
        .section(Section::text("instructions", "{{ instructions }}").system().when("instructions"))
        .section(Section::from_input(GREETING_INPUT))
        .section(Section::from_input("history").when("history").priority(50).min_pieces(1))
        .reply(ReplyRules { system_leak: Verdict::Warn, ..ReplyRules::default() });
    let builder = match format {
        Some(format) => builder.output_format(output_format(format)?),
        None => builder,
    };
    let prompt = Arc::new(builder.build()?.built_in());
    runtime.cache.put(key, CacheValue::Prompt(prompt.clone()));
    Ok(prompt)
}

/// Converts OpenAI's `response_format` to a prompt's output format.
fn output_format(response_format: &Value) -> Result<OutputFormat> {
    let schema = response_format["json_schema"]["schema"].as_object();
    match (response_format["type"].as_str(), schema) {
        (Some("json_object"), _) => Ok(OutputFormat::json()),
        (Some("json_schema"), Some(schema)) => Ok(OutputFormat::json_schema(schema.clone())),
        _ => {
            let message = "`response_format` must be of the type `text`, `json_object`, or `json_schema` with a `schema`";
            Err(invalid_request(message).into())
        }
    }
}
