//! The body of OpenAI's Chat Completions, which compatible servers take too.

use std::borrow::Cow;

use cuecard_core::{Api, Message, Tool};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Request, replacement_id};

/// OpenAI refuses a longer id of a call, and vLLM gives such.
const LONGEST_ID: usize = 40;

#[derive(Serialize)]
pub(super) struct Body<'a> {
    model: &'a str,
    messages: Vec<Sent<'a>>,
    #[serde(skip_serializing_if = "<[Tool]>::is_empty")]
    tools: &'a [Tool],
    #[serde(flatten)]
    fields: &'a Map<String, Value>,
}

/// A message as it is sent: the fields in its `provider_data` stand beside its own.
#[derive(Serialize)]
struct Sent<'a> {
    #[serde(flatten)]
    own: Cow<'a, Message>,
    #[serde(flatten)]
    replayed: Option<Map<String, Value>>,
}

pub(super) fn body<'a>(request: &'a Request, fields: &'a Map<String, Value>) -> Body<'a> {
    let sent = |message: &'a Message| {
        let mut own = Cow::Borrowed(message);
        let replayed =
            message.provider_data.as_ref().and_then(|_| own.to_mut().provider_data.take());
        let mut ids = message.tool_calls.iter().map(|call| &call.id).chain(&message.tool_call_id);
        if request.api == Api::OpenAi && ids.any(|id| id.len() > LONGEST_ID) {
            let Message { tool_calls, tool_call_id, .. } = own.to_mut();
            let ids = tool_calls.iter_mut().map(|call| &mut call.id).chain(tool_call_id);
            ids.filter(|id| id.len() > LONGEST_ID).for_each(|id| *id = replacement_id(id));
        }
        Sent { own, replayed }
    };
    let messages = request.messages.iter().map(sent).collect();
    Body { model: &request.model, messages, tools: &request.tools, fields }
}
