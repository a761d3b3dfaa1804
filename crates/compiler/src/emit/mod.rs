//! The last stage: what the budget kept becomes messages, and the messages a provider's body.

mod draft;
mod openai;

use cuecard_core::{ImageRule, Message, ModelCard, Tool};
use serde_json::{Map, Value};

pub(crate) use self::draft::{Draft, Extras};
pub(crate) use self::openai::CAP_FIELDS;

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

/// The `detail` to send with an image, so that its cost is the one that was counted.
pub(crate) fn image_detail(model: &ModelCard) -> Option<String> {
    matches!(model.image, ImageRule::Tiles { .. } | ImageRule::Patches { .. })
        .then(|| "high".into())
}
