//! Writes a batch's entries in input order, each as soon as it is known.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, Write as _};
use std::path::Path;

use cuecard_core::Diagnostic;
use cuecard_runtime::disk::{io_error, parent_dir};

pub(super) struct OutputFile {
    name: String,
    file: File,
    /// The lines that wait for an earlier row.
    waiting: BTreeMap<usize, Vec<u8>>,
    /// The number of rows that have been written.
    pub(super) written: usize,
}

/// Fails if another process has locked `file`. A file system without locks is not an error.
pub(super) fn lock(file: &File) -> io::Result<()> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::Error::other("another batch is using it")),
        _ => Ok(()),
    }
}

impl OutputFile {
    /// Creates the file, which must not exist, and writes its `header`.
    pub(super) fn create(
        path: &Path,
        header: &[u8],
        permissions: Option<Permissions>,
    ) -> Result<Self, Diagnostic> {
        let name = path.to_string_lossy().into_owned();
        let create = || {
            fs::create_dir_all(parent_dir(path))?;
            let mut file = File::create_new(path)?;
            lock(&file)?;
            permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))?;
            file.write_all(header).map(|()| file)
        };
        let file = create().map_err(|error| io_error("write", &name, &error))?;
        Ok(Self { name, file, waiting: BTreeMap::new(), written: 0 })
    }

    /// Adds the `line` of `row`, which is empty if the row has no entry.
    pub(super) fn add(&mut self, row: usize, line: Vec<u8>) -> Result<(), Diagnostic> {
        self.waiting.insert(row, line);
        let mut ready = Vec::new();
        while let Some(line) = self.waiting.remove(&(self.written + 1)) {
            ready.extend(line);
            self.written += 1;
        }
        self.file.write_all(&ready).map_err(|error| io_error("write", &self.name, &error))
    }

    /// Waits until the file is on disk.
    pub(super) fn finish(self) -> Result<(), Diagnostic> {
        self.file.sync_all().map_err(|error| io_error("write", &self.name, &error))
    }
}
