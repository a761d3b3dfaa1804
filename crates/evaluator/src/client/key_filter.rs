//! A Bloom filter of the cache's keys, which saves a large batch one query for each new request.

use std::hash::{BuildHasher as _, RandomState};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// This takes 4 MB. With a million keys, 3% of the requests that are not cached still cause a query.
const WORDS: usize = 1 << 19;

pub(super) struct KeyFilter {
    hasher: RandomState,
    words: Box<[AtomicU64]>,
}

impl KeyFilter {
    pub(super) fn new() -> Self {
        Self { hasher: RandomState::new(), words: (0..WORDS).map(|_| AtomicU64::new(0)).collect() }
    }

    fn position(&self, key: &str) -> (&AtomicU64, u64) {
        let hash = self.hasher.hash_one(key);
        (&self.words[(hash >> 6) as usize % WORDS], 1 << (hash % 64))
    }

    pub(super) fn insert(&self, key: &str) {
        let (word, bit) = self.position(key);
        word.fetch_or(bit, Relaxed);
    }

    pub(super) fn may_contain(&self, key: &str) -> bool {
        let (word, bit) = self.position(key);
        word.load(Relaxed) & bit != 0
    }
}
