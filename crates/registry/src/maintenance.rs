//! Operations on the store as a whole: export, import, closing it, and sharing the masking key.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use cuecard_runtime::disk::WriteMode;
use cuecard_runtime::{Result, disk};

use crate::state::Registry;
use crate::store::now;

/// The name of the masking key among the store's shared secrets.
const MASK_KEY_NAME: &str = "mask-key";

impl Registry {
    /// Adopts the masking key shared through the store, so that all replicas give a value the same placeholder.
    /// The first process to call this stores its local key. Call it before compiling anything.
    pub fn share_mask_key(&self) -> Result<()> {
        self.runtime().adopt_mask_key(|local_key| {
            self.store.open_or_create()?.shared_secret(MASK_KEY_NAME, local_key)
        })
    }

    /// Writes pending call records and closes the store until its next use. Call it before forking: a child
    /// process does not inherit SQLite's file locks, but SQLite would behave as if it still held them.
    pub fn release_store(&self) -> Result<()> {
        let flushed = self.flush();
        self.store.release();
        flushed
    }

    /// Writes a consistent snapshot of the whole store to `out` as JSON Lines, and returns the number of rows.
    pub fn export(&self, out: &mut dyn Write) -> Result<u64> {
        self.flush()?;
        Ok(self.store.open()?.export(now().as_millisecond(), out)?)
    }

    /// Exports to a new file, which appears only once it is complete. An existing file is never overwritten.
    pub fn export_file(&self, path: impl AsRef<Path>) -> Result<u64> {
        self.runtime().settings().check_path_access(path.as_ref())?;
        disk::ensure_absent(path.as_ref())?;
        let mut exported = Ok(0);
        let write_result = disk::write_atomic(path.as_ref(), WriteMode::Private, |out| {
            exported = self.export(out);
            exported.as_ref().map(drop).map_err(|_| std::io::ErrorKind::Interrupted.into())
        });
        let rows = exported?;
        write_result?;
        Ok(rows)
    }

    /// Loads an `export` atomically into the store, which must be empty, and returns the number of rows.
    pub fn import(&self, export: &mut dyn BufRead) -> Result<u64> {
        Ok(self.store.open_or_create()?.import(export)?)
    }

    /// Imports from a file, as [`Self::import`] does from a reader.
    pub fn import_file(&self, path: impl AsRef<Path>) -> Result<u64> {
        self.runtime().settings().check_path_access(path.as_ref())?;
        let read_error = |error| disk::io_error("read", &path.as_ref().to_string_lossy(), &error);
        self.import(&mut BufReader::new(File::open(&path).map_err(read_error)?))
    }
}
