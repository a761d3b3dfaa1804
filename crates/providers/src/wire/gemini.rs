//! Gemini's `generateContent`. Each event of a stream has the shape of a whole reply.

use cuecard_core::{Api, Stop, Usage};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Assembly, parse, tokens};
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

pub(super) fn read(reply: &mut Assembly, json: &str) -> Result<(), Failure> {
    let Body { candidates, prompt_feedback, usage_metadata, error } = parse(json)?;
    reply.check(error.as_ref())?;
    reply.usage = usage_metadata.map_or(reply.usage, |usage| read_usage(&usage));
    reply.stop_for(prompt_feedback.unwrap_or_default()["blockReason"].as_str(), |_| {
        Some(Stop::Refusal)
    });
    let first = candidates.into_iter().flatten().find(|one| one.index.unwrap_or(0) == 0);
    let Some(Candidate { content, finish_reason, .. }) = first else { return Ok(()) };
    for part in content.and_then(|content| content.parts).into_iter().flatten() {
        read_part(reply, part);
    }
    let reason = finish_reason.filter(|reason| reason != "FINISH_REASON_UNSPECIFIED");
    reply.stop_for(reason.as_deref(), |reason| match reason {
        "STOP" => Some(Stop::End),
        "MAX_TOKENS" => Some(Stop::Length),
        "SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "IMAGE_SAFETY" => {
            Some(Stop::Refusal)
        }
        _ => None,
    });
    Ok(())
}

/// A signature must go back on the part that it came on, so each is kept with a note of that part.
fn read_part(reply: &mut Assembly, part: Part<'_>) {
    let text = part.text.unwrap_or_default();
    let mut signed = if let Some(Call { id, name, args }) = part.function_call {
        let index = reply.next_call();
        reply.call(index, [id.as_deref(), Some(&name)], args.map_or("", RawValue::get));
        json!({"call": index})
    } else if part.thought == Some(true) {
        reply.size += text.len();
        json!({"thought": text})
    } else {
        reply.say(&text);
        json!({})
    };
    if let (Some(signature), Some(key)) = (part.thought_signature, Api::Gemini.replay_key())
        && let Value::Array(all) = reply.replay.entry(key).or_insert_with(|| json!([]))
    {
        signed["signature"] = signature.into();
        all.push(signed);
    }
}

fn read_usage(usage: &Value) -> Usage {
    let reasoning_tokens = tokens(&usage["thoughtsTokenCount"]);
    Usage {
        prompt_tokens: tokens(&usage["promptTokenCount"]),
        completion_tokens: tokens(&usage["candidatesTokenCount"]) + reasoning_tokens,
        cached_tokens: tokens(&usage["cachedContentTokenCount"]),
        reasoning_tokens,
        ..Usage::default()
    }
}
