//! Caches values on disk, so that a later process does not pay for them again. I/O errors are ignored: a value that
//! cannot be read or written is simply computed again.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use cuecard_core::Digest;

use crate::files::disk;

/// The number of directories (shards). There is one for each first byte of a hash, so that eviction never has to list every file.
const SHARDS: u64 = 256;

/// A directory with one file per value. A key is a file name that starts with two hexadecimal digits.
pub(crate) struct DiskCache {
    root: PathBuf,
    /// The size limit of each shard.
    shard_bytes: u64,
}

impl DiskCache {
    pub(crate) fn new(root: PathBuf, max_bytes: u64) -> Self {
        Self { root, shard_bytes: max_bytes / SHARDS }
    }

    fn shard(&self, key: &str) -> PathBuf {
        self.root.join(&key[..2])
    }

    /// Reads the value of `key`. Each file starts with a digest of its value, which detects a partial write.
    pub(crate) fn get(&self, key: &str) -> Option<Vec<u8>> {
        let bytes = fs::read(self.shard(key).join(key)).ok()?;
        let (digest, value) = bytes.split_at_checked(Digest::LENGTH)?;
        (Digest::of(value).as_bytes() == digest).then(|| value.to_vec())
    }

    pub(crate) fn put(&self, key: &str, value: &[u8]) {
        let shard = self.shard(key);
        let write = || {
            disk::create_dir(&shard)?;
            // A temporary file is readable only by its owner. That matters, because a vector reveals much of its text.
            let mut file = tempfile::NamedTempFile::new_in(&shard)?;
            file.write_all(&[Digest::of(value).as_bytes(), value].concat())?;
            file.persist(shard.join(key)).map_err(io::Error::from)
        };
        if self.shard_bytes > 0 {
            drop(write());
        }
    }

    pub(crate) fn remove(&self, key: &str) {
        drop(fs::remove_file(self.shard(key).join(key)));
    }

    /// Removes the oldest values from each shard that the `added` keys went into, until it is within its share of the limit.
    pub(crate) fn evict(&self, added: impl IntoIterator<Item = String>) {
        let shards: BTreeSet<_> = added.into_iter().map(|key| self.shard(&key)).collect();
        for shard in &shards {
            drop(self.evict_from(shard));
        }
    }

    fn evict_from(&self, shard: &Path) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(shard)?.flatten().filter_map(describe).collect();
        files.sort();
        let mut total_bytes = 0;
        for (_, bytes, path) in files.iter().rev() {
            total_bytes += bytes;
            if total_bytes > self.shard_bytes {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}
