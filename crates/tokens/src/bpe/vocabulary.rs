//! Looks up tokens in the tables that the build script embeds in the binary.

use super::layout::{self, ABSENT, BoundaryBits, OFFSET_BITS, SLOTS};

/// A vocabulary, read in place. Every table but `records` holds little-endian `u32`s.
pub(super) struct Vocabulary {
    /// An open-addressing hash table whose entries hold a tag and an offset into `records`.
    pub(super) slots: &'static [u8],
    /// The ranks of two-byte tokens, which every merge starts with.
    pub(super) pairs: &'static [u8],
    /// A bit set of the character boundaries that occur inside at least one token.
    pub(super) spanned: &'static [u8],
    /// For each token, its length (one byte), its rank (three bytes) and its bytes. Storing them together costs
    /// only one cache miss, and cache misses dominate the time spent on an uncached word.
    pub(super) records: &'static [u8],
}

impl Vocabulary {
    /// Returns the rank of `token`, or [`ABSENT`].
    #[inline]
    pub(super) fn rank(&self, token: &[u8]) -> u32 {
        let (mut slot, tag) = layout::probe(token);
        loop {
            let entry = read_u32(self.slots, slot);
            if entry == ABSENT {
                return ABSENT;
            }
            if entry >> OFFSET_BITS == tag {
                let record = &self.records[(entry & ((1 << OFFSET_BITS) - 1)) as usize..];
                let header = read_u32(record, 0);
                if record[4..][..usize::from(header as u8)] == *token {
                    return header >> 8;
                }
            }
            slot = (slot + 1) % SLOTS;
        }
    }

    /// Returns the rank of a two-byte token, or [`ABSENT`].
    #[inline]
    pub(super) fn pair_rank(&self, first: u8, second: u8) -> u32 {
        read_u32(self.pairs, layout::pair_index(first, second))
    }

    /// Returns the offsets in `bytes` that no token spans, and that therefore no merge can cross.
    #[inline]
    pub(super) fn split_points(&self, bytes: &[u8]) -> impl Iterator<Item = usize> {
        let is_set = |bit: usize| read_u32(self.spanned, bit / 32) >> (bit % 32) & 1 == 1;
        let is_split_point = move |(_, boundary): &(usize, BoundaryBits)| {
            !is_set(boundary.pair_bit) && !boundary.context_bit.is_some_and(is_set)
        };
        layout::char_boundaries(bytes).filter(is_split_point).map(|(offset, _)| offset)
    }
}

#[inline]
fn read_u32(table: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(table.as_chunks().0[index])
}
