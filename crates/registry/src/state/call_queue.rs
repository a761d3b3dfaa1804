//! The queue of call records that have not been written to the store yet.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use cuecard_store::CallRow;

/// A call record that is ready to be written.
#[derive(Debug)]
pub(crate) struct PendingCall {
    pub(crate) row: CallRow,
    /// The provider's ID for the response, if the client received that in place of the call's ID.
    pub(crate) response_id: Option<String>,
    /// The call's masked text as JSON, if text is recorded.
    pub(crate) text: Option<String>,
    /// When the text expires, in milliseconds since the Unix epoch.
    pub(crate) expires_at: i64,
}

impl PendingCall {
    pub(crate) fn bytes(&self) -> usize {
        self.row.detail.len() + self.text.as_ref().map_or(0, String::len)
    }
}

/// The state shared by the threads that queue and write call records.
#[derive(Debug, Default)]
pub(crate) struct Recorder {
    pub(crate) queue: Mutex<CallQueue>,
    /// Held while a batch is being written, so that a flush also waits for that batch.
    pub(crate) write_lock: Mutex<()>,
    /// Whether the last batch of records could not be written.
    pub(crate) has_failed_batch: AtomicBool,
    /// Whether the last test write failed.
    pub(crate) has_failed_probe: AtomicBool,
    /// When the last test write started. The lock is held while that write is in progress.
    pub(crate) probed_at: Mutex<Option<Instant>>,
}

/// The records that are waiting to be written, with their total size in bytes.
#[derive(Debug, Default)]
pub(crate) struct CallQueue {
    pub(crate) entries: Vec<PendingCall>,
    pub(crate) bytes: usize,
    /// The number of records dropped because the queue was full.
    pub(crate) dropped: u64,
    /// The process that is running the writer thread. A forked child must start a thread of its own.
    pub(crate) writer_process: Option<u32>,
}
