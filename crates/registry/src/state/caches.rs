//! The in-memory caches that let most calls be served without a database query.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use cuecard_compiler::Prompt;
use cuecard_core::ByteCache;
use cuecard_guard::MaskKey;

use super::read_cache::{ReadCache, StoreStatus};
use crate::model::{Assignment, Key, StoredExperiment, VersionStatus};

/// The capacity of each cache of prompts or keys.
const LARGE_CACHE_BYTES: u64 = 64 << 20;

/// The capacity of each other cache.
const SMALL_CACHE_BYTES: u64 = 16 << 20;

/// The approximate size in memory of one experiment arm, reference or key.
pub(crate) const RECORD_BYTES: usize = 256;

/// A published prompt and its approximate size in memory.
#[derive(Debug, Clone)]
pub(crate) struct CachedPrompt {
    pub(crate) prompt: Arc<Prompt>,
    pub(crate) bytes: usize,
}

/// The caches of one process. An evicted value is read from the store again.
#[derive(Debug)]
pub(crate) struct Caches {
    pub(super) status: StoreStatus,
    /// The version that each reference resolves to.
    pub(crate) references: ReadCache<(CachedPrompt, VersionStatus)>,
    /// The experiment that receives each prompt's traffic, by prompt name.
    pub(crate) experiments: ReadCache<Option<Arc<StoredExperiment>>>,
    /// A single entry that lists the reference of every label.
    pub(crate) servable: ReadCache<Arc<[String]>>,
    /// A single entry that maps the hash of each valid API key to the key.
    pub(crate) keys: ReadCache<Arc<BTreeMap<String, Arc<Key>>>>,
    /// Loaded prompts by name, version and checksum. Versions are immutable, so these never go stale.
    pub(crate) versions: ByteCache<[String; 3], CachedPrompt>,
    /// Assignments by experiment and unit. They are permanent, so these never go stale.
    pub(crate) arms: ByteCache<[String; 2], Assignment>,
    /// The key under which user IDs are hashed. It never changes.
    pub(crate) unit_key: OnceLock<MaskKey>,
}

impl Default for Caches {
    fn default() -> Self {
        Self {
            status: StoreStatus::default(),
            references: ReadCache::new(LARGE_CACHE_BYTES, |(cached, _)| cached.bytes),
            experiments: ReadCache::new(SMALL_CACHE_BYTES, |experiment| {
                experiment
                    .as_ref()
                    .map_or(0, |experiment| RECORD_BYTES * experiment.plan.arms.len())
            }),
            servable: ReadCache::new(SMALL_CACHE_BYTES, |references| {
                references.iter().map(String::len).sum()
            }),
            keys: ReadCache::new(LARGE_CACHE_BYTES, |keys| RECORD_BYTES * keys.len()),
            versions: ByteCache::new(LARGE_CACHE_BYTES),
            arms: ByteCache::new(SMALL_CACHE_BYTES),
            unit_key: OnceLock::new(),
        }
    }
}

impl Caches {
    /// Marks every value that a write to the store can change as stale.
    pub(crate) fn invalidate(&self) {
        self.status.invalidate();
    }

    pub(crate) fn is_store_unavailable(&self) -> bool {
        self.status.is_unavailable()
    }
}
