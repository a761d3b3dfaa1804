//! Removes parameters that a model would reject, with a warning. This lets one prompt work with any
//! model, which fallbacks require.

use cuecard_core::conversation::{Message, Parameters, Protocol, Request};
use cuecard_core::{
    Api, Code, Diagnostic, Effort, Excluded, ModelInfo, Reasoning, Role, Unsupported,
};
use cuecard_wire::{ToolChoice, UNSUPPORTED_BY_RESPONSES, shorten_call_ids};
use serde_json::{Value, json};

const EFFORT: &str = "reasoning_effort";

/// Sampling parameters that OpenAI's reasoning models and recent Claude models reject with HTTP
/// 400.
const SAMPLING: &str =
    "temperature top_p top_k frequency_penalty presence_penalty logit_bias logprobs top_logprobs";

/// OpenAI parameters that neither Anthropic nor Gemini supports.
const OPENAI_ONLY: &str = "logit_bias top_logprobs store verbosity prompt_cache_key \
    prompt_cache_retention safety_identifier prediction modalities audio web_search_options";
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
        Api::Responses => return UNSUPPORTED_BY_RESPONSES.contains(&name),
        Api::OpenAi | Api::Compatible | Api::DashScope => return false,
    };
    is_among(OPENAI_ONLY, name) || is_among(api_specific, name) || is_neutral(name, value)
}

/// Adapts `request`, whose parameters have the names of Chat Completions, to `model`. Returns a warning for each kind
/// of change, and for each unsupported feature that cannot be removed.
pub fn adapt_to_model(request: &mut Request, model: &ModelInfo) -> Vec<Diagnostic> {
    if request.tools.is_empty() {
        // Providers reject these fields without tools, which the budget or a condition may have
        // removed. A choice that names a tool is kept, so that it is reported as an error.
        request.parameters.fields.retain(|field, value| match field.as_str() {
            "tool_choice" => matches!(ToolChoice::parse(value), Some(ToolChoice::Named(_))),
            field => field != "parallel_tool_calls",
        });
    }
    if model.api.is_openai() {
        shorten_call_ids(&mut request.messages);
    }
    let mut warnings = Vec::new();
    if let Some(reasoning) = &model.reasoning {
        warnings.extend(adapt_effort(request, model, reasoning));
    }
    warnings.extend(tools_warning(request, model));
    warnings.extend(remove_unsupported_parameters(request, model));
    warnings.extend(
        model.unsupported.iter().filter_map(|feature| feature_warning(request, model, feature)),
    );
    warnings
}

fn requested_effort(request: &Request) -> Option<Effort> {
    Parameters::effort_in(&request.parameters.fields)
}

/// Returns whether Chat Completions would reject the request's tools because the model reasons.
fn has_tools_conflict(request: &Request, model: &ModelInfo) -> bool {
    model.api != Api::Responses
        && !request.tools.is_empty()
        && model.reasoning_excludes(Excluded::Tools, requested_effort(request))
}

/// Sets `reasoning_effort` to a value that the model accepts, and returns a warning if it changed.
fn adapt_effort(
    request: &mut Request,
    model: &ModelInfo,
    reasoning: &Reasoning,
) -> Option<Diagnostic> {
    let can_turn_off = reasoning.efforts.contains(&Effort::None)
        && !request.parameters.fields.contains_key(EFFORT);
    let (effort, why) = match requested_effort(request) {
        Some(asked) => (
            reasoning.nearest(asked).filter(|&nearest| nearest != asked)?,
            "the nearest that it supports",
        ),
        None if can_turn_off && has_tools_conflict(request, model) => {
            (Effort::None, "because it does not support tools with reasoning")
        }
        None => return None,
    };
    let effort = json!(effort);
    let message = format!("{} is sent the `{EFFORT}` {effort}, {why}", request.model);
    request.parameters.fields.insert(EFFORT.into(), effort);
    Some(Diagnostic::warning(Code::EffortChanged, message))
}

/// Warns of tools that conflict with reasoning. Neither the tools nor an explicit effort may be dropped.
fn tools_warning(request: &Request, model: &ModelInfo) -> Option<Diagnostic> {
    has_tools_conflict(request, model).then(|| {
        let message = format!(
            "{} does not support tools with reasoning, and is likely to reject this request",
            request.model
        );
        Diagnostic::warning(Code::ToolsRefused, message)
            .hint("set `api: responses`, or `reasoning_effort: none` if the model supports it")
    })
}

fn remove_unsupported_parameters(request: &mut Request, model: &ModelInfo) -> Option<Diagnostic> {
    let allows_sampling = !model.reasoning_excludes(Excluded::Sampling, requested_effort(request));
    let has_efforts =
        model.reasoning.as_ref().is_none_or(|reasoning| !reasoning.efforts.is_empty());
    let is_listed = |name: &str| {
        let is_named =
            |entry: &_| matches!(entry, Unsupported::Parameter(listed) if listed == name);
        model.unsupported.iter().any(is_named)
    };
    let is_named = |message: &Message| message.name.is_some() && message.role != Role::Tool;
    let mut unsent = Vec::new();
    if model.api.protocol() != Protocol::Chat && request.messages.iter().any(is_named) {
        unsent.push("a message's `name`".to_owned());
    }
    request.parameters.fields.retain(|name, value| {
        let is_unsupported = is_unsupported_by(model.api, name, value)
            || is_listed(name)
            || (!allows_sampling && is_among(SAMPLING, name))
            || (!has_efforts && name == EFFORT);
        if is_unsupported && !is_neutral(name, value) {
            unsent.push(format!("`{name}`"));
        }
        !is_unsupported
    });
    (!unsent.is_empty()).then(|| {
        let message = format!("{} does not support {}", request.model, unsent.join(", "));
        Diagnostic::warning(Code::UnsentKeys, message)
    })
}

/// Warns if the request uses `feature`. It is not removed, because the response would then differ from what was asked.
fn feature_warning(
    request: &Request,
    model: &ModelInfo,
    feature: &Unsupported,
) -> Option<Diagnostic> {
    let fields = &request.parameters.fields;
    let (is_used, what, hint) = match feature {
        Unsupported::ChatCompletions => {
            (model.api.protocol() == Protocol::Chat, "Chat Completions", "set `api: responses`")
        }
        Unsupported::ForcedToolChoice => {
            let choice = fields.get("tool_choice").and_then(ToolChoice::parse);
            let is_forced = matches!(choice, Some(ToolChoice::Required | ToolChoice::Named(_)));
            (is_forced, "a `tool_choice` that requires a call", "ask for the call in the prompt")
        }
        Unsupported::ThinkingBudget => (
            fields.get("thinking").is_some_and(|thinking| thinking["type"] == "enabled"),
            "a thinking budget",
            "use `thinking: {type: adaptive}` with `reasoning_effort`",
        ),
        Unsupported::Prefill => (
            request.messages.last().is_some_and(|last| last.role == Role::Assistant),
            "a final assistant turn",
            "end with a user turn, and use `output_format` to shape the response",
        ),
        Unsupported::Parameter(_) => return None,
    };
    is_used.then(|| {
        let name = &request.model;
        let message =
            format!("{name} does not support {what}, and is likely to reject this request");
        Diagnostic::warning(Code::UnsupportedFeature, message).hint(hint)
    })
}
