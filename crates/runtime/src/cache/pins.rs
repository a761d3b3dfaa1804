//! Keeps a bound prompt's parsed files in memory, where the shared cache cannot evict them.

use std::sync::{Arc, PoisonError, RwLock};

use cuecard_compiler::{Attachment, Origin};
use foldhash::HashMap;

use super::{Cache, CacheKey, CacheValue};

/// The content hashes and the parsed forms of a bound prompt's files.
#[derive(Debug, Default)]
pub struct PinnedFiles {
    /// Content hashes, keyed by the address of each file's bytes. The bound inputs keep those bytes alive, so an
    /// address is never reused.
    versions: HashMap<usize, Arc<str>>,
    parsed: RwLock<HashMap<CacheKey, CacheValue>>,
    /// Whether all the files have been parsed and indexed.
    pub(crate) is_prepared: bool,
}

/// Returns the memory address of the bytes of `file`, or `None` if it is a path.
fn address(file: &Attachment) -> Option<usize> {
    if let Origin::Bytes(bytes) = &file.origin { Some(bytes.as_ptr().addr()) } else { None }
}

impl PinnedFiles {
    /// Remembers the content hash of `file`, if its bytes are in memory.
    pub(crate) fn pin(&mut self, file: &Attachment, cache: &Cache) {
        if let (Origin::Bytes(bytes), Some(address)) = (&file.origin, address(file)) {
            self.versions.insert(address, cache.version(bytes));
        }
    }

    /// Returns the content hash of `file`, if it is one of the pinned files.
    pub(crate) fn version(&self, file: &Attachment) -> Option<&Arc<str>> {
        self.versions.get(&address(file)?)
    }

    /// Returns whether `file` is pinned and needs no more parsing.
    pub(crate) fn is_parsed(&self, file: &Attachment) -> bool {
        self.is_prepared && self.version(file).is_some()
    }

    pub(crate) fn get(&self, key: &CacheKey) -> Option<CacheValue> {
        self.parsed.read().unwrap_or_else(PoisonError::into_inner).get(key).cloned()
    }

    pub(crate) fn put(&self, key: CacheKey, value: CacheValue) {
        self.parsed.write().unwrap_or_else(PoisonError::into_inner).insert(key, value);
    }
}
