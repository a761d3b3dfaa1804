//! Which of a history's `provider_data` goes back to a provider.

use std::borrow::Cow;
use std::collections::BTreeSet;

use cuecard_core::{Api, Code, Diagnostic, Message, ModelInfo};
use cuecard_guard::RESTORED_KEY;

/// Whether `key` goes back to `api`. Another provider would refuse it.
fn replays(api: Api, key: &str) -> bool {
    match api.replay_key() {
        Some(own) => key == own,
        None => {
            key != RESTORED_KEY
                && [Api::Anthropic, Api::Gemini].iter().all(|other| other.replay_key() != Some(key))
        }
    }
}

/// Takes out of `history` what `model` is not sent, before it is counted, and gives a warning that names it.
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
        message
            .provider_data
            .iter_mut()
            .for_each(|data| data.retain(|key, _| !unsent.contains(key)));
        message.provider_data.take_if(|data| data.is_empty());
    }
    unsent.remove(RESTORED_KEY);
    let names =
        Vec::from_iter(unsent.iter().map(|key| format!("`provider_data.{key}`"))).join(", ");
    (!unsent.is_empty()).then(|| {
        Diagnostic::warning(Code::UnsentKeys, format!("{} has no place for {names}", model.name()))
    })
}
