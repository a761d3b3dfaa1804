//! A set of previously masked values that can be searched for in one pass.

use aho_corasick::{AhoCorasick, MatchKind};

use crate::kind::{Hit, Kind};

/// Shorter values are not tracked, and neither are plain words, because they appear by chance.
pub(super) const MIN_VALUE_BYTES: usize = 6;

/// Values to mask wherever they appear.
#[derive(Clone, Default)]
pub(crate) struct KnownValues {
    /// The values and their kinds, sorted and without duplicates.
    pub(super) values: Vec<(Kind, String)>,
    searcher: Option<AhoCorasick>,
}

impl KnownValues {
    pub(super) fn new(mut values: Vec<(Kind, String)>) -> Self {
        values.retain(|(_, value)| {
            value.len() >= MIN_VALUE_BYTES && !value.bytes().all(|byte| byte.is_ascii_alphabetic())
        });
        if values.is_empty() {
            return Self::default();
        }
        values.sort();
        values.dedup();
        let searcher = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .build(values.iter().map(|(_, value)| value))
            .ok();
        Self { values, searcher }
    }

    /// Returns a hit for each occurrence of a known value in `text`.
    pub(crate) fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Hit> + 'a {
        let occurrences = self.searcher.iter().flat_map(move |searcher| searcher.find_iter(text));
        occurrences.map(|occurrence| {
            let (kind, _) = &self.values[occurrence.pattern()];
            Hit::new(kind.clone(), "repeat", occurrence.range())
        })
    }
}
