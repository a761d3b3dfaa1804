//! The layout of a vocabulary's tables, shared by the build script that writes them and the code
//! that reads them.

/// Slots in the hash table: under 40% full with o200k_base, so that a miss ends early.
pub(crate) const SLOTS: usize = 1 << 19;

/// A slot holds a token's rank in its low bits, and a tag from its hash in the others.
pub(crate) const RANK_BITS: u32 = 18;

/// An empty slot, and the rank of bytes that are no token. It sorts after every real rank.
pub(crate) const ABSENT: u32 = u32::MAX;

/// The length in bytes of the longest token of either vocabulary.
pub(crate) const LONGEST_TOKEN: usize = 128;

/// The slot at which the search for `token` starts, and the tag that its slot carries.
#[inline]
pub(crate) fn probe(token: &[u8]) -> (usize, u32) {
    use rapidhash::v3::{DEFAULT_RAPID_SECRETS, rapidhash_v3_nano_inline};
    let hash = rapidhash_v3_nano_inline::<true, false>(token, &DEFAULT_RAPID_SECRETS);
    (hash as usize % SLOTS, (hash >> (32 + RANK_BITS)) as u32)
}

/// The index of two bytes in the table of two-byte tokens.
#[inline]
pub(crate) fn pair(first: u8, second: u8) -> usize {
    usize::from(first) << 8 | usize::from(second)
}
