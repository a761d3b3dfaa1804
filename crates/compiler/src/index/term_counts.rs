//! The terms of one turn or tool. Unlike an inverted index, these can be cached one by one, so that a history that
//! grows is never indexed again.

use super::terms;
use super::{Term, term};

/// The size of the Bloom filter, in 64-bit words. A typical turn sets a tenth of its bits.
const FILTER_WORDS: usize = 8;

/// How often each term occurs in a text.
#[derive(Debug)]
pub(crate) struct TermCounts {
    /// A Bloom filter with one hash function. Most lookups miss, and it answers those without a search.
    filter: [u64; FILTER_WORDS],
    /// Sorted by term.
    counts: Box<[(Term, u32)]>,
    /// The total number of occurrences.
    pub(crate) length: u32,
}

fn filter_position(term: Term) -> (usize, u64) {
    ((term >> 6) as usize % FILTER_WORDS, 1 << (term % 64))
}

impl TermCounts {
    /// Counts the terms of `texts`. Each occurrence counts as often as its text's weight says.
    pub(crate) fn new<'t>(texts: impl IntoIterator<Item = (&'t str, u32)>) -> Self {
        let mut counts = Vec::new();
        for (text, weight) in texts {
            terms::for_each(text, |text, kind| counts.push((term(text, kind), weight)));
        }
        counts.sort_unstable();
        counts.dedup_by(|next, first| {
            let is_same = next.0 == first.0;
            first.1 += if is_same { next.1 } else { 0 };
            is_same
        });
        let mut filter = [0; FILTER_WORDS];
        for (word, bit) in counts.iter().map(|(term, _)| filter_position(*term)) {
            filter[word] |= bit;
        }
        Self { filter, length: counts.iter().map(|(_, count)| count).sum(), counts: counts.into() }
    }

    #[inline]
    pub(crate) fn count(&self, term: Term) -> u32 {
        let (word, bit) = filter_position(term);
        if self.filter[word] & bit == 0 {
            return 0;
        }
        self.counts
            .binary_search_by_key(&term, |(known, _)| *known)
            .map_or(0, |at| self.counts[at].1)
    }

    /// Returns the approximate memory use in bytes.
    pub(crate) fn weight(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.counts)
    }
}
