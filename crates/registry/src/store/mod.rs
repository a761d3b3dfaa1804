//! Access to the database: opening it on demand, running transactions and encoding records.

mod page;

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::disk::WriteMode;
use cuecard_runtime::{Result, disk};
use cuecard_store::{Location, Lock, Store, Transaction};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::page::{Page, Paging};

/// Opens the store on first use. A missing SQLite file is created only by operations that add data.
#[derive(Debug)]
pub struct LazyStore {
    location: Location,
    opened: Mutex<Option<OpenStore>>,
}

/// An open store and the process that owns its threads and connections.
#[derive(Debug)]
struct OpenStore {
    process_id: u32,
    /// This is `None` only while the value is being dropped.
    store: Option<Store>,
}

impl Drop for OpenStore {
    fn drop(&mut self) {
        // A forked process must not close its parent's connections.
        if self.process_id != std::process::id() {
            std::mem::forget(self.store.take());
        }
    }
}

impl LazyStore {
    pub(crate) fn new(location: Location) -> Self {
        Self { location, opened: Mutex::default() }
    }

    /// Returns the store, or `None` if its file does not exist and `create` is false.
    fn get(&self, create: bool) -> Result<Option<Store>, Diagnostic> {
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        let process_id = std::process::id();
        if let Some(opened) = &*opened
            && opened.process_id == process_id
        {
            return Ok(opened.store.clone());
        }
        if let Location::File(path) = &self.location
            && !path.exists()
        {
            if !create {
                return Ok(None);
            }
            create_private_file(path)?;
        }
        let store = Store::open(&self.location)?;
        *opened = Some(OpenStore { process_id, store: Some(store.clone()) });
        Ok(Some(store))
    }

    /// Returns the store, and fails if it does not exist.
    pub(crate) fn open(&self) -> Result<Store, Diagnostic> {
        self.get(false)?.ok_or_else(|| self.missing_error())
    }

    /// Returns the store, and creates it first if it does not exist.
    pub fn open_or_create(&self) -> Result<Store, Diagnostic> {
        self.get(true)?.ok_or_else(|| self.missing_error())
    }

    fn missing_error(&self) -> Diagnostic {
        Diagnostic::error(Code::NoStore, format!("{} does not exist", self.location)).hint(
            "publish a prompt first, run this in the project's directory, or set CUECARD_STORE",
        )
    }

    /// Closes the store once its current users are done. It is reopened on next use.
    pub(crate) fn release(&self) {
        self.opened.lock().unwrap_or_else(PoisonError::into_inner).take();
    }

    /// Starts a read transaction, and fails if the store does not exist.
    pub fn read(&self) -> Result<Transaction, Diagnostic> {
        self.open()?.read()
    }

    /// Runs `work` in a read transaction, or returns the default value if the store does not exist.
    pub fn read_or_default<T: Default>(
        &self,
        work: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        match self.get(false)? {
            Some(store) => work(&mut store.read()?),
            None => Ok(T::default()),
        }
    }

    /// Runs `work` in a write transaction that holds `lock`, and commits if it succeeds.
    pub(crate) fn write<T>(
        &self,
        lock: Lock<'_>,
        work: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        let mut tx = self.open()?.write(lock)?;
        let result = work(&mut tx)?;
        tx.commit()?;
        Ok(result)
    }

    /// Runs `work` in a write transaction that holds `lock`, creating the store first if it does not exist.
    pub fn write_or_create<T>(
        &self,
        lock: Lock<'_>,
        work: impl FnOnce(&mut Transaction) -> Result<T>,
    ) -> Result<T> {
        self.open_or_create()?;
        self.write(lock, work)
    }
}

/// Creates an empty file that only its owner can read, since SQLite would make it readable by everyone.
/// It is not an error if another process creates the file first.
fn create_private_file(path: &Path) -> Result<(), Diagnostic> {
    let target = path
        .read_link()
        .map_or_else(|_| path.to_owned(), |target| disk::parent_dir(path).join(target));
    disk::write_atomic(&target, WriteMode::Private, |_| Ok(()))
        .or_else(|failure| if path.exists() { Ok(()) } else { Err(failure) })
}

/// Serializes a record as JSON.
pub fn encode(value: &impl Serialize) -> Result<String, Diagnostic> {
    serde_json::to_string(value).map_err(|error| {
        Diagnostic::error(Code::StoreFailed, format!("cannot write a record: {error}"))
    })
}

/// Deserializes a record from the JSON in a row's `detail` column.
pub fn decode<T: DeserializeOwned>(detail: &str) -> Result<T, Diagnostic> {
    serde_json::from_str(detail).map_err(damaged)
}

/// Deserializes like [`decode`], and names the `record` in the error.
pub fn decode_named<T: DeserializeOwned>(
    record: impl std::fmt::Display,
    detail: &str,
) -> Result<T, Diagnostic> {
    serde_json::from_str(detail).map_err(|error| damaged(format!("{record}: {error}")))
}

pub(crate) fn damaged(cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(Code::StoreFailed, format!("a record in the store is damaged: {cause}"))
}

/// Converts a stored time, in milliseconds since the Unix epoch, to a timestamp.
pub(crate) fn time(milliseconds: i64) -> Timestamp {
    Timestamp::from_millisecond(milliseconds).unwrap_or_default()
}

/// Returns the current time, truncated to the millisecond precision of the store.
pub fn now() -> Timestamp {
    time(Timestamp::now().as_millisecond())
}

/// Returns a globally unique ID. IDs sort by creation time, which keeps indexes compact.
pub fn new_id() -> String {
    uuid::Uuid::now_v7().to_string()
}

/// Writes `bytes` in lowercase hexadecimal.
pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// Returns 192 random bits as text.
pub(crate) fn random_token() -> Result<String, Diagnostic> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| {
        Diagnostic::error(Code::Io, format!("cannot generate random bytes for a key: {error}"))
    })?;
    Ok(hex(&bytes))
}

/// Returns a text that sorts after the IDs from before `milliseconds` since the Unix epoch, and before all later ones.
pub(crate) fn first_id_at(milliseconds: i64) -> String {
    uuid::Builder::from_unix_timestamp_millis(milliseconds as u64, &[0; 10]).into_uuid().to_string()
}
