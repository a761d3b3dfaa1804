//! The layout of a vocabulary's tables, shared by the build script that writes them and the code
//! that reads them.

/// The number of slots in the hash table. o200k_base fills under 40% of them, so failed lookups end early.
pub(crate) const SLOTS: usize = 1 << 19;

/// The low bits of a slot that hold the offset of a token's record. The other bits hold a tag from its hash.
pub(crate) const OFFSET_BITS: u32 = 22;

/// Marks an empty slot, and is the rank of bytes that are not a token. It sorts after every real rank.
pub(crate) const ABSENT: u32 = u32::MAX;

/// The length in bytes of the longest token of either vocabulary.
pub(crate) const LONGEST_TOKEN: usize = 128;

/// Returns the slot at which the search for `token` starts, and the tag stored in the token's slot.
#[inline]
pub(crate) fn probe(token: &[u8]) -> (usize, u32) {
    use rapidhash::v3::{DEFAULT_RAPID_SECRETS, rapidhash_v3_nano_inline};
    let hash = rapidhash_v3_nano_inline::<true, false>(token, &DEFAULT_RAPID_SECRETS);
    (hash as usize % SLOTS, (hash >> (32 + OFFSET_BITS)) as u32)
}

/// Returns the index of a byte pair in the table of two-byte tokens.
#[inline]
pub(crate) fn pair_index(first: u8, second: u8) -> usize {
    usize::from(first) << 8 | usize::from(second)
}

/// The size of the `spanned` bit set, which records the character boundaries that occur inside a token. It has
/// one bit per byte pair, plus enough bits that o200k_base's 12,000 hashed character pairs collide 2% of the time.
pub(crate) const SPANNED_BITS: usize = (1 << 16) + (1 << 19);

/// The bits in the `spanned` set that represent one character boundary.
pub(crate) struct BoundaryBits {
    /// The bit for the byte before the boundary and the byte after it.
    pub(crate) pair_bit: usize,
    /// The bit for the three bytes on each side of the boundary, if there are that many.
    pub(crate) context_bit: Option<usize>,
}

/// Returns the offset and the bits of each position in `bytes`, other than the first, at which a three- or
/// four-byte character starts. Chinese characters have these lengths.
#[inline]
pub(crate) fn char_boundaries(bytes: &[u8]) -> impl Iterator<Item = (usize, BoundaryBits)> {
    (1..bytes.len()).filter(|&offset| bytes[offset] >= 0xe0).map(|offset| {
        let context = offset.checked_sub(3).and_then(|start| bytes[start..].first_chunk());
        let context_bit = context.map(|&[a, b, c, d, e, f]| {
            // Fibonacci hashing.
            let hash =
                u64::from_le_bytes([a, b, c, d, e, f, 0, 0]).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            SPANNED_BITS - 1 - (hash >> (64 - 19)) as usize
        });
        (
            offset,
            BoundaryBits { pair_bit: pair_index(bytes[offset - 1], bytes[offset]), context_bit },
        )
    })
}
