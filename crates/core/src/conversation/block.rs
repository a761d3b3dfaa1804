//! The blocks that a message consists of.

use super::extra::{Extra, Protocol};
use crate::image::ImageUrl;

/// One part of a message.
#[derive(Debug, Clone, PartialEq)]
pub struct Block {
    /// The content.
    pub kind: BlockKind,
    /// A cache breakpoint after this block.
    pub cache: Option<CacheTtl>,
    /// The provider's signature for the block.
    pub signature: Option<Box<Signature>>,
    /// The fields that are not modelled.
    pub extra: Extra,
}

/// The content of a [`Block`].
#[derive(Debug, Clone, PartialEq)]
pub enum BlockKind {
    /// Text.
    Text(String),
    /// An image.
    Image(ImageUrl),
    /// A file that the provider reads itself, such as a PDF.
    Document(Document),
    /// The model's request to run a tool.
    ToolUse(ToolUse),
    /// The result of running a tool.
    ToolResult(ToolResult),
    /// The model's reasoning. It can only be sent back in the protocol that it came from.
    Reasoning(String),
    /// A type of block that is not modelled, such as a server-side tool call. All of it is in [`Block::extra`].
    Unknown,
}

/// A file inside a message.
#[derive(Debug, Clone, PartialEq)]
pub struct Document {
    /// A `data:` URL, or a URL that the provider fetches.
    pub url: String,
    /// The file name or title.
    pub name: Option<String>,
}

/// A model's request to run a tool.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ToolUse {
    /// The ID that the result refers to.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments. For a function they are JSON text, exactly as the model wrote it.
    pub arguments: String,
    /// Whether this calls one of OpenAI's custom tools, which take free text instead of JSON.
    pub is_custom: bool,
}

/// The result of running a tool.
#[derive(Debug, Clone, PartialEq)]
pub struct ToolResult {
    /// The ID of the call that this answers.
    pub call_id: String,
    /// The text and images that the tool returned.
    pub content: Vec<Block>,
    /// Whether the tool failed.
    pub is_error: bool,
}

/// How long a provider is asked to cache the request up to a breakpoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CacheTtl {
    /// The provider's default, which is five minutes for Anthropic.
    Default,
    /// Five minutes.
    FiveMinutes,
    /// One hour.
    OneHour,
}

/// Signed or encrypted data that a provider attached to a block and expects back unchanged.
#[derive(Debug, Clone, PartialEq)]
pub struct Signature {
    /// The only protocol in which the signature is valid.
    pub protocol: Protocol,
    /// The data.
    pub data: String,
}

impl Block {
    /// Creates a block with the given content and unknown fields.
    pub fn new(kind: BlockKind, extra: Extra) -> Self {
        Self { kind, cache: None, signature: None, extra }
    }

    /// Creates a text block.
    pub fn text(text: impl Into<String>) -> Self {
        BlockKind::Text(text.into()).into()
    }

    /// Sets the block's signature, which is valid in `protocol`.
    pub fn sign(&mut self, protocol: Protocol, data: impl Into<String>) {
        self.signature = Some(Box::new(Signature { protocol, data: data.into() }));
    }

    /// Returns the block with its signature set, if there is any `data`.
    #[must_use]
    pub fn signed(mut self, protocol: Protocol, data: Option<impl Into<String>>) -> Self {
        if let Some(data) = data {
            self.sign(protocol, data);
        }
        self
    }

    /// Returns the block's signature, if it has one that is valid in `protocol`.
    pub fn signature_for(&self, protocol: Protocol) -> Option<&str> {
        let signature = self.signature.as_deref()?;
        (signature.protocol == protocol).then_some(signature.data.as_str())
    }

    /// Returns the text, if this is a text block.
    #[inline]
    pub fn as_text(&self) -> Option<&str> {
        match &self.kind {
            BlockKind::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Returns whether this is a text block that has nothing but whitespace.
    pub fn is_blank_text(&self) -> bool {
        self.as_text().is_some_and(|text| text.trim().is_empty())
    }

    /// Returns the tool call, if this block is one.
    #[inline]
    pub fn as_tool_use(&self) -> Option<&ToolUse> {
        match &self.kind {
            BlockKind::ToolUse(call) => Some(call),
            _ => None,
        }
    }

    /// Returns whether only the provider that produced this block can read it.
    #[inline]
    pub fn is_provider_specific(&self) -> bool {
        matches!(self.kind, BlockKind::Reasoning(_) | BlockKind::Unknown)
    }

    /// Returns the content of a tool result, or else this block itself.
    #[inline]
    pub fn flattened(&self) -> &[Self] {
        match &self.kind {
            BlockKind::ToolResult(result) => &result.content,
            _ => std::slice::from_ref(self),
        }
    }

    /// Like [`Self::flattened`], but mutable.
    pub fn flattened_mut(&mut self) -> &mut [Self] {
        match self {
            Self { kind: BlockKind::ToolResult(result), .. } => &mut result.content,
            other => std::slice::from_mut(other),
        }
    }
}

impl From<BlockKind> for Block {
    fn from(kind: BlockKind) -> Self {
        Self::new(kind, Extra::default())
    }
}
