//! Converts the result of a run to the response of a chat completion.

use cuecard_core::Diagnostic;
use cuecard_core::conversation::{Extra, Protocol, Response};
use cuecard_runtime::Reply;
use cuecard_wire::history::from_chat_message;
use serde_json::{Value, json};

use super::{ChatCall, REASONING};

impl ChatCall {
    /// Converts `reply` to a response, with the call's ID, prompt, cost, citations and warnings in a `cuecard` field.
    pub fn response(&self, reply: &Reply) -> Response {
        let mut message = from_chat_message(reply.message.clone());
        if let Some(reasoning) =
            reply.message.provider_data.as_ref().and_then(|data| data.get(REASONING))
        {
            message.extra.insert(REASONING, reasoning.clone());
        }
        let mut extra = Extra::from(Protocol::Chat);
        extra.insert("cuecard", call_report(self, reply));
        Response {
            message,
            stop: Some(reply.stop.clone()),
            reason: None,
            usage: Some(reply.usage_summary.usage),
            extra,
        }
    }
}

/// Builds the `cuecard` field of a chat completion.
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
        "cost": response.usage_summary.cost,
        "sections": manifest.sections,
        "citations": response.citations,
        "warnings": warnings,
    })
}
