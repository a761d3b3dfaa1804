//! A conversation with a model, in a form that does not depend on any provider's protocol.
//!
//! The `cuecard-wire` crate converts these types to and from each protocol's JSON. Whatever they do not
//! model is kept in an [`Extra`], so a request that is decoded and encoded in one protocol loses nothing.

mod block;
mod extra;
mod message;

use serde::Deserialize as _;
use serde_json::{Map, Value};

pub use self::block::{Block, BlockKind, CacheTtl, Document, Signature, ToolResult, ToolUse};
pub use self::extra::{Extra, Notation, Protocol};
pub use self::message::{Blocks, Message, Role};
use crate::reasoning::Effort;
use crate::tool::Tool;
use crate::usage::{Stop, Usage};

/// A request to a model.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    /// The provider's name for the model. It is empty if the protocol names the model in the URL.
    pub model: String,
    /// The system text and the turns, in order.
    pub messages: Vec<Message>,
    /// The tools that the model may call.
    pub tools: Vec<ToolDefinition>,
    /// Every other field of the request, such as `temperature`.
    pub parameters: Parameters,
}

impl Request {
    /// Returns the tools that are functions.
    pub fn functions(&self) -> impl Iterator<Item = &Tool> {
        self.tools.iter().filter_map(|tool| tool.function.as_ref())
    }

    /// Removes Anthropic's thinking blocks from the history, and returns whether there were any.
    pub fn remove_thinking(&mut self) -> bool {
        let is_thinking = |block: &Block| {
            let is_redacted =
                block.extra.get("type").is_some_and(|kind| kind == "redacted_thinking");
            block.extra.is_from(Protocol::Anthropic)
                && (is_redacted || matches!(block.kind, BlockKind::Reasoning(_)))
        };
        let mut has_removed = false;
        for message in &mut self.messages {
            let count = message.blocks.len();
            message.blocks.retain(|block| !is_thinking(block));
            has_removed |= message.blocks.len() < count;
        }
        has_removed
    }
}

/// The parameters of a request. Providers add parameters all the time, so they are kept as JSON.
#[derive(Debug, Clone, PartialEq)]
pub struct Parameters {
    /// The protocol whose names and formats `fields` uses.
    pub protocol: Protocol,
    /// The parameters, in order.
    pub fields: Map<String, Value>,
}

impl Parameters {
    /// Returns the reasoning effort in `fields`, which have the names of Chat Completions.
    pub fn effort_in(fields: &Map<String, Value>) -> Option<Effort> {
        Effort::deserialize(fields.get("reasoning_effort")?).ok()
    }
}

/// An entry in a request's list of tools.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolDefinition {
    /// The function. It is `None` for any other kind of tool, such as a provider's built-in web search,
    /// whose whole definition is then in `extra`.
    pub function: Option<Tool>,
    /// A cache breakpoint after this tool.
    pub cache: Option<CacheTtl>,
    /// The fields that are not modelled.
    pub extra: Extra,
}

impl From<Tool> for ToolDefinition {
    fn from(function: Tool) -> Self {
        Self { function: Some(function), cache: None, extra: Extra::default() }
    }
}

/// A model's complete response.
#[derive(Debug, Clone, PartialEq)]
pub struct Response {
    /// The assistant's message.
    pub message: Message,
    /// The reason that the model stopped, if the provider gave one.
    pub stop: Option<Stop>,
    /// The provider's name for the stop reason.
    pub reason: Option<String>,
    /// The billed token usage, if the provider reported it.
    pub usage: Option<Usage>,
    /// Fields to add to the top level of the encoded response.
    pub extra: Extra,
}
