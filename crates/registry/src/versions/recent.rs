//! What the store said a moment ago. It is asked again on another thread, so that a store which is away holds
//! no call up, and what it last said goes on being served.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cuecard_core::{ByteCache, Code};
use cuecard_runtime::Result;

use crate::handle::Registry;

/// Half of the second within which a change must be seen.
const FRESH: Duration = Duration::from_millis(500);

/// Most of the other half, for the store to answer.
const PATIENCE: Duration = Duration::from_millis(400);

/// For so long after the store failed, it is not waited for. A question that has been open as long is asked again.
const AWAY: Duration = Duration::from_secs(10);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How this process stands with its store.
#[derive(Debug, Default)]
pub(super) struct Contact {
    /// Counts its own changes. What was read before the last is outdated.
    changes: AtomicU64,
    failed_at: Mutex<Option<Instant>>,
}

impl Contact {
    pub(super) fn outdate(&self) {
        self.changes.fetch_add(1, Relaxed);
    }

    pub(super) fn is_away(&self) -> bool {
        lock(&self.failed_at).is_some_and(|at| at.elapsed() < AWAY)
    }

    fn note(&self, has_failed: bool) {
        *lock(&self.failed_at) = has_failed.then(Instant::now);
    }
}

#[derive(Debug)]
pub(crate) struct Recent<T> {
    entries: ByteCache<String, Arc<Entry<T>>>,
    /// Gives the memory of an answer.
    weigh: fn(&T) -> usize,
}

/// What is known, and the signal that it is new.
type Entry<T> = (Mutex<Known<T>>, Condvar);

#[derive(Debug)]
struct Known<T> {
    answer: Result<T>,
    /// When the store was asked for that, and after how many changes.
    asked: (Instant, u64),
    /// Since when it is being asked again, and by which process.
    asking: Option<(Instant, u32)>,
}

impl<T: Clone + Send + 'static> Recent<T> {
    /// Holds up to `bytes`. An answer that is pushed out is only read again.
    pub fn new(bytes: u64, weigh: fn(&T) -> usize) -> Self {
        Self { entries: ByteCache::new(bytes), weigh }
    }

    /// What `read` gives for `key`, or gave a moment ago.
    pub fn get(
        &self,
        registry: &Registry,
        key: &str,
        read: fn(&Registry, &str) -> Result<T>,
    ) -> Result<T> {
        let contact = &registry.served.contact;
        let (now, changes) = (Instant::now(), contact.changes.load(Relaxed));
        let Some(entry) = self.entries.get(key) else {
            let known = |found: &T| Known {
                answer: Ok(found.clone()),
                asked: (now, changes),
                asking: None,
            };
            return read(registry, key).inspect(|found| {
                let entry = Arc::new((Mutex::new(known(found)), Condvar::new()));
                let bytes = key.len() + size_of::<Entry<T>>() + (self.weigh)(found);
                self.entries.insert(key.to_owned(), entry, bytes);
            });
        };
        let mut known = lock(&entry.0);
        while now.saturating_duration_since(known.asked.0) >= FRESH || known.asked.1 < changes {
            // A forked process has not got the thread that was asking.
            if known.asking.is_none_or(|(since, process)| {
                process != std::process::id() || since.elapsed() > AWAY
            }) {
                known.asking = Some((Instant::now(), std::process::id()));
                let (registry, key, entry) = (registry.clone(), key.to_owned(), entry.clone());
                std::thread::spawn(move || ask_again(&registry, &entry, || read(&registry, &key)));
            }
            match PATIENCE.checked_sub(now.elapsed()) {
                _ if contact.is_away() => break,
                Some(left) => {
                    known =
                        entry.1.wait_timeout(known, left).unwrap_or_else(PoisonError::into_inner).0;
                }
                None => contact.note(true),
            }
        }
        known.answer.clone()
    }
}

fn ask_again<T>(
    registry: &Registry,
    (known, answered): &Entry<T>,
    read: impl FnOnce() -> Result<T>,
) {
    let contact = &registry.served.contact;
    let (asked, answer) = ((Instant::now(), contact.changes.load(Relaxed)), read());
    let has_failed = answer.as_ref().is_err_and(|error| error.first().code == Code::StoreFailed);
    contact.note(has_failed);
    let mut known = lock(known);
    if asked.0 >= known.asked.0 {
        (known.asked, known.asking) = (asked, None);
        if !has_failed {
            known.answer = answer;
        }
    }
    answered.notify_all();
}
