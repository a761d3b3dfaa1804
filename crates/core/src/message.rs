//! A chat message, in OpenAI's shape, which is also how callers hand over a history.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

/// Who speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The prompt's author. OpenAI's `developer` is read as this, since the two may not be mixed.
    #[serde(alias = "developer")]
    System,
    /// The person, or the program, that asks.
    User,
    /// The model.
    Assistant,
    /// The result of a tool call.
    Tool,
}

impl Role {
    /// The name that is sent.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
        }
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One message of a history or a request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// Who speaks.
    pub role: Role,
    /// What is said. An assistant message that only calls tools has none.
    pub content: Option<Content>,
    /// Tells apart speakers of one role.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The tools that an assistant message calls.
    #[serde(default, deserialize_with = "null_as_empty", skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a tool message answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
    /// Fields that the provider attached to its reply and wants back untouched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider_data: Option<Map<String, Value>>,
}

/// SDKs write `"tool_calls": null`.
fn null_as_empty<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<ToolCall>, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

impl Message {
    /// A message of plain text.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self::with_content(role, Some(Content::Text(text.into())))
    }

    /// A message of any content.
    pub fn with_content(role: Role, content: Option<Content>) -> Self {
        let tool_calls = Vec::new();
        Self { role, content, name: None, tool_calls, tool_call_id: None, provider_data: None }
    }

    /// A user's turn.
    pub fn user(text: impl Into<String>) -> Self {
        Self::new(Role::User, text)
    }

    /// An assistant's turn.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::new(Role::Assistant, text)
    }

    /// An assistant's turn that only calls tools.
    pub fn calling(tool_calls: Vec<ToolCall>) -> Self {
        Self { tool_calls, ..Self::with_content(Role::Assistant, None) }
    }

    /// The result of the call with the id `call`.
    pub fn tool_result(call: impl Into<String>, text: impl Into<String>) -> Self {
        Self { tool_call_id: Some(call.into()), ..Self::new(Role::Tool, text) }
    }

    /// Every text of the content, in order.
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

    /// The like of [`Self::texts`], to change them.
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

    /// The parts of the content; none where it is plain text.
    pub fn parts(&self) -> &[Part] {
        match &self.content {
            Some(Content::Parts(parts)) => parts,
            _ => &[],
        }
    }
}

/// What a message says.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "`content` is text, or a list of `text` and `image_url` parts")]
pub enum Content {
    /// Text alone.
    Text(String),
    /// Text and images.
    Parts(Vec<Part>),
}

/// One part of a message that mixes text and images.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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

/// An image inside a message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ImageUrl {
    /// A `data:` URL, or an address that the provider fetches.
    pub url: String,
    /// How closely an OpenAI model looks: `low` or `high`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The width and height in pixels, once they are known.
    #[serde(skip)]
    pub size: Option<(u32, u32)>,
}

/// A model's request to run a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// What its result names as `tool_call_id`.
    pub id: String,
    /// The function and its arguments.
    pub function: FunctionCall,
    /// Its `type`, and whatever else the provider put on the call.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

impl ToolCall {
    /// A call of the function `name` with `arguments`, which are JSON text.
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        arguments: impl Into<String>,
    ) -> Self {
        let function = FunctionCall { name: name.into(), arguments: arguments.into() };
        Self { id: id.into(), function, rest: Map::from_iter([("type".into(), "function".into())]) }
    }

    /// Whether it has any field besides its id, its function and the type `function`.
    pub fn has_extra_fields(&self) -> bool {
        self.rest.iter().any(|(key, value)| key != "type" || value != "function")
    }
}

/// The function that a [`ToolCall`] runs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FunctionCall {
    /// The function's name.
    pub name: String,
    /// Its arguments, as JSON text.
    pub arguments: String,
}
