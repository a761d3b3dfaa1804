//! Converts a response to OpenAI's chat completion format.

use cuecard_core::{Diagnostic, Stop};
use cuecard_runtime::Reply;
use serde_json::{Value, json};

use super::{ChatCall, REASONING};

/// The parts of a chat completion, whether it is sent whole or as a stream.
#[derive(Debug, Clone, PartialEq)]
pub struct Completion {
    /// The assistant's message. When streaming, this has only the fields that have not been streamed.
    pub message: Value,
    /// The reason that the response ended, in OpenAI's terms.
    pub finish_reason: &'static str,
    /// The token usage, with OpenAI's field names.
    pub usage: Value,
    /// The data that cuecard adds: the call's ID, the prompt, the cost, citations and warnings.
    pub account: Value,
}

impl ChatCall {
    /// Converts `response` to the form that OpenAI's clients expect.
    pub fn completion(&self, response: &Reply, is_streamed: bool) -> Completion {
        let mut message = json!(response.message);
        if let Some(reasoning) = message["provider_data"].get(REASONING).cloned() {
            message[REASONING] = reasoning;
        }
        let finish_reason = match response.stop {
            Stop::Length => "length",
            Stop::Declined if !is_streamed => {
                message["refusal"] = message["content"].take();
                "stop"
            }
            Stop::Declined | Stop::Refusal => "content_filter",
            _ if response.message.tool_calls.is_empty() => "stop",
            _ => "tool_calls",
        };
        if is_streamed && let Value::Object(fields) = &mut message {
            // Tool calls are sent whole, once they have been checked.
            fields.retain(|field, _| field != "content" && field != "role");
            if let Some(calls) = fields.get_mut("tool_calls").and_then(Value::as_array_mut) {
                for (index, call) in calls.iter_mut().enumerate() {
                    call["index"] = json!(index);
                }
            }
        }
        Completion {
            message,
            finish_reason,
            usage: usage(response),
            account: call_report(self, response),
        }
    }
}

fn usage(Reply { bill, .. }: &Reply) -> Value {
    let usage = bill.usage;
    json!({
        "prompt_tokens": usage.prompt_tokens,
        "completion_tokens": usage.completion_tokens,
        "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_tokens},
        "completion_tokens_details": {"reasoning_tokens": usage.reasoning_tokens},
    })
}

fn call_report(ChatCall { id, served, .. }: &ChatCall, response: &Reply) -> Value {
    let manifest = &response.compiled.manifest;
    let is_new = |warning: &&Diagnostic| !manifest.warnings.contains(warning);
    let warnings: Vec<_> = served
        .warnings
        .iter()
        .chain(&manifest.warnings)
        .chain(response.warnings.iter().filter(is_new))
        .collect();
    json!({
    "call_id": id,
        "prompt": manifest.prompt,
        "model": manifest.model,
        "arm": served.attribution.arm,
        "cost": response.bill.cost,
        "sections": manifest.sections,
        "citations": response.citations,
        "warnings": warnings,
    })
}
