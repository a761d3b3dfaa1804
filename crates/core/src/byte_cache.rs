//! A cache that is bounded by the memory of its entries.

use std::hash::Hash;

use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, Equivalent, OptionsBuilder, Weighter};

/// Keeps the values that are used most, within a number of bytes. A value that is too large is not kept.
#[derive(Debug)]
pub struct ByteCache<K, V>(Cache<K, (V, usize), ByBytes>);

#[derive(Clone)]
struct ByBytes;

impl<K, V> Weighter<K, (V, usize)> for ByBytes {
    fn weight(&self, _: &K, (_, bytes): &(V, usize)) -> u64 {
        // The table takes about as much again as its entries.
        (2 * size_of::<(K, V, usize)>() + bytes) as u64
    }
}

impl<K: Eq + Hash, V: Clone> ByteCache<K, V> {
    /// An empty cache that holds up to `bytes`.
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
            DefaultHashBuilder::default(),
            DefaultLifecycle::default(),
        ))
    }

    /// The value for `key`, if it is still there.
    pub fn get<Q: Hash + Equivalent<K> + ?Sized>(&self, key: &Q) -> Option<V> {
        self.0.get(key).map(|(value, _)| value)
    }

    /// Keeps `value`. `bytes` is the memory that it and its key own on the heap.
    pub fn insert(&self, key: K, value: V, bytes: usize) {
        self.0.insert(key, (value, bytes));
    }

    /// The value for `key`. If there is none, one caller makes it and gives its bytes, while the others wait.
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

    /// About how much memory the entries take.
    pub fn bytes(&self) -> u64 {
        self.0.weight()
    }

    /// How many entries there are.
    pub fn count(&self) -> usize {
        self.0.len()
    }
}
