//! Decodes the Chat Completions API. A stream chunk has the same format as a complete response, with
//! `delta` instead of `message`.

use cuecard_core::{Stop, Usage};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{CompletionBuilder, append, parse, token_count};
use crate::Failure;

#[derive(Deserialize)]
struct Body<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    index: Option<usize>,
    #[serde(borrow)]
    message: Option<ChoiceMessage<'a>>,
    #[serde(borrow)]
    delta: Option<ChoiceMessage<'a>>,
    finish_reason: Option<String>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct ChoiceMessage<'a> {
    /// Text, or on some servers a list of parts.
    content: Option<Value>,
    refusal: Option<String>,
    reasoning_content: Option<String>,
    reasoning: Option<Value>,
    #[serde(borrow)]
    tool_calls: Option<Vec<Call<'a>>>,
}

#[derive(Deserialize)]
struct Call<'a> {
    index: Option<usize>,
    id: Option<String>,
    #[serde(borrow)]
    function: Option<Function<'a>>,
    /// The field in which Gemini's OpenAI-compatible endpoint sends a tool call's signature.
    extra_content: Option<Value>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    name: Option<String>,
    /// JSON text in a string, or on some servers the JSON itself.
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

pub(super) fn read(builder: &mut CompletionBuilder, json: &str) -> Result<(), Failure> {
    if json.trim() == "[DONE]" {
        builder.is_closed = true;
        return Ok(());
    }
    let Body { choices, usage, error } = parse(json)?;
    builder.check_error(error.as_ref())?;
    if let Some(usage) = usage {
        builder.usage = read_usage(&usage);
    }
    let first = choices.into_iter().flatten().find(|choice| choice.index.unwrap_or(0) == 0);
    let Some(Choice { message, delta, finish_reason, error, .. }) = first else { return Ok(()) };
    builder.check_error(error.as_ref())?;
    if let Some(message) = delta.or(message) {
        read_message(builder, message);
    }
    builder.set_stop(finish_reason.as_deref(), |reason| match reason {
        "stop" | "eos" | "eos_token" | "end_turn" | "stop_sequence" => Some(Stop::End),
        "tool_calls" | "function_call" => Some(Stop::ToolCalls),
        "length" | "max_tokens" | "model_length" => Some(Stop::Length),
        "content_filter" | "refusal" => Some(Stop::Refusal),
        _ => None,
    });
    Ok(())
}

fn read_message(builder: &mut CompletionBuilder, message: ChoiceMessage<'_>) {
    let content = message.content.unwrap_or_default();
    let parts = content.as_array().into_iter().flatten().map(|part| &part["text"]);
    for text in parts.chain([&content]).filter_map(Value::as_str) {
        builder.push_text(text);
    }
    if let Some(refusal) = message.refusal.filter(|refusal| !refusal.is_empty()) {
        builder.is_refusal = true;
        builder.push_text(&refusal);
    }
    let reasoning = message.reasoning.as_ref().and_then(Value::as_str);
    let reasoning_fields =
        [("reasoning_content", message.reasoning_content.as_deref()), ("reasoning", reasoning)];
    // A server that is migrating between the two field names sends both, so use only the first.
    for (key, text) in reasoning_fields {
        if let Some(text) = text
            && !text.is_empty()
        {
            builder.output_size += text.len();
            append(builder.provider_data.entry(key).or_insert(Value::Null), text);
            break;
        }
    }
    for call in message.tool_calls.into_iter().flatten() {
        read_call(builder, call);
    }
}

fn read_call(
    builder: &mut CompletionBuilder,
    Call { index, id, function, extra_content }: Call<'_>,
) {
    let Function { name, arguments } = function.unwrap_or_default();
    let arguments = arguments.map_or_else(String::new, |raw| {
        serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().to_owned())
    });
    let id = id.as_deref().filter(|id| !id.is_empty());
    let has_name = name.as_deref().is_some_and(|name| !name.is_empty());
    // Some servers give every call the index 0, or no index, and distinguish calls only by their IDs.
    let is_new_call = |index: usize| {
        let Some(existing) = builder.calls.get(&index) else { return false };
        has_name && id.is_some_and(|id| id != existing.id)
    };
    let index = match index {
        Some(index) if !is_new_call(index) => index,
        None if name.is_none() => builder.next_call_index().saturating_sub(1),
        _ => builder.next_call_index(),
    };
    let call = builder.update_call(index, id, name.as_deref(), &arguments);
    if let Some(extra_content) = extra_content {
        call.rest.insert("extra_content".to_owned(), extra_content);
    }
}

fn read_usage(usage: &Value) -> Usage {
    let details = &usage["prompt_tokens_details"];
    Usage {
        prompt_tokens: token_count(&usage["prompt_tokens"]),
        completion_tokens: token_count(&usage["completion_tokens"]),
        // DeepSeek reports cached tokens as `prompt_cache_hit_tokens`.
        cached_tokens: token_count(&details["cached_tokens"])
            .max(token_count(&usage["prompt_cache_hit_tokens"])),
        cache_write_tokens: token_count(&details["cache_write_tokens"]),
        reasoning_tokens: token_count(&usage["completion_tokens_details"]["reasoning_tokens"]),
        ..Usage::default()
    }
}
