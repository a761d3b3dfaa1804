//! Decides which `provider_data` in a history is sent back to the provider.

use std::borrow::Cow;
use std::collections::BTreeSet;

use cuecard_core::conversation::{Message, Protocol};
use cuecard_core::{Code, Diagnostic, ModelInfo};
use cuecard_guard::{Masks, RESTORED_KEY};
use cuecard_wire::history::{self, PROVIDER_DATA};
use serde_json::Value;

/// Replaces each message's `provider_data` with the reasoning, signatures and fields that `model` accepts,
/// and tells `masks` about any restored values that it records. Returns a warning that lists what is not sent.
pub(crate) fn replay_provider_data(
    history: &mut Cow<'_, [Message]>,
    model: &ModelInfo,
    masks: &Masks,
) -> Option<Diagnostic> {
    masks.mask_restored(history.iter().filter_map(|message| {
        Some((message, message.extra.get(PROVIDER_DATA)?.get(RESTORED_KEY)?))
    }));
    let protocol = model.api.protocol();
    let has_unknown_fields = |message: &Message| {
        let has_call_fields = || message.blocks.iter().any(|block| block.extra.fields().is_some());
        message.extra.fields().is_some() || (protocol != Protocol::Chat && has_call_fields())
    };
    if !history.iter().any(has_unknown_fields) {
        return None;
    }
    let mut unsent = BTreeSet::new();
    for message in history.to_mut() {
        for block in message.blocks.iter_mut().filter(|block| !block.extra.is_from(protocol)) {
            unsent
                .extend(block.extra.populated_keys().map(|key| format!("`{key}` on a tool call")));
            block.extra.take_fields();
        }
        if let Some(Value::Object(mut data)) =
            message.extra.take_fields().shift_remove(PROVIDER_DATA)
        {
            data.shift_remove(RESTORED_KEY);
            let keys = history::replay(message, data, protocol);
            unsent.extend(keys.iter().map(|key| format!("`{PROVIDER_DATA}.{key}`")));
        }
    }
    let names = Vec::from_iter(unsent).join(", ");
    (!names.is_empty()).then(|| {
        Diagnostic::warning(Code::UnsentKeys, format!("{} does not support {names}", model.name()))
    })
}
