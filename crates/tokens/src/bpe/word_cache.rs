//! Caches the token counts of recently seen short words.
//!
//! A vocabulary lookup reads two tables that are too large for a CPU core's cache. Most text consists of a few
//! thousand distinct words, and this cache finds each of them with a single memory read.

use std::hash::{BuildHasher as _, RandomState};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// The number of slots. They take half a megabyte, but only pages that are touched use physical memory.
const SLOTS: usize = 1 << 16;

/// The longest cached word. The word and its length must fit in 16 bytes, and its count in [`COUNT_MASK`].
pub(super) const MAX_WORD_BYTES: usize = 15;
/// The bits of a slot that hold the count.
const COUNT_MASK: u64 = 0xf;

/// Each slot holds 60 bits of a word's hash and 4 bits for its count. Threads share the slots without locking.
pub(super) type Slots = [AtomicU64; SLOTS];

pub(super) const fn empty_slots() -> Slots {
    [const { AtomicU64::new(0) }; SLOTS]
}

/// A direct-mapped cache: each word has one possible slot, and replaces whatever is in it.
pub(super) struct WordCache {
    /// Random seeds, so that an attacker cannot construct a collision. The chance of an accidental one is 1 in 10¹⁸.
    seeds: [u64; 4],
    slots: &'static Slots,
}

/// Mixes two values by multiplying them and XORing the halves of the product.
fn folded_multiply(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

impl WordCache {
    pub(super) fn new(slots: &'static Slots) -> Self {
        let random = RandomState::new();
        Self { seeds: std::array::from_fn(|index| random.hash_one(index)), slots }
    }

    /// Returns the count of the word in the first `length` bytes of `text`, calling `count` on a cache miss.
    #[inline(always)]
    pub(super) fn count(
        &self,
        text: &[u8],
        length: usize,
        count: impl Fn(&[u8]) -> usize,
    ) -> usize {
        if length > MAX_WORD_BYTES {
            return count(&text[..length]);
        }
        // Reading 16 bytes and masking off those after the word avoids branching on the word's length.
        let Some(&bytes) = text.first_chunk() else {
            return count(&text[..length]);
        };
        let word = u128::from_le_bytes(bytes) & ((1 << (8 * length)) - 1)
            | (length as u128) << (8 * MAX_WORD_BYTES);
        let low = word as u64;
        let high = (word >> 64) as u64;
        let [a, b, c, d] = self.seeds;
        let hash = folded_multiply(low ^ a, high ^ b);
        let slot_hash = folded_multiply(low ^ c, high ^ d);
        let slot = &self.slots[folded_multiply(slot_hash, a) as usize % SLOTS];
        // If the stored hash matches, the XOR cancels it and leaves only the count.
        match slot.load(Relaxed) ^ (hash & !COUNT_MASK) {
            cached @ 1..=COUNT_MASK => cached as usize,
            _ => {
                let counted = count(&text[..length]);
                slot.store(hash & !COUNT_MASK | counted as u64, Relaxed);
                counted
            }
        }
    }
}
