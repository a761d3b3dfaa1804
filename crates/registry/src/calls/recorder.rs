//! Writes call records, either immediately or in batches. The batching thread runs only while records are queued.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use cuecard_core::{Code, Diagnostic};
use cuecard_runtime::{Result, fork};
use cuecard_store::Lock;

use crate::state::{CallQueue, PendingCall, Registry};
use crate::store;

/// How long records are collected before a batch is written. A killed process loses at most this much.
const BATCH_DELAY: Duration = Duration::from_millis(25);

/// How long to wait for a record that may still be queued in another process.
pub(super) const OTHER_PROCESS_DELAY: Duration = BATCH_DELAY.saturating_mul(10);

const RETRY_DELAY: Duration = Duration::from_secs(1);

/// The minimum time between the test writes that health checks trigger.
const PROBE_INTERVAL: Duration = Duration::from_secs(2);

/// The queue's capacity, about 50,000 records. While the store is unavailable, further records are dropped so
/// that serving can continue.
const MAX_QUEUE_BYTES: usize = 64 << 20;

/// The most records written in one transaction, so that a backlog does not block other writers for long.
const BATCH_SIZE: usize = 1000;

/// The state of the queue of call records.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Backlog {
    /// The number of records waiting to be written.
    pub waiting: usize,
    /// The number of records dropped because the queue was full.
    pub dropped: u64,
}

impl Registry {
    fn queue(&self) -> MutexGuard<'_, CallQueue> {
        self.recorder.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Writes a record, or queues it if batching is enabled.
    pub(super) fn submit_record(&self, entry: PendingCall) -> Result<()> {
        if !self.runtime().settings().calls.batched {
            return self.write_calls(&[entry]);
        }
        let mut queue = self.queue();
        if queue.bytes > MAX_QUEUE_BYTES {
            queue.dropped += 1;
            return Err(Diagnostic::error(
                Code::StoreFailed,
                "the store is not accepting call records, and the queue is full",
            )
            .into());
        }
        queue.bytes += entry.bytes();
        queue.entries.push(entry);
        let process_id = std::process::id();
        if queue.writer_process != Some(process_id) {
            queue.writer_process = Some(process_id);
            let registry = self.clone();
            std::thread::spawn(move || registry.write_batches());
        }
        Ok(())
    }

    /// Runs on the writer thread, and flushes the queue periodically until it is empty.
    fn write_batches(&self) {
        loop {
            std::thread::sleep(BATCH_DELAY);
            if fork::without_fork(|| self.flush()).is_err() {
                std::thread::sleep(RETRY_DELAY);
            }
            let is_done = fork::without_fork(|| {
                let mut queue = self.queue();
                if queue.entries.is_empty() {
                    queue.writer_process = None;
                }
                queue.entries.is_empty()
            });
            if is_done {
                return;
            }
        }
    }

    /// Writes all queued call records. Records that cannot be written stay in the queue.
    pub fn flush(&self) -> Result<()> {
        let _guard = self.recorder.write_lock.lock().unwrap_or_else(PoisonError::into_inner);
        let mut entries = std::mem::take(&mut self.queue().entries);
        while !entries.is_empty() {
            let batch = &entries[entries.len().saturating_sub(BATCH_SIZE)..];
            let write_result = self.write_calls(batch);
            self.recorder.has_failed_batch.store(write_result.is_err(), Relaxed);
            if let Err(failure) = write_result {
                self.queue().entries.append(&mut entries);
                return Err(failure);
            }
            self.queue().bytes -= batch.iter().map(PendingCall::bytes).sum::<usize>();
            entries.truncate(entries.len().saturating_sub(BATCH_SIZE));
        }
        Ok(())
    }

    pub(super) fn has_failed_write(&self) -> bool {
        self.recorder.has_failed_batch.load(Relaxed)
    }

    /// Returns whether the latest writes to the store succeeded. On a full disk or a read-only database, writes
    /// fail while reads still work. This never blocks: it periodically starts a test write in the background,
    /// and a later call reports the result.
    pub fn is_store_writable(&self) -> bool {
        let is_due = |at: &Option<Instant>| at.is_none_or(|at| at.elapsed() > PROBE_INTERVAL);
        if self.recorder.probed_at.try_lock().is_ok_and(|at| is_due(&at)) {
            let registry = self.clone();
            std::thread::spawn(move || {
                if let Ok(mut at) = registry.recorder.probed_at.try_lock()
                    && is_due(&at)
                {
                    *at = Some(Instant::now());
                    let write_result =
                        registry.store.open().and_then(|store| store.check_writable());
                    registry.recorder.has_failed_probe.store(write_result.is_err(), Relaxed);
                }
            });
        }
        !self.has_failed_write() && !self.recorder.has_failed_probe.load(Relaxed)
    }

    /// Returns how many records are queued and how many were dropped.
    pub fn backlog(&self) -> Backlog {
        let queue = self.queue();
        Backlog { waiting: queue.entries.len(), dropped: queue.dropped }
    }

    fn write_calls(&self, entries: &[PendingCall]) -> Result<()> {
        self.store.write_or_create(Lock::Nothing, |tx| {
            tx.put_response_ids(
                entries.iter().filter_map(|entry| {
                    Some((entry.response_id.as_deref()?, entry.row.id.as_str()))
                }),
            )?;
            for entry in entries {
                if let Some(text) = &entry.text {
                    tx.add_call_text(&entry.row.id, text, entry.expires_at)?;
                }
            }
            tx.delete_expired_texts(store::now().as_millisecond())?;
            // This comes last, because it takes the lock on the usage totals that all replicas share.
            Ok(tx.add_calls(entries.iter().map(|entry| &entry.row))?)
        })
    }
}
