//! Looks tokens up in the tables that the build script put into the binary.

use super::layout::{self, ABSENT, PLACE_BITS, SLOTS};

/// A vocabulary, read in place. Every table but `records` holds little-endian `u32`s.
pub(super) struct Vocabulary {
    /// An open-addressed hash table of tags and the places of records.
    pub(super) slots: &'static [u8],
    /// The ranks of two-byte tokens, which every merge starts with.
    pub(super) pairs: &'static [u8],
    /// A bit for each seam between two characters that some token spans.
    pub(super) bridges: &'static [u8],
    /// For each token, its length in a byte, its rank in three, and then itself. Side by side, they cost one wait for
    /// memory, and such waits are most of the time that a new word takes.
    pub(super) records: &'static [u8],
}

impl Vocabulary {
    /// The rank of `token`, or [`ABSENT`].
    #[inline]
    pub(super) fn rank(&self, token: &[u8]) -> u32 {
        let (mut slot, tag) = layout::probe(token);
        loop {
            let entry = word(self.slots, slot);
            if entry == ABSENT {
                return ABSENT;
            }
            if entry >> PLACE_BITS == tag {
                let record = &self.records[(entry & ((1 << PLACE_BITS) - 1)) as usize..];
                let head = word(record, 0);
                if record[4..][..usize::from(head as u8)] == *token {
                    return head >> 8;
                }
            }
            slot = (slot + 1) % SLOTS;
        }
    }

    /// The rank of a token of two bytes, or [`ABSENT`].
    #[inline]
    pub(super) fn pair_rank(&self, first: u8, second: u8) -> u32 {
        word(self.pairs, layout::pair(first, second))
    }

    /// The places in `bytes` that no token spans, and so no merge either.
    #[inline]
    pub(super) fn breaks(&self, bytes: &[u8]) -> impl Iterator<Item = usize> {
        let is_set = |bit: usize| word(self.bridges, bit / 32) >> (bit % 32) & 1 == 1;
        let unspanned = move |&(_, narrow, wide): &(_, _, Option<_>)| {
            !is_set(narrow) && !wide.is_some_and(is_set)
        };
        layout::seams(bytes).filter(unspanned).map(|(at, ..)| at)
    }
}

#[inline]
fn word(table: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(table.as_chunks().0[index])
}
