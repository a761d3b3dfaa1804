//! Writes the records of calls: at once, or in batches from a thread that lasts while any wait.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Result, fork};
use cuecard_store::{CallRow, Lock};

use crate::handle::Registry;
use crate::store;

/// A batch gathers for so long, which is all that a process that is killed can lose.
pub(super) const GATHERING: Duration = Duration::from_millis(25);

const RETRY: Duration = Duration::from_secs(1);

/// How often health checks have a write tried.
const PROBE_INTERVAL: Duration = Duration::from_secs(2);

/// Some 50,000 records. While the store is away, more than this are dropped, so that serving can go on.
const MOST_BYTES: usize = 64 << 20;

/// So many are written in one transaction, so that a backlog holds no other writer up for long.
const BATCH: usize = 1000;

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) row: CallRow,
    /// Its text, and when that expires.
    pub(super) text: Option<(String, i64)>,
}

impl Entry {
    fn bytes(&self) -> usize {
        self.row.detail.len() + self.text.as_ref().map_or(0, |(text, _)| text.len())
    }
}

#[derive(Debug, Default)]
pub(crate) struct Recorder {
    queue: Mutex<Queue>,
    /// Held while a batch is under way, so that a flush waits for that too.
    writing: Mutex<()>,
    /// Whether the last batch of records could not be written.
    has_failed_batch: AtomicBool,
    /// Whether the last trial write failed, and when that was started. The lock is held while it is under way.
    has_failed_probe: AtomicBool,
    probed_at: Mutex<Option<Instant>>,
}

#[derive(Debug, Default)]
struct Queue {
    entries: Vec<Entry>,
    bytes: usize,
    dropped: u64,
    /// The process whose thread is writing.
    writer: Option<u32>,
}

/// How the writing of call records stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Backlog {
    /// Those that are still to be written.
    pub waiting: usize,
    /// Those that there was no room for.
    pub dropped: u64,
}

impl Registry {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.recorder.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn keep(&self, entry: Entry) -> Result<()> {
        if !self.runtime().settings().calls.batched {
            return self.write_calls(&[entry]);
        }
        let (mut queue, process) = (self.queue(), Some(std::process::id()));
        if queue.bytes > MOST_BYTES {
            queue.dropped += 1;
            Err(Diagnostic::error(
                Code::StoreFailed,
                "the store is not taking records, and too many are waiting",
            ))?;
        }
        queue.bytes += entry.bytes();
        queue.entries.push(entry);
        if std::mem::replace(&mut queue.writer, process) != process {
            let registry = self.clone();
            std::thread::spawn(move || registry.write_batches());
        }
        Ok(())
    }

    fn write_batches(&self) {
        loop {
            std::thread::sleep(GATHERING);
            if fork::apart(|| self.flush()).is_err() {
                std::thread::sleep(RETRY);
            }
            let is_done = fork::apart(|| {
                let mut queue = self.queue();
                queue.writer = queue.writer.filter(|_| !queue.entries.is_empty());
                queue.entries.is_empty()
            });
            if is_done {
                return;
            }
        }
    }

    /// Writes the records of all calls so far. Those that cannot be written go on waiting.
    pub fn flush(&self) -> Result<()> {
        let _alone = self.recorder.writing.lock().unwrap_or_else(PoisonError::into_inner);
        let mut entries = std::mem::take(&mut self.queue().entries);
        while !entries.is_empty() {
            let batch = &entries[entries.len().saturating_sub(BATCH)..];
            let written = self.write_calls(batch);
            self.recorder.has_failed_batch.store(written.is_err(), Relaxed);
            if let Err(failure) = written {
                self.queue().entries.append(&mut entries);
                return Err(failure);
            }
            self.queue().bytes -= batch.iter().map(Entry::bytes).sum::<usize>();
            entries.truncate(entries.len().saturating_sub(BATCH));
        }
        Ok(())
    }

    pub(super) fn has_failed_write(&self) -> bool {
        self.recorder.has_failed_batch.load(Relaxed)
    }

    /// Whether the latest writes to the store succeeded. They fail on a full disk or a read-only database, where
    /// reads still work. This never waits: it starts a trial write now and then, whose result shows next time.
    pub fn is_store_writable(&self) -> bool {
        let is_due = |at: &Option<Instant>| at.is_none_or(|at| at.elapsed() > PROBE_INTERVAL);
        if self.recorder.probed_at.try_lock().is_ok_and(|at| is_due(&at)) {
            let registry = self.clone();
            std::thread::spawn(move || {
                if let Some(mut at) =
                    registry.recorder.probed_at.try_lock().ok().filter(|at| is_due(at))
                {
                    *at = Some(Instant::now());
                    let written =
                        registry.store.require(false).and_then(|store| store.check_writable());
                    registry.recorder.has_failed_probe.store(written.is_err(), Relaxed);
                }
            });
        }
        !self.has_failed_write() && !self.recorder.has_failed_probe.load(Relaxed)
    }

    /// How many records are waiting to be written, and how many were dropped.
    pub fn backlog(&self) -> Backlog {
        let queue = self.queue();
        Backlog { waiting: queue.entries.len(), dropped: queue.dropped }
    }

    fn write_calls(&self, entries: &[Entry]) -> Result<()> {
        self.store.add(Lock::Nothing, |change| {
            change.put_calls(entries.iter().map(|entry| &entry.row))?;
            for (entry, (text, expires_at)) in
                entries.iter().filter_map(|entry| Some((entry, entry.text.as_ref()?)))
            {
                change.add_text(&entry.row.id, text, *expires_at)?;
            }
            Ok(change.forget_texts(store::now().as_millisecond())?)
        })
    }
}
