//! Carries masked values from one turn or call to the next, so that a value that was masked once is
//! masked wherever it appears.
//!
//! A detector may recognize a value only by the preceding word or by its column. A response can
//! repeat the value without that context, and then come back in the next turn's history or as the
//! input of the next prompt in a chain.

use cuecard_core::conversation::Message;
use cuecard_core::{ChatMessage, Digest};
use serde_json::{Value, json};

use super::Masks;
use super::known::KnownValues;
use crate::kind::{Hit, Kind};

/// The key in a message's `provider_data` that records where masked values were restored. It is
/// never sent to a provider.
pub const RESTORED_KEY: &str = "restored";

/// Returns the text parts of `message`, followed by the arguments of its tool calls.
fn texts(message: &Message) -> impl Iterator<Item = &str> {
    message.texts().chain(message.tool_calls().map(|call| call.arguments.as_str()))
}

impl Masks {
    fn masked_values(&self) -> Vec<(Kind, String)> {
        self.state()
            .values
            .values()
            .map(|masked| (masked.kind.clone(), masked.value.clone()))
            .collect()
    }

    /// Starts masking `values` wherever they appear.
    fn add_known(&self, values: Vec<(Kind, String)>) {
        if !values.is_empty() {
            let known = &mut self.state().known;
            let mut all_values = std::mem::take(&mut known.values);
            all_values.extend(values);
            *known = KnownValues::new(all_values);
        }
    }

    /// Starts masking every value that `earlier`, the masks of a previous call, has masked.
    pub fn inherit(&self, earlier: &Self) {
        let known = earlier.state().known.values.clone();
        self.add_known([known, earlier.masked_values()].concat());
    }

    /// Checks whether `messages` contain, in plain text, a value that was masked elsewhere in this
    /// call. If so, starts masking all such values wherever they appear and returns `true`, which
    /// means that the messages must be rendered again.
    pub fn mask_repeats_in(&self, messages: &[Message]) -> bool {
        let mut masked = self.masked_values();
        masked.retain(|value| self.state().known.values.binary_search(value).is_err());
        let new_values = KnownValues::new(masked);
        let is_exposed =
            messages.iter().flat_map(texts).any(|text| new_values.find(text).next().is_some());
        if is_exposed {
            self.add_known(new_values.values);
        }
        is_exposed
    }

    /// Records on a `restored` response where its previously masked values are, so that a later
    /// call can mask them again even after the turn that they came from has been dropped. The
    /// record holds offsets and checksums, never the values.
    pub fn record_restored(&self, restored: &mut ChatMessage) {
        let arguments = restored.tool_calls.iter().map(|call| call.function.arguments.as_str());
        let full_text: String = restored.texts().chain(arguments).collect();
        let masked = KnownValues::new(self.masked_values());
        let mut seen = std::collections::BTreeSet::new();
        let first_occurrences =
            masked.find(&full_text).filter(|hit| seen.insert(&full_text[hit.span.clone()]));
        let entries: Vec<Value> = first_occurrences
            .map(|Hit { kind, span, .. }| {
                json!([kind, span.start, span.end, checksum(&full_text[span.clone()])])
            })
            .collect();
        if !entries.is_empty() {
            restored
                .provider_data
                .get_or_insert_default()
                .insert(RESTORED_KEY.into(), entries.into());
        }
    }

    /// Starts masking the values that [`Self::record_restored`] recorded on messages of a history. Each
    /// message is given with its record, which is the value of [`RESTORED_KEY`] in its `provider_data`.
    pub fn mask_restored<'a>(&self, records: impl IntoIterator<Item = (&'a Message, &'a Value)>) {
        let mut values = Vec::new();
        for (message, record) in records {
            let full_text: String = texts(message).collect();
            let entries = record.as_array().into_iter().flatten();
            values.extend(entries.filter_map(|entry| recorded_value(entry, &full_text)));
        }
        self.add_known(values);
    }
}

/// Finds the value that `entry`, an array `[kind, start, end, checksum]`, refers to in `full_text`.
fn recorded_value(entry: &Value, full_text: &str) -> Option<(Kind, String)> {
    let start = entry[1].as_u64()? as usize;
    let end = entry[2].as_u64()? as usize;
    let value = full_text.get(start..end)?;
    let kind = Kind::from_name(entry[0].as_str()?);
    (entry[3] == checksum(value)).then(|| (kind, value.to_owned()))
}

/// Returns a short checksum that detects whether a message was edited. It reveals less about the
/// value than a placeholder does.
fn checksum(value: &str) -> String {
    Digest::of(value)[..2].to_owned()
}
