//! The OpenAI-compatible chat completions endpoint.
//!
//! A request's `model` names either a published prompt or a provider's model. In the second case cuecard acts as a
//! gateway: the request goes through a built-in prompt that applies only the token budget and the guardrails.

mod call;
mod completion;
mod request;

use std::sync::Arc;

use cuecard_compiler::{
    Input, InputType, Inputs, OutputFormat, Prompt, PromptBuilder, ReplyRules, Section, Verdict,
};
use cuecard_core::ModelInfo;
use cuecard_evaluator::Evaluator;
use cuecard_guard::{Action, Policy};
use cuecard_registry::{Served, reserve_call_id};
use cuecard_runtime::{CacheKey, CacheValue, Options, Result, Run};
use serde_json::Value;

pub use self::call::ChatCall;
pub use self::request::ChatRequest;
use crate::error::{OperationError, invalid_request, unconfigured_provider};

/// The message field in which DeepSeek returns its reasoning, and expects it back during a tool loop.
const REASONING: &str = "reasoning_content";

/// The gateway prompt's input for the assistant messages that come before the first user message.
const GREETING_INPUT: &str = "opening";

/// Translates `request` into a call of a prompt, starting from the `defaults` options.
pub fn prepare_chat(
    evaluator: &Evaluator,
    mut request: ChatRequest,
    defaults: Options,
) -> Result<ChatCall, OperationError> {
    let unit = request.unit.as_deref();
    let model = provider_model(evaluator, &request.model)?;
    let is_gateway = model.is_some();
    // Plain text is the default, so asking for it is the same as giving no format.
    request.response_format.take_if(|format| format["type"] == "text");
    let mut served = if is_gateway {
        Served::new(gateway_prompt(evaluator, request.response_format.as_ref())?, unit)?
    } else {
        evaluator.registry().serve(&request.model, unit)?
    };
    let id = reserve_call_id(&mut served.attribution).to_owned();
    let mut options = Options {
        model: model.map(|model_info| model_info.id),
        record: Some(served.attribution.clone()),
        ..defaults
    };
    let translated = request.take_parameters(is_gateway).and_then(|parameters| {
        options.parameters = parameters;
        request.into_inputs(&served.prompt, is_gateway)
    });
    match translated {
        Ok(inputs) => Ok(ChatCall { id, inputs, served, options, is_gateway }),
        Err(error) => {
            // Rejecting the request through a run records it as a failed call.
            let no_inputs = Inputs::new();
            let run = Run::new(evaluator.runtime(), &served.prompt, &no_inputs, &options);
            Err(OperationError::Run(run.reject(error.into())))
        }
    }
}

/// Fails unless `model` is a published prompt or a model of a configured provider.
pub fn check_chat_model(evaluator: &Evaluator, model: &str) -> Result<()> {
    if provider_model(evaluator, model)?.is_none() {
        evaluator.registry().resolve(model)?;
    }
    Ok(())
}

/// Returns the configured provider's model that `name` refers to, or `None` if `name` refers to a prompt.
fn provider_model(evaluator: &Evaluator, name: &str) -> Result<Option<ModelInfo>> {
    let settings = evaluator.runtime().settings();
    let has_provider = name.contains('/');
    // A published prompt takes precedence over a model with the same name.
    let is_prompt = || {
        !has_provider
            && evaluator
                .registry()
                .servable()
                .is_ok_and(|references| references.iter().any(|reference| reference == name))
    };
    if let Some(model_info) = settings.models.find(name)
        && settings.providers.is_configured(model_info.provider())
        && !is_prompt()
    {
        return Ok(Some(model_info));
    }
    if has_provider && !cuecard_runtime::is_path(name) {
        return Err(unconfigured_provider(&evaluator.runtime().model_info(name)?).into());
    }
    Ok(None)
}

/// Returns the built-in gateway prompt for the given `response_format`.
fn gateway_prompt(evaluator: &Evaluator, format: Option<&Value>) -> Result<Arc<Prompt>> {
    let key = CacheKey::Gateway(format.map(Value::to_string).unwrap_or_default());
    if let Some(CacheValue::Prompt(prompt)) = evaluator.runtime().cache.get(&key) {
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
    let instructions = if evaluator.runtime().settings().guard.with_policy(&policy).is_ok() {
        instructions.guard(policy)
    } else {
        instructions
    };
    let builder = PromptBuilder::new("gateway")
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
    let prompt = Arc::new(builder.build()?);
    evaluator.runtime().cache.put(key, CacheValue::Prompt(prompt.clone()));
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
