//! Vectors on the disk, by the hash of their model and text, so that a second command pays for none
//! again. It is only a cache: what cannot be read or written is fetched anew.

use std::collections::BTreeSet;
use std::fs;
use std::io::{
    Write as _, {self},
};
use std::path::{Path, PathBuf};

use cuecard_core::Digest;

use crate::disk;
use crate::settings::Settings;

/// A folder for each first byte of a hash, so that keeping within the limit never lists all files.
const FOLDERS: u64 = 256;

pub(super) struct Shelf {
    root: PathBuf,
    model: String,
    folder_bytes: u64,
}

impl Shelf {
    pub fn new(settings: &Settings, model: String) -> Self {
        let root = settings.cache_folder().join("vectors");
        Self { root, model, folder_bytes: settings.limits.vector_bytes / FOLDERS }
    }

    fn path(&self, text: &str) -> PathBuf {
        let hash = Digest::of(text);
        self.root.join(&hash[..2]).join(format!("{hash}-{}", self.model))
    }

    /// A file is the digest of its numbers, and then those, so that a torn one is known.
    pub fn get(&self, text: &str) -> Option<Vec<f32>> {
        let bytes = fs::read(self.path(text)).ok()?;
        let (digest, numbers) = bytes.split_at_checked(Digest::LENGTH)?;
        let vector = numbers.as_chunks().0.iter().copied().map(f32::from_le_bytes);
        (Digest::of(numbers).as_bytes() == digest).then(|| vector.collect())
    }

    pub fn put(&self, text: &str, vector: &[f32]) {
        let numbers: Vec<u8> = vector.iter().flat_map(|number| number.to_le_bytes()).collect();
        let path = self.path(text);
        let write = || {
            disk::make_folder(disk::folder(&path))?;
            // Only its owner can read a file that is made so, and a vector tells much of its text.
            let mut file = tempfile::NamedTempFile::new_in(disk::folder(&path))?;
            file.write_all(&[Digest::of(&numbers).as_bytes(), &numbers].concat())?;
            file.persist(&path).map_err(io::Error::from)
        };
        if self.folder_bytes > 0 {
            drop(write());
        }
    }

    /// Removes the oldest vectors from the folders that `added` went into, down to their share of the limit.
    pub(super) fn tidy<'t>(&self, added: impl Iterator<Item = &'t str>) {
        let folders: BTreeSet<_> =
            added.map(|text| disk::folder(&self.path(text)).to_owned()).collect();
        folders.iter().for_each(|folder| drop(self.tidy_folder(folder)));
    }

    fn tidy_folder(&self, folder: &Path) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(describe).collect();
        files.sort();
        let mut kept = 0;
        files.iter().rev().try_for_each(|(_, bytes, path)| {
            kept += bytes;
            if kept > self.folder_bytes { fs::remove_file(path) } else { Ok(()) }
        })
    }
}
