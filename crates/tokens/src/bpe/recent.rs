//! The counts of the short words that were seen last.
//!
//! Looking a word up in the vocabulary reads two tables that are too large for a core's cache, and most words
//! of any text are among a few thousand. Here one is a single read.

use std::hash::{BuildHasher as _, RandomState};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Half a megabyte, of which a process pays only for the pages that it touches.
const SLOTS: usize = 1 << 16;

/// The longest word, whose length still fits beside it in 16 bytes, and whose count fits in [`COUNT`].
pub(super) const LONGEST: usize = 15;
const COUNT: u64 = 0xf;

/// Each is 60 bits of a word's hash, and its count. Threads share them without a lock.
pub(super) type Slots = [AtomicU64; SLOTS];

pub(super) const fn no_slots() -> Slots {
    [const { AtomicU64::new(0) }; SLOTS]
}

pub(super) struct Recent {
    /// Secret, so that no one can make a word pass for another. By chance, one in 10¹⁸ does.
    seeds: [u64; 4],
    slots: &'static Slots,
}

fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

impl Recent {
    pub(super) fn new(slots: &'static Slots) -> Self {
        let random = RandomState::new();
        Self { seeds: std::array::from_fn(|index| random.hash_one(index)), slots }
    }

    /// What `count` gives for the word that is the first `length` bytes of `text`.
    #[inline(always)]
    pub(super) fn count(
        &self,
        text: &[u8],
        length: usize,
        count: impl Fn(&[u8]) -> usize,
    ) -> usize {
        // Reading past the word and masking that off takes no branch on its length.
        let Some(&bytes) = text.first_chunk().filter(|_| length <= LONGEST) else {
            return count(&text[..length]);
        };
        let word = u128::from_le_bytes(bytes) & ((1 << (8 * length)) - 1)
            | (length as u128) << (8 * LONGEST);
        let (low, high, [a, b, c, d]) = (word as u64, (word >> 64) as u64, self.seeds);
        let (hash, place) = (fold(low ^ a, high ^ b), fold(low ^ c, high ^ d));
        let slot = &self.slots[fold(place, a) as usize % SLOTS];
        match slot.load(Relaxed) ^ (hash & !COUNT) {
            known @ 1..=COUNT => known as usize,
            _ => {
                let counted = count(&text[..length]);
                slot.store(hash & !COUNT | counted as u64, Relaxed);
                counted
            }
        }
    }
}
