//! Encodes a request for OpenAI's Chat Completions API and compatible servers.

use std::borrow::Cow;

use cuecard_core::{Api, Message, Tool};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Request, replacement_id};

/// OpenAI rejects longer tool call IDs, which vLLM generates.
const MAX_ID_LENGTH: usize = 40;

#[derive(Serialize)]
pub(super) struct Body<'a> {
    model: &'a str,
    messages: Vec<WireMessage<'a>>,
    #[serde(skip_serializing_if = "<[Tool]>::is_empty")]
    tools: &'a [Tool],
    #[serde(flatten)]
    fields: &'a Map<String, Value>,
}

/// A message with the fields of its `provider_data` moved to the top level.
#[derive(Serialize)]
struct WireMessage<'a> {
    #[serde(flatten)]
    standard: Cow<'a, Message>,
    #[serde(flatten)]
    replayed: Option<Map<String, Value>>,
}

pub(super) fn body<'a>(request: &'a Request, fields: &'a Map<String, Value>) -> Body<'a> {
    let sent = |message: &'a Message| {
        let mut standard = Cow::Borrowed(message);
        let replayed =
            message.provider_data.as_ref().and_then(|_| standard.to_mut().provider_data.take());
        let mut ids = message.tool_calls.iter().map(|call| &call.id).chain(&message.tool_call_id);
        if request.api == Api::OpenAi && ids.any(|id| id.len() > MAX_ID_LENGTH) {
            let Message { tool_calls, tool_call_id, .. } = standard.to_mut();
            let ids = tool_calls.iter_mut().map(|call| &mut call.id).chain(tool_call_id);
            for id in ids.filter(|id| id.len() > MAX_ID_LENGTH) {
                *id = replacement_id(id);
            }
        }
        WireMessage { standard, replayed }
    };
    let messages = request.messages.iter().map(sent).collect();
    Body { model: &request.model, messages, tools: &request.tools, fields }
}
