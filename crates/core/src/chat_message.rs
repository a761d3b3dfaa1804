//! Messages in OpenAI's chat format, in which callers pass a history and receive a response.
//!
//! The compiler works on [`conversation::Message`](crate::conversation::Message) instead, which can also hold
//! the content of other protocols.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use crate::conversation::Role;
use crate::image::ImageUrl;

/// One message of a history, or a model's response, in OpenAI's chat format.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChatMessage {
    /// The author of the message.
    pub role: Role,
    /// The content. It is `None` for an assistant message that only calls tools.
    pub content: Option<Content>,
    /// A name that distinguishes participants with the same role.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The tools that an assistant message calls.
    #[serde(default, deserialize_with = "null_as_empty", skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The ID of the tool call that a tool message answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    /// Fields that the provider attached to its response and expects back unchanged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_data: Option<Map<String, Value>>,
}

/// Reads `null` as an empty list, because SDKs write `"tool_calls": null`.
fn null_as_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<ToolCall>, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

impl ChatMessage {
    /// Creates a plain-text message.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self::with_content(role, Some(Content::Text(text.into())))
    }

    /// Creates a message with the given content.
    pub fn with_content(role: Role, content: Option<Content>) -> Self {
        Self {
            role,
            content,
            name: None,
            tool_calls: Vec::new(),
            tool_call_id: None,
            provider_data: None,
        }
    }

    /// Creates a user message.
    pub fn user(text: impl Into<String>) -> Self {
        Self::new(Role::User, text)
    }

    /// Creates an assistant message.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::new(Role::Assistant, text)
    }

    /// Creates an assistant message that only calls tools.
    pub fn calling(tool_calls: Vec<ToolCall>) -> Self {
        Self { tool_calls, ..Self::with_content(Role::Assistant, None) }
    }

    /// Creates a message with the result of the tool call `call_id`.
    pub fn tool_result(call_id: impl Into<String>, text: impl Into<String>) -> Self {
        Self { tool_call_id: Some(call_id.into()), ..Self::new(Role::Tool, text) }
    }

    /// Returns each text in the content, in order.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let plain = match &self.content {
            Some(Content::Text(text)) => Some(text.as_str()),
            _ => None,
        };
        plain.into_iter().chain(self.parts().iter().filter_map(|part| match part {
            Part::Text { text } => Some(text.as_str()),
            Part::ImageUrl { .. } => None,
        }))
    }

    /// Returns a mutable reference to each text in the content, in order.
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match &mut self.content {
            Some(Content::Text(text)) => vec![text],
            Some(Content::Parts(parts)) => parts
                .iter_mut()
                .filter_map(|part| if let Part::Text { text } = part { Some(text) } else { None })
                .collect(),
            None => Vec::new(),
        }
    }

    /// Returns the content parts, or an empty slice if the content is plain text.
    pub fn parts(&self) -> &[Part] {
        match &self.content {
            Some(Content::Parts(parts)) => parts,
            _ => &[],
        }
    }
}

/// The content of a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "`content` is text, or a list of `text` and `image_url` parts")]
pub enum Content {
    /// Plain text.
    Text(String),
    /// Text and images.
    Parts(Vec<Part>),
}

/// One part of a message that mixes text and images.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    /// Text.
    Text {
        /// The text.
        text: String,
    },
    /// An image.
    ImageUrl {
        /// The image.
        image_url: ImageUrl,
    },
}

/// A model's request to run a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ToolCall {
    /// The ID that the tool result refers to in `tool_call_id`.
    pub id: String,
    /// The function and its arguments.
    pub function: FunctionCall,
    /// The `type` field, and any other fields that the provider added to the call.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

impl ToolCall {
    /// Creates a call to the function `name`. `arguments` is JSON text.
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        arguments: impl Into<String>,
    ) -> Self {
        let function = FunctionCall { name: name.into(), arguments: arguments.into() };
        Self { id: id.into(), function, rest: Map::from_iter([("type".into(), "function".into())]) }
    }
}

/// The function that a [`ToolCall`] runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FunctionCall {
    /// The function's name.
    pub name: String,
    /// The arguments, as JSON text.
    pub arguments: String,
}
