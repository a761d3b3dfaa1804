//! Results that are remembered by the content that they came from.

use std::hash::{BuildHasher as _, Hash};

use foldhash::quality::RandomState;
use quick_cache::sync::Cache;

/// Some 5 MB, and the turns and chunks of several million-token windows.
const ENTRIES: usize = 100_000;

/// A bounded store, to share between calls and threads. It keeps hashes and never the content.
#[derive(Debug)]
pub struct Memo<V> {
    /// Two hashes with secret seeds, so that no one can make a text pass for another.
    seeds: [RandomState; 2],
    results: Cache<[u64; 2], V>,
}

impl<V: Clone> Default for Memo<V> {
    fn default() -> Self {
        Self { seeds: Default::default(), results: Cache::new(ENTRIES) }
    }
}

impl<V: Clone> Memo<V> {
    /// What `content` is known by in this store.
    pub fn key(&self, content: impl Hash) -> [u64; 2] {
        self.seeds.each_ref().map(|seed| seed.hash_one(&content))
    }

    /// The result under `key`, if it is still there.
    pub fn get(&self, key: [u64; 2]) -> Option<V> {
        self.results.get(&key)
    }

    /// Keeps `result`, in place of one that is little used if the store is full.
    pub fn put(&self, key: [u64; 2], result: V) {
        self.results.insert(key, result);
    }

    /// How many results it holds.
    pub fn count(&self) -> usize {
        self.results.len()
    }
}
