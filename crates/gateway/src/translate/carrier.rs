//! Carries a provider's signed reasoning through a client that speaks another protocol.
//!
//! A provider expects its reasoning back during a tool loop. Clients of Anthropic's Messages and OpenAI's Responses
//! drop unknown fields, but they return reasoning blocks faithfully. So a response's `provider_data` travels as the
//! signature of an empty reasoning block, and the gateway needs no state.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use cuecard_core::conversation::{Block, BlockKind, Message, Protocol};
use cuecard_wire::history::PROVIDER_DATA;
use serde_json::{Map, Value};

use crate::json::{self, Fields};

/// What such a signature starts with. A provider's own signature is base64, which has no colon.
const PREFIX: &str = "cuecard:";

/// Returns a block that carries `provider_data` to a client of `protocol`.
pub(crate) fn block(protocol: Protocol, provider_data: &Map<String, Value>) -> Block {
    let signature = format!("{PREFIX}{}", BASE64_STANDARD.encode(json::to_text(provider_data)));
    Block::from(BlockKind::Reasoning(String::new())).signed(protocol, Some(signature))
}

/// Returns whether a message or a block with these `fields` has provider data.
pub(crate) fn is_in(fields: &Fields<'_>) -> bool {
    let is_ours = |key| {
        fields
            .get(key)
            .is_some_and(|signature| signature.trim_start_matches('"').starts_with(PREFIX))
    };
    fields.get(PROVIDER_DATA).is_some() || is_ours("signature") || is_ours("encrypted_content")
}

/// Moves what a [`block`] in `message` carries to the message's `provider_data`. Also removes the unsigned reasoning
/// that the gateway showed to the client, which no provider would accept.
pub(super) fn unpack(message: &mut Message) {
    let mut carried = None;
    message.blocks.retain(|block| {
        if !matches!(block.kind, BlockKind::Reasoning(_)) {
            return true;
        }
        let signature = block.signature.as_deref().map_or("", |signature| &signature.data);
        // The IDs of cuecard's own items contain a UUID, and OpenAI's have no hyphen.
        let is_stored =
            block.extra.get("id").and_then(Value::as_str).is_some_and(|id| !id.contains('-'));
        let Some(encoded) = signature.strip_prefix(PREFIX) else {
            return !signature.is_empty() || is_stored;
        };
        let bytes = BASE64_STANDARD.decode(encoded).unwrap_or_default();
        carried = serde_json::from_slice::<Map<String, Value>>(&bytes).ok();
        false
    });
    if let Some(data) = carried {
        message.extra.insert(PROVIDER_DATA, data.into());
    }
}
