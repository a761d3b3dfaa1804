//! The messages of a conversation.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::block::{Block, BlockKind, ToolResult, ToolUse};
use super::extra::{Extra, Notation};
use crate::image::ImageUrl;

/// The author of a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// The prompt's author. OpenAI's `developer` role is read as `system`, because the two cannot be mixed.
    #[serde(alias = "developer")]
    System,
    /// The person or program that makes the request.
    User,
    /// The model.
    Assistant,
    /// The result of a tool call.
    Tool,
}

impl Role {
    /// Returns the role name that is sent to the provider.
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

/// The blocks of a message. Most messages have exactly one, which is stored without an allocation.
pub type Blocks = SmallVec<[Block; 1]>;

/// One message in a conversation. Each tool result is a message of its own, with the role [`Role::Tool`].
#[derive(Debug, Clone, PartialEq)]
pub struct Message {
    /// The author of the message.
    pub role: Role,
    /// A name that distinguishes participants with the same role.
    pub name: Option<String>,
    /// The content, in order.
    pub blocks: Blocks,
    /// The fields that are not modelled.
    pub extra: Extra,
}

impl Message {
    /// Creates a message from its blocks.
    pub fn new(role: Role, blocks: impl Into<Blocks>) -> Self {
        Self { role, name: None, blocks: blocks.into(), extra: Extra::default() }
    }

    /// Creates a plain-text message.
    pub fn text(role: Role, text: impl Into<String>) -> Self {
        Self::new(role, [Block::text(text)])
    }

    /// Returns the text of a message that has one text and nothing else to send. Most messages do, so the loops
    /// over a whole history check this first.
    #[inline]
    pub fn as_plain_text(&self) -> Option<&str> {
        let [block] = &self.blocks[..] else { return None };
        let is_plain =
            |extra: &Extra| extra.fields().is_none() && extra.notation == Notation::default();
        let has_nothing_else = is_plain(&self.extra)
            && is_plain(&block.extra)
            && block.cache.is_none()
            && block.signature.is_none();
        if has_nothing_else { block.as_text() } else { None }
    }

    /// Returns the bytes in the message's texts and tool call arguments.
    pub fn text_bytes(&self) -> usize {
        self.content()
            .map(|block| match &block.kind {
                BlockKind::Text(text) => text.len(),
                BlockKind::ToolUse(call) => call.arguments.len(),
                _ => 0,
            })
            .sum()
    }

    /// Returns each block, with a tool result replaced by its content.
    #[inline]
    pub fn content(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().flat_map(Block::flattened)
    }

    /// Like [`Self::content`], but mutable.
    pub fn content_mut(&mut self) -> impl Iterator<Item = &mut Block> {
        self.blocks.iter_mut().flat_map(Block::flattened_mut)
    }

    /// Returns each text in order, including the texts of a tool result but not reasoning.
    #[inline]
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.content().filter_map(Block::as_text)
    }

    /// Like [`Self::texts`], but mutable.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.content_mut().filter_map(|block| match &mut block.kind {
            BlockKind::Text(text) => Some(text),
            _ => None,
        })
    }

    /// Returns each image in order, including the images in a tool result.
    #[inline]
    pub fn images(&self) -> impl Iterator<Item = &ImageUrl> {
        self.content().filter_map(|block| match &block.kind {
            BlockKind::Image(image) => Some(image),
            _ => None,
        })
    }

    /// Returns the tool calls that the message makes.
    #[inline]
    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolUse> {
        self.blocks.iter().filter_map(Block::as_tool_use)
    }

    /// Returns the tool result, if the message is one.
    #[inline]
    pub fn tool_result(&self) -> Option<&ToolResult> {
        match &self.blocks.first()?.kind {
            BlockKind::ToolResult(result) => Some(result),
            _ => None,
        }
    }

    /// Returns each tool call ID that the message gives to a call or refers to in a result.
    pub fn call_ids_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.blocks.iter_mut().filter_map(|block| match &mut block.kind {
            BlockKind::ToolUse(call) => Some(&mut call.id),
            BlockKind::ToolResult(result) => Some(&mut result.call_id),
            _ => None,
        })
    }

    /// Returns whether the message has reasoning, a signature or unknown fields to send back to a provider.
    #[inline]
    pub fn has_provider_data(&self) -> bool {
        let is_replayed = |block: &Block| block.is_provider_specific() || block.signature.is_some();
        self.extra.fields().is_some() || self.blocks.iter().any(is_replayed)
    }
}
