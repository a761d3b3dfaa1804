//! Gives one call a consistent view of the files that it reads.
//!
//! A call may ask for a file several times: for two sections, for a step of its chain, for a repair or for
//! a fallback model. Each of those must see the same content, even if the file changes or is a pipe.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cuecard_compiler::{Attachment, Origin};
use cuecard_core::{Diagnostic, Limits, Reservation};
use foldhash::HashMap;

use super::{directory, disk};

/// The files and directories that one call has read, and the memory that the call has reserved.
#[derive(Debug, Default)]
pub(crate) struct Snapshot {
    contents: Mutex<HashMap<PathBuf, Arc<Vec<u8>>>>,
    listings: Mutex<Vec<(Attachment, Vec<Attachment>)>>,
    pub(crate) memory: Reservation,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Snapshot {
    /// Runs `work` on the bytes of `file`, as they were when this call first read them.
    pub(crate) fn with_bytes<T>(
        &self,
        file: &Attachment,
        limits: &Limits,
        work: impl FnOnce(&[u8]) -> Result<T, Diagnostic>,
    ) -> Result<T, Diagnostic> {
        let path = match &file.origin {
            Origin::Bytes(bytes) => return work(bytes),
            Origin::Path(path) => path,
        };
        let cached = lock(&self.contents).get(path).cloned();
        let bytes = match cached {
            Some(bytes) => bytes,
            None => {
                let bytes = disk::read(path, limits)?;
                self.memory.acquire(bytes.len(), &file.name)?;
                lock(&self.contents).entry(path.clone()).or_insert(bytes.into()).clone()
            }
        };
        work(&bytes)
    }

    /// Lists the files that a directory or a pattern matched when this call first asked. Returns `None` for a
    /// single file.
    pub(crate) fn list(
        &self,
        attachment: &Attachment,
        limits: &Limits,
    ) -> Result<Option<Vec<Attachment>>, Diagnostic> {
        let Origin::Path(path) = &attachment.origin else { return Ok(None) };
        if lock(&self.contents).contains_key(path) {
            return Ok(None);
        }
        let mut listings = lock(&self.listings);
        if let Some((_, files)) = listings.iter().find(|(listed, _)| listed == attachment) {
            return Ok(Some(files.clone()));
        }
        let files = directory::list(attachment, limits)?;
        if let Some(files) = &files {
            listings.push((attachment.clone(), files.clone()));
        }
        Ok(files)
    }
}
