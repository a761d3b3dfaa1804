//! Results that are remembered by the content that they came from.

use std::hash::{BuildHasher as _, Hash};

use foldhash::quality::RandomState;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

/// The turns and chunks of several million-token windows.
const ENTRIES: usize = 100_000;

/// What an entry takes besides the heap memory of its result. All of them come to about 6 MB.
const ENTRY_BYTES: usize = 64;

/// Weighs a result that is stored beside the size of its heap memory.
#[derive(Debug, Clone)]
struct ByBytes;

impl<K, V> Weighter<K, (V, u32)> for ByBytes {
    fn weight(&self, _: &K, (_, bytes): &(V, u32)) -> u64 {
        ENTRY_BYTES as u64 + u64::from(*bytes)
    }
}

/// A bounded store, to share between calls and threads. It keeps hashes and never the content.
#[derive(Debug)]
pub struct Memo<V> {
    /// Two hashes with secret seeds, so that no one can make a text pass for another.
    seeds: [RandomState; 2],
    results: Cache<[u64; 2], (V, u32), ByBytes>,
}

impl<V: Clone> Default for Memo<V> {
    fn default() -> Self {
        Self {
            seeds: Default::default(),
            results: Cache::with_weighter(ENTRIES, (ENTRIES * ENTRY_BYTES) as u64, ByBytes),
        }
    }
}

impl<V: Clone> Memo<V> {
    /// What `content` is known by in this store.
    pub fn key(&self, content: impl Hash) -> [u64; 2] {
        self.seeds.each_ref().map(|seed| seed.hash_one(&content))
    }

    /// The result under `key`, if it is still there.
    pub fn get(&self, key: [u64; 2]) -> Option<V> {
        self.results.get(&key).map(|(result, _)| result)
    }

    /// Keeps `result`, in place of one that is little used if the store is full.
    pub fn put(&self, key: [u64; 2], result: V) {
        self.put_with_heap(key, result, 0);
    }

    /// The like of [`Self::put`] for a result that holds so many bytes of heap memory.
    pub fn put_with_heap(&self, key: [u64; 2], result: V, bytes: usize) {
        self.results.insert(key, (result, bytes as u32));
    }

    /// How many results it holds.
    pub fn count(&self) -> usize {
        self.results.len()
    }
}
