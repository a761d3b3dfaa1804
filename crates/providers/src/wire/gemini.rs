//! Decodes Gemini's `generateContent` API. Each stream event has the same format as a complete response.

use cuecard_core::{Api, Stop, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{CompletionBuilder, parse, token_count};
use crate::Failure;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    #[serde(borrow)]
    candidates: Option<Vec<Candidate<'a>>>,
    prompt_feedback: Option<Value>,
    usage_metadata: Option<Value>,
    error: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Candidate<'a> {
    index: Option<usize>,
    #[serde(borrow)]
    content: Option<Content<'a>>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Content<'a> {
    #[serde(borrow)]
    parts: Option<Vec<Part<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part<'a> {
    text: Option<String>,
    thought: Option<bool>,
    thought_signature: Option<String>,
    #[serde(borrow)]
    function_call: Option<Call<'a>>,
}

#[derive(Deserialize)]
struct Call<'a> {
    id: Option<String>,
    name: String,
    #[serde(borrow)]
    args: Option<&'a RawValue>,
}

pub(super) fn read(builder: &mut CompletionBuilder, json: &str) -> Result<(), Failure> {
    let Body { candidates, prompt_feedback, usage_metadata, error } = parse(json)?;
    builder.check_error(error.as_ref())?;
    if let Some(usage) = usage_metadata {
        builder.usage = read_usage(&usage);
    }
    let prompt_feedback = prompt_feedback.unwrap_or_default();
    builder.set_stop(prompt_feedback["blockReason"].as_str(), |_| Some(Stop::Refusal));
    let first =
        candidates.into_iter().flatten().find(|candidate| candidate.index.unwrap_or(0) == 0);
    let Some(Candidate { content, finish_reason, .. }) = first else { return Ok(()) };
    for part in content.and_then(|content| content.parts).into_iter().flatten() {
        read_part(builder, part);
    }
    let reason = finish_reason.filter(|reason| reason != "FINISH_REASON_UNSPECIFIED");
    builder.set_stop(reason.as_deref(), |reason| match reason {
        "STOP" => Some(Stop::End),
        "MAX_TOKENS" => Some(Stop::Length),
        "SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "IMAGE_SAFETY" => {
            Some(Stop::Refusal)
        }
        _ => None,
    });
    Ok(())
}

/// Reads one part. A thought signature must be sent back on the part that it arrived with, so each
/// signature is saved with a reference to its part.
fn read_part(builder: &mut CompletionBuilder, part: Part<'_>) {
    let text = part.text.unwrap_or_default();
    let mut signed = if let Some(Call { id, name, args }) = part.function_call {
        let index = builder.next_call_index();
        builder.update_call(index, id.as_deref(), Some(&name), args.map_or("", RawValue::get));
        json!({"call": index})
    } else if part.thought == Some(true) {
        builder.output_size += text.len();
        json!({"thought": text})
    } else {
        builder.push_text(&text);
        json!({})
    };
    if let Some(signature) = part.thought_signature
        && let Some(key) = Api::Gemini.provider_data_key()
        && let Value::Array(signatures) =
            builder.provider_data.entry(key).or_insert_with(|| json!([]))
    {
        signed["signature"] = signature.into();
        signatures.push(signed);
    }
}

fn read_usage(usage: &Value) -> Usage {
    let reasoning_tokens = token_count(&usage["thoughtsTokenCount"]);
    Usage {
        prompt_tokens: token_count(&usage["promptTokenCount"]),
        completion_tokens: token_count(&usage["candidatesTokenCount"]) + reasoning_tokens,
        cached_tokens: token_count(&usage["cachedContentTokenCount"]),
        reasoning_tokens,
        ..Usage::default()
    }
}
