//! Chat Completions. A chunk of a stream is a whole reply with `delta` in place of `message`.

use cuecard_core::{Stop, Usage};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Assembly, append, parse, tokens};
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
    message: Option<Said<'a>>,
    #[serde(borrow)]
    delta: Option<Said<'a>>,
    finish_reason: Option<String>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Said<'a> {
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
    /// Where Gemini's compatible route puts a call's signature.
    extra_content: Option<Value>,
}

#[derive(Deserialize)]
struct Function<'a> {
    name: Option<String>,
    /// JSON text in a string, or on some servers the JSON itself.
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
}

pub(super) fn read(reply: &mut Assembly, json: &str) -> Result<(), Failure> {
    if json.trim() == "[DONE]" {
        reply.is_closed = true;
        return Ok(());
    }
    let Body { choices, usage, error } = parse(json)?;
    reply.check(error.as_ref())?;
    reply.usage = usage.map_or(reply.usage, |usage| read_usage(&usage));
    let first = choices.into_iter().flatten().find(|choice| choice.index.unwrap_or(0) == 0);
    let Some(Choice { message, delta, finish_reason, error, .. }) = first else { return Ok(()) };
    reply.check(error.as_ref())?;
    if let Some(said) = delta.or(message) {
        read_said(reply, said);
    }
    reply.stop_for(finish_reason.as_deref(), |reason| match reason {
        "stop" | "eos" | "eos_token" | "end_turn" | "stop_sequence" => Some(Stop::End),
        "tool_calls" | "function_call" => Some(Stop::ToolCalls),
        "length" | "max_tokens" | "model_length" => Some(Stop::Length),
        "content_filter" | "refusal" => Some(Stop::Refusal),
        _ => None,
    });
    Ok(())
}

fn read_said(reply: &mut Assembly, said: Said<'_>) {
    let content = said.content.unwrap_or_default();
    let parts = content.as_array().into_iter().flatten().map(|part| &part["text"]);
    parts.chain([&content]).filter_map(Value::as_str).for_each(|text| reply.say(text));
    if let Some(refusal) = said.refusal.filter(|refusal| !refusal.is_empty()) {
        reply.is_refusal = true;
        reply.say(&refusal);
    }
    let reasoning = said.reasoning.as_ref().and_then(Value::as_str);
    let thoughts =
        [("reasoning_content", said.reasoning_content.as_deref()), ("reasoning", reasoning)];
    // A server that is changing from the one name to the other sends both.
    if let Some((key, Some(thought))) =
        thoughts.into_iter().find(|(_, thought)| *thought > Some(""))
    {
        reply.size += thought.len();
        append(reply.replay.entry(key).or_insert(Value::Null), thought);
    }
    for call in said.tool_calls.into_iter().flatten() {
        read_call(reply, call);
    }
}

fn read_call(reply: &mut Assembly, Call { index, id, function, extra_content }: Call<'_>) {
    let (name, arguments) =
        function.map_or((None, None), |function| (function.name, function.arguments));
    let arguments = arguments.map_or_else(String::new, |raw| {
        serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().to_owned())
    });
    let id = id.as_deref().filter(|id| !id.is_empty());
    // Some servers give every call the index 0, or none, and tell them apart by their ids.
    let is_another = |index: &usize| {
        reply
            .calls
            .get(index)
            .is_some_and(|known| name > Some(String::new()) && id.is_some_and(|id| id != known.id))
    };
    let index = match index {
        Some(index) if !is_another(&index) => index,
        None if name.is_none() => reply.next_call().saturating_sub(1),
        _ => reply.next_call(),
    };
    let call = reply.call(index, [id, name.as_deref()], &arguments);
    call.rest.extend(extra_content.map(|extra| ("extra_content".to_owned(), extra)));
}

fn read_usage(usage: &Value) -> Usage {
    let details = &usage["prompt_tokens_details"];
    Usage {
        prompt_tokens: tokens(&usage["prompt_tokens"]),
        completion_tokens: tokens(&usage["completion_tokens"]),
        // The second is DeepSeek's name.
        cached_tokens: tokens(&details["cached_tokens"])
            .max(tokens(&usage["prompt_cache_hit_tokens"])),
        cache_write_tokens: tokens(&details["cache_write_tokens"]),
        reasoning_tokens: tokens(&usage["completion_tokens_details"]["reasoning_tokens"]),
        ..Usage::default()
    }
}
