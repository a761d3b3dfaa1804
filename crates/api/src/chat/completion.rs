//! A reply in the form of OpenAI's chat completions.

use cuecard_core::{Diagnostic, Stop};
use cuecard_runtime::Reply;
use serde_json::{Value, json};

use super::{ChatCall, REASONING};

/// The parts of a chat completion, whether it is sent whole or as a stream.
#[derive(Debug, Clone, PartialEq)]
pub struct Completion {
    /// The assistant's message. After a stream, only what that has not carried.
    pub message: Value,
    /// OpenAI's word for why it ends.
    pub finish_reason: &'static str,
    /// Its tokens, by OpenAI's names.
    pub usage: Value,
    /// What cuecard adds: the call's id, the prompt, the cost, citations and warnings.
    pub account: Value,
}

impl ChatCall {
    /// `reply` as OpenAI's clients expect it.
    pub fn completion(&self, reply: &Reply, is_streamed: bool) -> Completion {
        let mut message = json!(reply.message);
        if let Some(thought) = message["provider_data"].get(REASONING).cloned() {
            message[REASONING] = thought;
        }
        let finish_reason = match reply.stop {
            Stop::Length => "length",
            Stop::Declined if !is_streamed => {
                message["refusal"] = message["content"].take();
                "stop"
            }
            Stop::Declined | Stop::Refusal => "content_filter",
            _ if reply.message.tool_calls.is_empty() => "stop",
            _ => "tool_calls",
        };
        if is_streamed && let Value::Object(fields) = &mut message {
            // Tool calls are sent whole, once they have been checked.
            fields.retain(|field, _| field != "content" && field != "role");
            let calls = fields.get_mut("tool_calls").and_then(Value::as_array_mut);
            calls
                .into_iter()
                .flatten()
                .zip(0..)
                .for_each(|(call, index)| call["index"] = json!(index));
        }
        Completion { message, finish_reason, usage: usage(reply), account: account(self, reply) }
    }
}

fn usage(Reply { bill, .. }: &Reply) -> Value {
    let own = bill.usage;
    json!({
        "prompt_tokens": own.prompt_tokens,
        "completion_tokens": own.completion_tokens,
        "total_tokens": own.prompt_tokens + own.completion_tokens,
        "prompt_tokens_details": {"cached_tokens": own.cached_tokens},
        "completion_tokens_details": {"reasoning_tokens": own.reasoning_tokens},
    })
}

fn account(ChatCall { id, served, .. }: &ChatCall, reply: &Reply) -> Value {
    let manifest = &reply.compiled.manifest;
    let is_new = |warning: &&Diagnostic| !manifest.warnings.contains(warning);
    let warnings = Vec::from_iter(
        served
            .warnings
            .iter()
            .chain(&manifest.warnings)
            .chain(reply.warnings.iter().filter(is_new)),
    );
    json!({
        "call_id": id, "prompt": manifest.prompt, "model": manifest.model, "arm": served.attribution.arm, "cost": reply.bill.cost,
        "sections": manifest.sections, "citations": reply.citations, "warnings": warnings,
    })
}
