//! A batch's output file, which is also the record of the rows that are finished.
//!
//! Entries are written in input order as soon as they are known. If there is an earlier output, they go to a `.partial`
//! file, which replaces it once it covers as many rows. A crash at any moment therefore loses no entry.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write as _};
use std::iter::Peekable;
use std::path::{Path, PathBuf};

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::disk::{io_error, parent_dir};

use super::format::{EarlierEntries, EarlierEntry, Format};

/// The entries that an earlier run left in the output file.
pub(super) struct EarlierOutput {
    entries: Peekable<EarlierEntries>,
    last_row: usize,
}

impl EarlierOutput {
    /// Opens the file at `path`, if it exists. Fails if it holds anything else, which must not be overwritten.
    pub(super) fn open(path: &Path, format: &Format) -> Result<Self, Diagnostic> {
        let open = || match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Ok(Box::new(std::iter::empty()) as EarlierEntries)
            }
            file => format.read(file?),
        };
        let read = || {
            let last_row = open()?.try_fold(0, |last, entry| {
                let row = entry?.row;
                if row > last {
                    Ok(row)
                } else {
                    Err(io::Error::other("its rows are not in order"))
                }
            })?;
            Ok(Self { entries: open()?.peekable(), last_row })
        };
        read().map_err(|error: io::Error| {
            Diagnostic::error(
                Code::InvalidBatch,
                format!("cannot continue {}: {error}", path.display()),
            )
            .hint("name another output file, or delete this one")
        })
    }

    /// Returns the earlier entry of `row`. Rows must be asked for in order.
    pub(super) fn take(&mut self, row: usize) -> Option<EarlierEntry> {
        self.entries.next_if(|entry| entry.as_ref().is_ok_and(|entry| entry.row == row))?.ok()
    }

    /// Returns whether any entry has not been taken.
    pub(super) fn has_more(&mut self) -> bool {
        self.entries.peek().is_some()
    }
}

/// Writes the entries of a batch in input order.
pub(super) struct OutputFile {
    path: PathBuf,
    file: File,
    /// The `.partial` file's path, and the row after which it replaces the output.
    replacement: Option<(PathBuf, usize)>,
    /// The lines that wait for an earlier row.
    waiting: BTreeMap<usize, Vec<u8>>,
    /// The number of rows that have been written.
    pub(super) written: usize,
}

/// Fails if another process is writing `file`. A file system without locks is not an error.
fn lock(file: &File) -> io::Result<()> {
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::Error::other("another batch is writing it")),
        _ => Ok(()),
    }
}

impl OutputFile {
    pub(super) fn create(
        path: &Path,
        format: &Format,
        earlier: &EarlierOutput,
    ) -> Result<Self, Diagnostic> {
        let create = || {
            let existing = File::open(path).ok();
            existing.as_ref().map_or(Ok(()), lock)?;
            fs::create_dir_all(parent_dir(path))?;
            let partial = path.with_added_extension("partial");
            let mut file =
                File::options().create(true).truncate(false).write(true).open(&partial)?;
            lock(&file)?;
            file.set_len(0)?;
            if let Some(existing) = existing {
                file.set_permissions(existing.metadata()?.permissions())?;
            }
            file.write_all(&format.header())?;
            let replacement = Some((partial, earlier.last_row));
            let mut output = Self {
                path: path.to_owned(),
                file,
                replacement,
                waiting: BTreeMap::new(),
                written: 0,
            };
            output.replace_if_covered(0)?;
            Ok(output)
        };
        create().map_err(|error| io_error("write", &path.to_string_lossy(), &error))
    }

    /// Adds the `line` of `row`, which is empty if the row has no entry.
    pub(super) fn add(&mut self, row: usize, line: Vec<u8>) -> Result<(), Diagnostic> {
        self.waiting.insert(row, line);
        let mut ready = Vec::new();
        while let Some(line) = self.waiting.remove(&(self.written + 1)) {
            ready.extend(line);
            self.written += 1;
        }
        self.file
            .write_all(&ready)
            .and_then(|()| self.replace_if_covered(self.written))
            .map_err(|error| self.error(&error))
    }

    /// Completes the file. The earlier output is replaced even if it had more rows.
    pub(super) fn finish(mut self) -> Result<(), Diagnostic> {
        self.file
            .sync_all()
            .and_then(|()| self.replace_if_covered(usize::MAX))
            .map_err(|error| self.error(&error))
    }

    fn replace_if_covered(&mut self, rows: usize) -> io::Result<()> {
        let Some((partial, _)) = self.replacement.take_if(|(_, last_row)| rows >= *last_row) else {
            return Ok(());
        };
        self.file.sync_all()?;
        fs::rename(partial, &self.path)
    }

    fn error(&self, error: &io::Error) -> Diagnostic {
        io_error("write", &self.path.to_string_lossy(), error)
    }
}
