//! The engine's store: where it is, opening it on demand, and moving all of it.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::disk::{Making, OWN_FOLDER};
use cuecard_runtime::{Result, disk};
use cuecard_store::{Location, Lock, Store, Transaction};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::handle::Registry;
pub use crate::page::{Page, Paging};

/// The name of the key among the store's shared secrets.
const SECRET_NAME: &str = "mask-key";

/// Opens the store when it is first needed. Only what adds to it makes a file that is not there.
#[derive(Debug)]
pub struct Keeper {
    pub(crate) location: Location,
    open: Mutex<Option<Opened>>,
}

/// A store, and the process whose threads and connections it has.
#[derive(Debug)]
struct Opened(u32, Option<Store>);

impl Drop for Opened {
    fn drop(&mut self) {
        // A forked process would close its parent's connections.
        if self.0 != std::process::id() {
            std::mem::forget(self.1.take());
        }
    }
}

impl Keeper {
    pub fn new(location: Location) -> Self {
        Self { location, open: Mutex::default() }
    }

    fn get(&self, makes: bool) -> Result<Option<Store>, Diagnostic> {
        let (mut open, process) =
            (self.open.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
        if let Some(Opened(_, store)) = open.as_ref().filter(|opened| opened.0 == process) {
            return Ok(store.clone());
        }
        match &self.location {
            Location::File(path) if !path.exists() && !makes => return Ok(None),
            Location::File(path) if !path.exists() => make_file(path)?,
            _ => {}
        }
        Ok(open.insert(Opened(process, Some(Store::open(&self.location)?))).1.clone())
    }

    pub fn require(&self, makes: bool) -> Result<Store, Diagnostic> {
        self.get(makes)?.ok_or_else(|| {
            Diagnostic::error(Code::NoStore, format!("{} does not exist", self.location)).hint(
                "publish a prompt first, run this in its project's folder, or set CUECARD_STORE",
            )
        })
    }

    /// Closes the store once no one is using it. It is opened again when it is needed.
    pub(crate) fn release(&self) {
        self.open.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    /// A view of a store that must exist.
    pub fn read(&self) -> Result<Transaction, Diagnostic> {
        self.require(false)?.read()
    }

    /// What `work` finds, or nothing if there is no store.
    pub fn list<T: Default>(&self, work: impl FnOnce(&mut Transaction) -> Result<T>) -> Result<T> {
        self.get(false)?.map_or_else(|| Ok(T::default()), |store| work(&mut store.read()?))
    }

    /// Commits all that `work` writes under `lock`, or none of it.
    pub(crate) fn change<T>(
        &self,
        lock: Lock<'_>,
        work: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        let mut change = self.require(false)?.write(lock)?;
        let done = work(&mut change)?;
        change.commit()?;
        Ok(done)
    }

    /// The like of [`Self::change`], which makes the store if need be.
    pub fn add<T>(
        &self,
        lock: Lock<'_>,
        work: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        self.require(true)?;
        self.change(lock, work)
    }
}

/// SQLite would let everyone on the machine read a file that it makes. Another process may be making it too.
fn make_file(path: &Path) -> Result<(), Diagnostic> {
    let target =
        path.read_link().map_or_else(|_| path.to_owned(), |target| disk::folder(path).join(target));
    disk::write_whole(&target, Making::Private, |_| Ok(()))
        .or_else(|failure| if path.exists() { Ok(()) } else { Err(failure) })
}

pub fn encode(value: &impl Serialize) -> Result<String, Diagnostic> {
    serde_json::to_string(value).map_err(|error| {
        Diagnostic::error(Code::StoreFailed, format!("cannot write a record: {error}"))
    })
}

pub fn decode<T: DeserializeOwned>(detail: &str) -> Result<T, Diagnostic> {
    serde_json::from_str(detail).map_err(damaged)
}

/// The like of [`decode`], whose error names the `record`.
pub fn decode_named<T: DeserializeOwned>(
    record: impl std::fmt::Display,
    detail: &str,
) -> Result<T, Diagnostic> {
    serde_json::from_str(detail).map_err(|error| damaged(format!("{record}: {error}")))
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(Code::StoreFailed, format!("a record in the store is damaged: {cause}"))
}

/// The time of a row, which is in milliseconds.
pub(crate) fn time(at: i64) -> Timestamp {
    Timestamp::from_millisecond(at).unwrap_or_default()
}

pub fn now() -> Timestamp {
    time(Timestamp::now().as_millisecond())
}

/// An id that no process has made before. Later ones sort later, which keeps an index compact.
pub fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

impl Registry {
    /// Makes this engine use the same masking key as all others that call this on its store, so that replicas
    /// give a value the same placeholder. The first one leaves its user's key there. Call it before compiling.
    pub fn share_mask_key(&self) -> Result<()> {
        self.runtime()
            .adopt_mask_key(|own| self.store.require(true)?.shared_secret(SECRET_NAME, own))
    }

    /// Writes the records that wait, and lets go of the store until it is next needed. Call it before a fork:
    /// SQLite's locks do not pass to a child, though its belief that it has them does.
    pub fn release_store(&self) -> Result<()> {
        let flushed = self.flush();
        self.store.release();
        flushed
    }

    /// Writes the whole store to `out` as JSON Lines, as it is at one moment, and gives the number of rows.
    pub fn export(&self, out: &mut dyn Write) -> Result<u64> {
        self.flush()?;
        Ok(self.store.require(false)?.export(now().as_millisecond(), out)?)
    }

    /// The like of [`Self::export`], into a file that appears only once it is whole. None is overwritten.
    pub fn export_file(&self, path: impl AsRef<Path>) -> Result<u64> {
        self.runtime().settings().reading(path.as_ref())?;
        disk::check_free(path.as_ref())?;
        let mut exported = Ok(0);
        let written = disk::write_whole(path.as_ref(), Making::Private, |out| {
            exported = self.export(out);
            exported.as_ref().map(drop).map_err(|_| std::io::ErrorKind::Interrupted.into())
        });
        exported.and_then(|rows| Ok(written.map(|()| rows)?))
    }

    /// Fills the store, which must be empty, with all of an `export` or with none. Gives the number of rows.
    pub fn import(&self, export: &mut dyn BufRead) -> Result<u64> {
        Ok(self.store.require(true)?.import(export)?)
    }

    /// The like of [`Self::import`], from a file.
    pub fn import_file(&self, path: impl AsRef<Path>) -> Result<u64> {
        self.runtime().settings().reading(path.as_ref())?;
        let failure = |error| disk::failure("read", &path.as_ref().to_string_lossy(), &error);
        self.import(&mut BufReader::new(fs::File::open(&path).map_err(failure)?))
    }
}
