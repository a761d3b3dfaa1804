//! Caches embeddings on disk by the hash of their model and text, so that a later process does not pay for them
//! again. I/O errors are ignored: a vector that cannot be read or written is simply fetched again.

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use cuecard_core::Digest;

use crate::config::Settings;
use crate::files::disk;

/// The number of directories (shards). There is one for each first byte of a hash, so that eviction never has to list every file.
const SHARDS: u64 = 256;

/// The embeddings of one model, each in its own file.
pub(super) struct VectorCache {
    root: PathBuf,
    /// A hash of the endpoint and the model's name.
    model_hash: String,
    /// The size limit of each shard.
    shard_bytes: u64,
}

impl VectorCache {
    pub(super) fn new(settings: &Settings, model_hash: String) -> Self {
        let root = settings.cache_dir().join("vectors");
        Self { root, model_hash, shard_bytes: settings.limits.vector_bytes / SHARDS }
    }

    fn path(&self, text: &str) -> PathBuf {
        let hash = Digest::of(text);
        self.root.join(&hash[..2]).join(format!("{hash}-{}", self.model_hash))
    }

    /// Reads the vector of `text`. Each file starts with a digest of its numbers, which detects a partial write.
    pub(super) fn get(&self, text: &str) -> Option<Vec<f32>> {
        let bytes = fs::read(self.path(text)).ok()?;
        let (digest, numbers) = bytes.split_at_checked(Digest::LENGTH)?;
        let vector = numbers.as_chunks().0.iter().copied().map(f32::from_le_bytes);
        (Digest::of(numbers).as_bytes() == digest).then(|| vector.collect())
    }

    pub(super) fn put(&self, text: &str, vector: &[f32]) {
        let numbers: Vec<u8> = vector.iter().flat_map(|number| number.to_le_bytes()).collect();
        let path = self.path(text);
        let write = || {
            disk::create_dir(disk::parent_dir(&path))?;
            // A temporary file is readable only by its owner. That matters, because a vector reveals much of its text.
            let mut file = tempfile::NamedTempFile::new_in(disk::parent_dir(&path))?;
            file.write_all(&[Digest::of(&numbers).as_bytes(), &numbers].concat())?;
            file.persist(&path).map_err(io::Error::from)
        };
        if self.shard_bytes > 0 {
            drop(write());
        }
    }

    /// Removes the oldest vectors from each shard that `added` went into, until it is within its share of the limit.
    pub(super) fn evict<'t>(&self, added: impl Iterator<Item = &'t str>) {
        let shards: BTreeSet<_> =
            added.map(|text| disk::parent_dir(&self.path(text)).to_owned()).collect();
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
