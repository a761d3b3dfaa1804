//! Removes parameters that a model would reject, with a warning. This lets one prompt work with any
//! model, which fallbacks require.

use cuecard_core::conversation::{Message, Protocol, Request};
use cuecard_core::{Api, Code, Diagnostic, Effort, Excluded, ModelInfo, Reasoning, Role};
use serde::Deserialize as _;
use serde_json::{Value, json};

const EFFORT: &str = "reasoning_effort";

/// Sampling parameters that OpenAI's reasoning models and recent Claude models reject with HTTP
/// 400.
const SAMPLING: &str =
    "temperature top_p top_k frequency_penalty presence_penalty logit_bias logprobs top_logprobs";

/// OpenAI parameters that neither Anthropic nor Gemini supports.
const OPENAI_ONLY: &str =
    "logit_bias top_logprobs store verbosity prompt_cache_key safety_identifier";
const UNSUPPORTED_BY_ANTHROPIC: &str = "seed frequency_penalty presence_penalty logprobs";
const UNSUPPORTED_BY_GEMINI: &str = "user metadata parallel_tool_calls";

fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|entry| entry == name)
}

/// Returns whether a parameter only states the default, as client libraries often do.
fn is_neutral(name: &str, value: &Value) -> bool {
    match name {
        "n" => *value == 1,
        "parallel_tool_calls" => *value == true,
        "store" | "logprobs" => *value == false,
        "frequency_penalty" | "presence_penalty" => value.as_f64() == Some(0.0),
        _ => false,
    }
}

fn is_unsupported_by(api: Api, name: &str, value: &Value) -> bool {
    let api_specific = match api {
        Api::Anthropic => UNSUPPORTED_BY_ANTHROPIC,
        Api::Gemini => UNSUPPORTED_BY_GEMINI,
        Api::OpenAi | Api::Compatible | Api::DashScope => return false,
    };
    is_among(OPENAI_ONLY, name) || is_among(api_specific, name) || is_neutral(name, value)
}

/// Adapts the request to `model`, and returns a warning for each kind of change.
pub(super) fn adapt_to_model(request: &mut Request, model: &ModelInfo) -> Vec<Diagnostic> {
    let reasoning = model.reasoning.as_deref();
    let changed = reasoning.and_then(|reasoning| adapt_effort(request, reasoning));
    let excludes = |what| {
        reasoning.is_some_and(|reasoning| {
            reasoning.excludes.contains(&what)
                && requested_effort(request).or(reasoning.default) != Some(Effort::None)
        })
    };
    let allows_sampling = !excludes(Excluded::Sampling);
    // Only warn, since cuecard should drop neither the tools nor an explicitly requested
    // effort.
    let tools_warning = (excludes(Excluded::Tools) && !request.tools.is_empty()).then(|| {
        Diagnostic::warning(
            Code::ToolsRefused,
            format!(
                "{} does not support tools with reasoning, and is likely to reject this request",
                request.model
            ),
        )
        .hint("set `reasoning_effort: none` if the model supports it, or use another model")
    });
    let has_efforts = reasoning.is_none_or(|reasoning| !reasoning.efforts.is_empty());
    let is_named = |message: &Message| message.name.is_some() && message.role != Role::Tool;
    let loses_names =
        model.api.protocol() != Protocol::Chat && request.messages.iter().any(is_named);
    let mut unsent = Vec::new();
    if loses_names {
        unsent.push("a message's `name`".to_owned());
    }
    request.parameters.fields.retain(|name, value| {
        let is_unsupported = is_unsupported_by(model.api, name, value)
            || (!allows_sampling && is_among(SAMPLING, name))
            || (!has_efforts && name == EFFORT);
        if is_unsupported && !is_neutral(name, value) {
            unsent.push(format!("`{name}`"));
        }
        !is_unsupported
    });
    let unsent = (!unsent.is_empty()).then(|| {
        Diagnostic::warning(
            Code::UnsentKeys,
            format!("{} does not support {}", request.model, unsent.join(", ")),
        )
    });
    changed.into_iter().chain(tools_warning).chain(unsent).collect()
}

fn requested_effort(request: &Request) -> Option<Effort> {
    Effort::deserialize(request.parameters.fields.get(EFFORT)?).ok()
}

/// Sets `reasoning_effort` to a value that the model accepts, and returns a warning if it changed.
fn adapt_effort(request: &mut Request, reasoning: &Reasoning) -> Option<Diagnostic> {
    let blocks_tools = !request.tools.is_empty()
        && reasoning.excludes.contains(&Excluded::Tools)
        && reasoning.efforts.contains(&Effort::None);
    let (effort, why) = match requested_effort(request) {
        Some(asked) => (
            reasoning.nearest(asked).filter(|&nearest| nearest != asked)?,
            "the nearest that it supports",
        ),
        None if blocks_tools && !request.parameters.fields.contains_key(EFFORT) => {
            (Effort::None, "because it does not support tools with reasoning")
        }
        None => return None,
    };
    let effort = json!(effort);
    let message = format!("{} is sent the `{EFFORT}` {effort}, {why}", request.model);
    request.parameters.fields.insert(EFFORT.into(), effort);
    Some(Diagnostic::warning(Code::EffortChanged, message))
}
