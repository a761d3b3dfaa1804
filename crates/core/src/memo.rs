//! A memoization cache keyed by a hash of the input.

use std::hash::{BuildHasher as _, Hash};

use foldhash::quality::RandomState;
use quick_cache::Weighter;
use quick_cache::sync::{Cache, DefaultLifecycle};

/// The capacity: enough for the turns and chunks of several million-token context windows.
const MAX_ENTRIES: usize = 100_000;

/// The size of an entry, excluding its result's heap memory. A full cache takes about 6 MB.
const ENTRY_BYTES: usize = 64;

/// Weighs an entry by its fixed size plus the heap size stored with it.
#[derive(Debug, Clone)]
struct ByBytes;

impl<K, V> Weighter<K, (V, u32)> for ByBytes {
    fn weight(&self, _: &K, (_, bytes): &(V, u32)) -> u64 {
        ENTRY_BYTES as u64 + u64::from(*bytes)
    }
}

/// A bounded cache that can be shared between calls and threads. It stores hashes of its inputs, never
/// the inputs themselves.
#[derive(Debug)]
pub struct Memo<V> {
    /// Two randomly seeded hashers, so that an attacker cannot construct a collision.
    seeds: [RandomState; 2],
    results: Cache<[u64; 2], (V, u32), ByBytes, foldhash::fast::RandomState>,
}

impl<V: Clone> Default for Memo<V> {
    fn default() -> Self {
        Self::with_capacity(MAX_ENTRIES * ENTRY_BYTES)
    }
}

impl<V: Clone> Memo<V> {
    /// Creates a cache that holds at most about `bytes`.
    pub fn with_capacity(bytes: usize) -> Self {
        Self {
            seeds: Default::default(),
            results: Cache::with(
                MAX_ENTRIES,
                bytes as u64,
                ByBytes,
                foldhash::fast::RandomState::default(),
                DefaultLifecycle::default(),
            ),
        }
    }

    /// Returns the key for `content` in this cache.
    pub fn key(&self, content: impl Hash) -> [u64; 2] {
        self.seeds.each_ref().map(|seed| seed.hash_one(&content))
    }

    /// Returns the result stored under `key`, unless it is missing or was evicted.
    pub fn get(&self, key: [u64; 2]) -> Option<V> {
        self.results.get(&key).map(|(result, _)| result)
    }

    /// Stores `result`. If the cache is full, a rarely used entry is evicted.
    pub fn put(&self, key: [u64; 2], result: V) {
        self.put_with_heap(key, result, 0);
    }

    /// Stores a result that owns `bytes` of heap memory. See [`Self::put`].
    pub fn put_with_heap(&self, key: [u64; 2], result: V, bytes: usize) {
        self.results.insert(key, (result, bytes as u32));
    }

    /// Returns the number of stored results.
    pub fn count(&self) -> usize {
        self.results.len()
    }
}
