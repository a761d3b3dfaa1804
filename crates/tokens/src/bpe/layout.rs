//! The layout of a vocabulary's tables, shared by the build script that writes them and the code
//! that reads them.

/// Slots in the hash table: under 40% full with o200k_base, so that a miss ends early.
pub(crate) const SLOTS: usize = 1 << 19;

/// A slot holds the place of a token's record in its low bits, and a tag from its hash in the others.
pub(crate) const PLACE_BITS: u32 = 22;

/// An empty slot, and the rank of bytes that are no token. It sorts after every real rank.
pub(crate) const ABSENT: u32 = u32::MAX;

/// The length in bytes of the longest token of either vocabulary.
pub(crate) const LONGEST_TOKEN: usize = 128;

/// The slot at which the search for `token` starts, and the tag that its slot carries.
#[inline]
pub(crate) fn probe(token: &[u8]) -> (usize, u32) {
    use rapidhash::v3::{DEFAULT_RAPID_SECRETS, rapidhash_v3_nano_inline};
    let hash = rapidhash_v3_nano_inline::<true, false>(token, &DEFAULT_RAPID_SECRETS);
    (hash as usize % SLOTS, (hash >> (32 + PLACE_BITS)) as u32)
}

/// The index of two bytes in the table of two-byte tokens.
#[inline]
pub(crate) fn pair(first: u8, second: u8) -> usize {
    usize::from(first) << 8 | usize::from(second)
}

/// Bits in the table of bridges: one for each pair of bytes, then enough for the hashes of
/// o200k_base's 12,000 pairs of characters to collide 2% of the time.
pub(crate) const BRIDGE_BITS: usize = (1 << 16) + (1 << 19);

/// The places inside `bytes` where a character of three or four bytes starts, as Chinese ones do.
/// Each comes with two bits of the table of bridges: that of the two bytes which meet there, and,
/// if there are three on either side, that of those six.
#[inline]
pub(crate) fn seams(bytes: &[u8]) -> impl Iterator<Item = (usize, usize, Option<usize>)> {
    (1..bytes.len()).filter(|&at| bytes[at] >= 0xe0).map(|at| {
        let around = at.checked_sub(3).and_then(|start| bytes[start..].first_chunk());
        let wide = around.map(|&[a, b, c, d, e, f]| {
            // Fibonacci hashing.
            let hash =
                u64::from_le_bytes([a, b, c, d, e, f, 0, 0]).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            BRIDGE_BITS - 1 - (hash >> (64 - 19)) as usize
        });
        (at, pair(bytes[at - 1], bytes[at]), wide)
    })
}
