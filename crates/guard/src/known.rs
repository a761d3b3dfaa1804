//! Values that have been masked once, and so are masked wherever they turn up.
//!
//! A detector may know a value only by the word before it or by its column. A reply then repeats it
//! without those, and comes back in the next turn's history or as the input of a chain's next prompt.

use aho_corasick::{AhoCorasick, MatchKind};
use cuecard_core::{Digest, Message};
use serde_json::{Value, json};

use crate::kind::{Hit, Kind};
use crate::masks::Masks;

/// The key of a message's `provider_data` that says where masked values were put back. It is never sent.
pub const RESTORED_KEY: &str = "restored";

/// A shorter value, or a mere word, turns up by chance.
const SHORTEST: usize = 6;

/// A set of values, and a way to find them all in one pass.
#[derive(Clone, Default)]
pub(crate) struct Known {
    values: Vec<(Kind, String)>,
    searcher: Option<AhoCorasick>,
}

impl Known {
    fn new(mut values: Vec<(Kind, String)>) -> Self {
        values.retain(|(_, value)| {
            value.len() >= SHORTEST && !value.bytes().all(|byte| byte.is_ascii_alphabetic())
        });
        values.sort();
        values.dedup();
        let build = || {
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(values.iter().map(|(_, value)| value))
        };
        Self { searcher: (!values.is_empty()).then(build).and_then(Result::ok), values }
    }

    pub(crate) fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Hit> + 'a {
        let found = self.searcher.iter().flat_map(move |searcher| searcher.find_iter(text));
        found.map(|found| Hit::new(self.values[found.pattern()].0.clone(), "repeat", found.range()))
    }
}

/// The texts of `message` and the arguments of its calls.
fn texts(message: &Message) -> impl Iterator<Item = &str> {
    message.texts().chain(message.tool_calls.iter().map(|call| call.function.arguments.as_str()))
}

impl Masks {
    fn masked(&self) -> Vec<(Kind, String)> {
        self.ledger()
            .values
            .values()
            .map(|masked| (masked.kind.clone(), masked.value.clone()))
            .collect()
    }

    fn know(&self, values: Vec<(Kind, String)>) {
        if !values.is_empty() {
            let known = &mut self.ledger().known;
            *known = Known::new([std::mem::take(&mut known.values), values].concat());
        }
    }

    /// From now on, masks whatever `earlier`, the masks of another call, has masked.
    pub fn inherit(&self, earlier: &Self) {
        let known = earlier.ledger().known.values.clone();
        self.know([known, earlier.masked()].concat());
    }

    /// From now on, masks whatever it has masked so far, if one of `messages` holds any of that in clear.
    /// Says whether that is news, so that they should be made again.
    pub fn learn_from(&self, messages: &[Message]) -> bool {
        let mut masked = self.masked();
        masked.retain(|value| self.ledger().known.values.binary_search(value).is_err());
        let new = Known::new(masked);
        let is_in_clear =
            messages.iter().flat_map(texts).any(|text| new.find(text).next().is_some());
        self.know(if is_in_clear { new.values } else { Vec::new() });
        is_in_clear
    }

    /// Notes on a `restored` reply where its masked values are, so that a later call can mask them again
    /// when the turn that they came from has been dropped. The note does not hold them.
    pub fn note(&self, restored: &mut Message) {
        let (all, own) = (texts(restored).collect::<String>(), Known::new(self.masked()));
        let mut seen = std::collections::BTreeSet::new();
        let first = own.find(&all).filter(|hit| seen.insert(&all[hit.span.clone()]));
        let notes: Vec<Value> = first
            .map(|Hit { kind, span, .. }| {
                json!([kind, span.start, span.end, check(&all[span.clone()])])
            })
            .collect();
        if !notes.is_empty() {
            restored
                .provider_data
                .get_or_insert_default()
                .insert(RESTORED_KEY.into(), notes.into());
        }
    }

    /// From now on, masks the values that [`Self::note`] has noted on any of `history`.
    pub fn recall(&self, history: &[Message]) {
        let noted = |message: &Message| {
            let notes = message.provider_data.as_ref()?.get(RESTORED_KEY)?.as_array()?;
            let all: String = texts(message).collect();
            let value = |note: &Value| {
                let value = all.get(note[1].as_u64()? as usize..note[2].as_u64()? as usize)?;
                (note[3] == check(value))
                    .then_some((Kind::named(note[0].as_str()?), value.to_owned()))
            };
            Some(notes.iter().filter_map(value).collect::<Vec<_>>())
        };
        self.know(history.iter().filter_map(noted).flatten().collect());
    }
}

/// Shows that a message has not been edited since, and gives away less than a placeholder does.
fn check(value: &str) -> String {
    Digest::of(value)[..2].to_owned()
}
