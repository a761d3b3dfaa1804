//! The body of OpenAI's Chat Completions, which compatible servers take too.

use std::borrow::Cow;

use cuecard_core::{Message, Tool};
use serde::Serialize;
use serde_json::{Map, Value};

use super::Request;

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
        Sent { own, replayed }
    };
    let messages = request.messages.iter().map(sent).collect();
    Body { model: &request.model, messages, tools: &request.tools, fields }
}
