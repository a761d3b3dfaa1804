//! Caches database reads for 500 ms and refreshes them on a background thread. If the database is unavailable,
//! the last cached value is returned, so that calls are not blocked.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cuecard_core::{ByteCache, Code};
use cuecard_runtime::Result;

use super::Registry;

/// How long a value is fresh. A change must be visible within a second, and this is half of that.
const MAX_AGE: Duration = Duration::from_millis(500);

/// How long a caller waits for a refresh. This is most of the other half of that second.
const REFRESH_TIMEOUT: Duration = Duration::from_millis(400);

/// For this long after a failure, callers do not wait for the store. A refresh that takes longer is restarted.
const BACKOFF: Duration = Duration::from_secs(10);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Tracks this process's writes to the store, and whether the store is reachable.
#[derive(Debug, Default)]
pub(super) struct StoreStatus {
    /// Incremented on each write by this process. Values read in an earlier generation are stale.
    generation: AtomicU64,
    failed_at: Mutex<Option<Instant>>,
}

impl StoreStatus {
    pub(super) fn invalidate(&self) {
        self.generation.fetch_add(1, Relaxed);
    }

    pub(super) fn is_unavailable(&self) -> bool {
        lock(&self.failed_at).is_some_and(|at| at.elapsed() < BACKOFF)
    }

    fn set_failed(&self, has_failed: bool) {
        *lock(&self.failed_at) = has_failed.then(Instant::now);
    }
}

/// A cache of one kind of database read, by key.
#[derive(Debug)]
pub(crate) struct ReadCache<T> {
    entries: ByteCache<String, Arc<Entry<T>>>,
    /// Returns the approximate size of a value in bytes.
    size_of_value: fn(&T) -> usize,
}

#[derive(Debug)]
struct Entry<T> {
    state: Mutex<EntryState<T>>,
    refreshed: Condvar,
}

#[derive(Debug)]
struct EntryState<T> {
    value: Result<T>,
    /// When the latest read started, and the [`StoreStatus::generation`] at that time.
    read_at: Instant,
    generation: u64,
    refresh: Option<Refresh>,
}

impl<T> EntryState<T> {
    fn is_fresh(&self, now: Instant, generation: u64) -> bool {
        now.saturating_duration_since(self.read_at) < MAX_AGE && self.generation >= generation
    }
}

/// A refresh that is in progress.
#[derive(Debug, Clone, Copy)]
struct Refresh {
    started_at: Instant,
    process_id: u32,
}

impl Refresh {
    /// Returns whether the refresh has hung, or was started before a fork and so has no thread in this process.
    fn is_abandoned(self) -> bool {
        self.process_id != std::process::id() || self.started_at.elapsed() > BACKOFF
    }
}

impl<T: Clone + Send + 'static> ReadCache<T> {
    /// Creates a cache that holds up to `bytes`. An evicted value is read again when it is next needed.
    pub(super) fn new(bytes: u64, size_of_value: fn(&T) -> usize) -> Self {
        Self { entries: ByteCache::new(bytes), size_of_value }
    }

    /// Returns the cached value for `key` if it is fresh. Unlike [`Self::get`], this never waits.
    pub(crate) fn get_fresh(&self, registry: &Registry, key: &str) -> Option<T> {
        let generation = registry.caches.status.generation.load(Relaxed);
        let entry = self.entries.get(key)?;
        let state = lock(&entry.state);
        if state.is_fresh(Instant::now(), generation) { state.value.clone().ok() } else { None }
    }

    /// Returns the cached value for `key`, calling `read` if it is missing or stale.
    pub(crate) fn get(
        &self,
        registry: &Registry,
        key: &str,
        read: fn(&Registry, &str) -> Result<T>,
    ) -> Result<T> {
        let status = &registry.caches.status;
        let now = Instant::now();
        let generation = status.generation.load(Relaxed);
        let Some(entry) = self.entries.get(key) else {
            let value = read(registry, key)?;
            let state =
                EntryState { value: Ok(value.clone()), read_at: now, generation, refresh: None };
            let entry = Arc::new(Entry { state: Mutex::new(state), refreshed: Condvar::new() });
            let bytes = key.len() + size_of::<Entry<T>>() + (self.size_of_value)(&value);
            self.entries.insert(key.to_owned(), entry, bytes);
            return Ok(value);
        };
        let mut state = lock(&entry.state);
        while !state.is_fresh(now, generation) {
            if state.refresh.is_none_or(Refresh::is_abandoned) {
                state.refresh =
                    Some(Refresh { started_at: Instant::now(), process_id: std::process::id() });
                let registry = registry.clone();
                let key = key.to_owned();
                let entry = entry.clone();
                std::thread::spawn(move || refresh(&registry, &entry, || read(&registry, &key)));
            }
            if status.is_unavailable() {
                break;
            }
            match REFRESH_TIMEOUT.checked_sub(now.elapsed()) {
                Some(remaining) => {
                    state = entry
                        .refreshed
                        .wait_timeout(state, remaining)
                        .unwrap_or_else(PoisonError::into_inner)
                        .0;
                }
                None => status.set_failed(true),
            }
        }
        state.value.clone()
    }
}

/// Reads the value of `entry` again and wakes the waiting callers. If the store fails, the old value is kept.
fn refresh<T>(registry: &Registry, entry: &Entry<T>, read: impl FnOnce() -> Result<T>) {
    let status = &registry.caches.status;
    let read_at = Instant::now();
    let generation = status.generation.load(Relaxed);
    let value = read();
    let has_failed = value.as_ref().is_err_and(|error| error.first().code == Code::StoreFailed);
    status.set_failed(has_failed);
    let mut state = lock(&entry.state);
    if read_at >= state.read_at {
        state.read_at = read_at;
        state.generation = generation;
        state.refresh = None;
        if !has_failed {
            state.value = value;
        }
    }
    entry.refreshed.notify_all();
}
