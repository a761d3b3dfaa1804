//! A cache that is bounded by the memory usage of its entries.

use std::hash::Hash;

use foldhash::fast::RandomState;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{Equivalent, OptionsBuilder, Weighter};

/// Keeps the most used values within a byte limit. A value that is too large is not cached.
#[derive(Debug)]
pub struct ByteCache<K, V>(Cache<K, (V, usize), ByBytes, RandomState>);

/// Weighs an entry by its inline size plus the heap size stored with it.
#[derive(Clone)]
struct ByBytes;

impl<K, V> Weighter<K, (V, usize)> for ByBytes {
    fn weight(&self, _: &K, (_, bytes): &(V, usize)) -> u64 {
        // The hash table's overhead roughly doubles the inline size of each entry.
        (2 * size_of::<(K, V, usize)>() + bytes) as u64
    }
}

impl<K: Eq + Hash, V: Clone> ByteCache<K, V> {
    /// Creates an empty cache with a capacity of `bytes`.
    pub fn new(bytes: u64) -> Self {
        // There is one shard, so that a single large value can have most of the space.
        let options = OptionsBuilder::new()
            .shards(1)
            .estimated_items_capacity(10_000)
            .weight_capacity(bytes)
            .build();
        let options = options.expect("both capacities are set");
        Self(Cache::with_options(
            options,
            ByBytes,
            RandomState::default(),
            DefaultLifecycle::default(),
        ))
    }

    /// Returns the value for `key`, unless it is missing or was evicted.
    pub fn get<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> Option<V> {
        self.0.get(key).map(|(value, _)| value)
    }

    /// Stores `value`. `bytes` is the heap memory owned by the key and the value.
    pub fn insert(&self, key: K, value: V, bytes: usize) {
        self.0.insert(key, (value, bytes));
    }

    /// Returns the value for `key`. On a miss, one caller runs `make`, which returns the value and its heap
    /// size, while other callers for the same key wait.
    pub fn get_or_insert_with<E>(
        &self,
        key: &K,
        make: impl FnOnce() -> Result<(V, usize), E>,
    ) -> Result<V, E>
    where
        K: Clone,
    {
        self.0.get_or_insert_with(key, make).map(|(value, _)| value)
    }

    /// Removes the value under `key`, if there is one.
    pub fn remove(&self, key: &K) {
        self.0.remove(key);
    }

    /// Returns the approximate memory usage of the entries, in bytes.
    pub fn bytes(&self) -> u64 {
        self.0.weight()
    }

    /// Returns the number of entries.
    pub fn count(&self) -> usize {
        self.0.len()
    }
}
