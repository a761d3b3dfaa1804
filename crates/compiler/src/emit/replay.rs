//! Decides which `provider_data` in a history is sent back to a provider.

use std::borrow::Cow;
use std::collections::BTreeSet;

use cuecard_core::{Api, Code, Diagnostic, Message, ModelInfo};
use cuecard_guard::RESTORED_KEY;

/// Returns whether `key` is sent back to `api`. Providers reject each other's keys.
fn replays(api: Api, key: &str) -> bool {
    match api.provider_data_key() {
        Some(api_key) => key == api_key,
        None => {
            key != RESTORED_KEY
                && [Api::Anthropic, Api::Gemini]
                    .iter()
                    .all(|other| other.provider_data_key() != Some(key))
        }
    }
}

/// Removes the `provider_data` that `model` does not accept, before the history is counted. Returns
/// a warning that lists the removed keys.
pub(crate) fn keep_replayed(
    history: &mut Cow<'_, [Message]>,
    model: &ModelInfo,
) -> Option<Diagnostic> {
    let keys = history
        .iter()
        .flat_map(|message| message.provider_data.iter().flat_map(|data| data.keys()));
    let mut unsent: BTreeSet<String> =
        keys.filter(|key| !replays(model.api, key)).cloned().collect();
    if unsent.is_empty() {
        return None;
    }
    for message in history.to_mut() {
        if let Some(data) = &mut message.provider_data {
            data.retain(|key, _| !unsent.contains(key));
        }
        message.provider_data.take_if(|data| data.is_empty());
    }
    unsent.remove(RESTORED_KEY);
    let names: Vec<_> = unsent.iter().map(|key| format!("`provider_data.{key}`")).collect();
    let names = names.join(", ");
    (!unsent.is_empty()).then(|| {
        Diagnostic::warning(Code::UnsentKeys, format!("{} does not support {names}", model.name()))
    })
}
