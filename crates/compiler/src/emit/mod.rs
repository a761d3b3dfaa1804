//! The last stage: what the budget kept becomes messages, and the messages a provider's body.

mod draft;
mod openai;

use std::collections::BTreeSet;

use base64::Engine as _;
use cuecard_core::{Diagnostic, ImageRule, Message, ModelCard, Picture, Tool};
use serde_json::{Map, Value};

pub(crate) use self::draft::{Draft, Extras};
pub(crate) use self::openai::CAP_FIELDS;
use crate::manifest::Piece;

/// A compiled request. It serialises as the body of OpenAI's `POST /v1/chat/completions`.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    /// The name that the provider knows the model by.
    pub model: String,
    /// The messages.
    pub messages: Vec<Message>,
    /// The tools that are offered.
    pub tools: Vec<Tool>,
    /// The body's other fields: the output format, the cap on the reply and the prompt's parameters.
    pub fields: Map<String, Value>,
}

impl Request {
    /// Refuses a request that fits, but that no provider would take.
    pub(crate) fn check(&self, pieces: &[Piece]) -> Result<(), Diagnostic> {
        if self.messages.is_empty() {
            let lost = pieces.iter().filter_map(|piece| {
                Some(format!("`{}`: {}", piece.section, piece.reason?.describe()))
            });
            let lost: BTreeSet<String> = lost.collect();
            let message =
                format!("the request has no messages ({})", Vec::from_iter(lost).join("; "));
            return Err(Diagnostic::error("empty-request", message.trim_end_matches(" ()"))
                .hint("check the inputs, or add a section that is always sent"));
        }
        let mut names = BTreeSet::new();
        if let Some(tool) = self.tools.iter().find(|tool| !names.insert(tool.name())) {
            let message = format!("two tools are called `{}`", tool.name());
            return Err(
                Diagnostic::error("duplicate-tool", message).hint("rename one, or leave it out")
            );
        }
        match self.fields.get("tool_choice").and_then(|choice| choice["function"]["name"].as_str())
        {
            Some(name) if !names.contains(name) => {
                let message = format!(
                    "`tool_choice` names `{name}`, which is not among the tools that are sent"
                );
                Err(Diagnostic::error("missing-tool", message)
                    .hint("put it under the prompt's `tools`, which are never dropped"))
            }
            _ => Ok(()),
        }
    }
}

pub(crate) fn data_url(picture: &Picture) -> String {
    let mut url = format!("data:{};base64,", picture.media_type);
    base64::prelude::BASE64_STANDARD.encode_string(&picture.bytes, &mut url);
    url
}

/// The `detail` to send with an image, so that its cost is the one that was counted.
pub(crate) fn image_detail(model: &ModelCard) -> Option<String> {
    matches!(model.image, ImageRule::Tiles { .. } | ImageRule::Patches { .. })
        .then(|| "high".into())
}
