//! Tracks what an encoder has to leave out because its protocol cannot express it.

use std::collections::BTreeSet;

use cuecard_core::conversation::{Block, BlockKind, Extra, Notation, Protocol, ToolDefinition};

use crate::json::{Json, Object};

/// The state that the encoders of every protocol share.
pub(crate) struct Encoder {
    protocol: Protocol,
    losses: BTreeSet<String>,
}

impl Encoder {
    pub(crate) fn new(protocol: Protocol) -> Self {
        Self { protocol, losses: BTreeSet::new() }
    }

    /// Returns whether an element was decoded from the protocol that is being encoded. Such an element is
    /// written as it came, and any other is adapted to the protocol's rules.
    pub(crate) fn is_native(&self, extra: &Extra) -> bool {
        extra.is_from(self.protocol)
    }

    /// Returns the notation to write an element in.
    pub(crate) fn notation(&self, extra: &Extra) -> Notation {
        if self.is_native(extra) { extra.notation } else { Notation::default() }
    }

    /// Records that something was left out. `what` is a noun phrase for use in a warning.
    pub(crate) fn lose(&mut self, what: impl Into<String>) {
        self.losses.insert(what.into());
    }

    /// Records that the field `key` was left out.
    pub(crate) fn lose_field(&mut self, key: &str) {
        self.lose(format!("`{key}`"));
    }

    /// Records that the unknown fields of an element were left out.
    pub(crate) fn lose_fields(&mut self, extra: &Extra) {
        for key in extra.populated_keys() {
            self.lose_field(key);
        }
    }

    /// Completes `object` with the unknown fields of its element, if this protocol accepts them.
    pub(crate) fn finish<'a>(&mut self, mut object: Object<'a>, extra: &'a Extra) -> Json<'a> {
        if !self.is_native(extra) {
            self.lose_fields(extra);
        } else if let Some(fields) = extra.fields() {
            object.merge(fields);
        }
        object.into()
    }

    /// Encodes a block that the protocol's encoder has no case for. Only an unknown block of the same
    /// protocol can be written.
    pub(crate) fn other_block<'a>(&mut self, block: &'a Block) -> Option<Json<'a>> {
        let what = match block.kind {
            BlockKind::Unknown => return self.unknown("content", &block.extra),
            BlockKind::Reasoning(_) => "another provider's reasoning",
            BlockKind::Image(_) => "an image in this position",
            BlockKind::Document(_) => "this kind of document",
            _ => "text or a tool call in this position",
        };
        self.lose(what);
        None
    }

    /// Encodes a tool that is not a function.
    pub(crate) fn other_tool<'a>(&mut self, tool: &'a ToolDefinition) -> Option<Json<'a>> {
        self.unknown("a tool", &tool.extra)
    }

    fn unknown<'a>(&mut self, what: &str, extra: &'a Extra) -> Option<Json<'a>> {
        if self.is_native(extra) {
            return Some(self.finish(Object::new(), extra));
        }
        let kind = extra.get("type").and_then(|kind| kind.as_str()).unwrap_or("unknown");
        self.lose(format!("{what} of the type `{kind}`"));
        None
    }

    /// Encodes `blocks` as a string if they are one plain text, and otherwise as a list. `parent` belongs
    /// to the message or tool result that contains them. Returns `None` if the content must be left out.
    pub(crate) fn content<'a>(
        &mut self,
        parent: &Extra,
        blocks: &[&'a Block],
        mut encode_block: impl FnMut(&mut Self, &'a Block) -> Option<Json<'a>>,
    ) -> Option<Json<'a>> {
        let notation = self.notation(parent);
        if !notation.is_structured {
            match blocks {
                [] if notation.omits_content => return None,
                [] => return Some("".into()),
                [only] if let Some(text) = self.plain_text(only) => return Some(text.into()),
                _ => {}
            }
        }
        let encoded: Vec<_> = blocks.iter().filter_map(|block| encode_block(self, block)).collect();
        Some(encoded.into())
    }

    /// Returns the text of `block`, if a string can express all of the block that this protocol accepts.
    fn plain_text<'a>(&mut self, block: &'a Block) -> Option<&'a str> {
        let is_native = self.is_native(&block.extra);
        let keeps_cache =
            block.cache.is_some() && (is_native || self.protocol == Protocol::Anthropic);
        if keeps_cache || (is_native && block.extra.fields().is_some()) {
            return None;
        }
        let text = block.as_text()?;
        self.lose_fields(&block.extra);
        Some(text)
    }

    pub(crate) fn into_losses(self) -> Vec<String> {
        self.losses.into_iter().collect()
    }
}
