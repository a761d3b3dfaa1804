//! The text of a call as it may be kept: with every kind of sensitive data masked, whatever was sent.

use std::convert::Infallible;

use cuecard_compiler::{Attachment, Origin};
use serde_json::{Value, json};

use crate::Reply;
use crate::redact::Redactor;
use crate::run::Run;

impl Run<'_> {
    /// The inputs, and the messages and the reply of the last of `replies`.
    pub(super) fn masked_text(self, replies: &[&Reply]) -> Value {
        // A case that is made of the call may be run from any folder.
        let anchored = |file: &Attachment| match &file.origin {
            Origin::Path(path) => {
                Attachment::path(std::path::absolute(path).unwrap_or_else(|_| path.clone()))
            }
            Origin::Bytes(_) => file.clone(),
        };
        let Ok(inputs) = self
            .inputs
            .clone()
            .map_files(|files| Ok::<_, Infallible>(files.iter().map(anchored).collect()));
        let last = replies.last();
        Redactor::new(self.engine, self.prompt, replies).of_everything().json(json!({
            "inputs": inputs.to_json(),
            "messages": last.map(|reply| &reply.compiled.request.messages),
            "reply": last.map(|reply| &reply.message),
        }))
    }
}
