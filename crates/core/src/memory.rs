//! The process-wide memory budget that all requests share.
//!
//! Running out of memory aborts the process and every request in it, so a memory-intensive operation first
//! reserves an estimate of what it needs. If other operations hold too much, it waits for a limited time and
//! then fails with `too-busy`. If it could never fit, it fails immediately with `memory-limit`. There is no
//! limit until [`MemoryBudget::set`] is called.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::{Code, Diagnostic, allocator, format_count};

/// A reservation above this size must leave an eighth of the budget free, so that ordinary requests still fit.
const LARGE_RESERVATION_BYTES: usize = 8 << 20;

/// Limits the total memory reserved by operations in progress.
#[derive(Debug)]
pub struct MemoryBudget {
    state: Mutex<State>,
    /// Wakes waiting operations when memory is released or the limit changes.
    released: Condvar,
}

/// The settings of a [`MemoryBudget`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MemoryLimit {
    /// The maximum total size of all reservations, in bytes.
    pub bytes: usize,
    /// How long an operation waits for other operations to release memory.
    pub max_wait: Duration,
    /// Whether the limit comes from `ulimit`, which also counts mapped but unused memory, such as most of a stack.
    pub is_ulimit: bool,
}

#[derive(Debug)]
struct State {
    limit: MemoryLimit,
    /// The total size of all reservations, in bytes.
    reserved: usize,
    /// The number of operations that are waiting for memory.
    waiters: usize,
    /// The bytes released by large reservations since free pages were last returned to the system.
    released_since_trim: usize,
}

static PROCESS_BUDGET: MemoryBudget = MemoryBudget::new(MemoryLimit {
    bytes: usize::MAX,
    max_wait: Duration::ZERO,
    is_ulimit: false,
});

impl MemoryBudget {
    /// Creates a separate budget. cuecard itself always uses [`Self::process`].
    pub const fn new(limit: MemoryLimit) -> Self {
        Self {
            state: Mutex::new(State { limit, reserved: 0, waiters: 0, released_since_trim: 0 }),
            released: Condvar::new(),
        }
    }

    /// Returns the process-wide budget.
    pub fn process() -> &'static Self {
        &PROCESS_BUDGET
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the limit. Existing reservations are not affected.
    pub fn set(&self, limit: MemoryLimit) {
        if limit.is_ulimit {
            allocator::disable_new_arenas();
        }
        self.state().limit = limit;
        self.released.notify_all();
    }

    /// Returns the current limit.
    pub fn limit(&self) -> MemoryLimit {
        self.state().limit
    }

    /// Returns the number of bytes currently reserved.
    pub fn reserved(&self) -> usize {
        self.state().reserved
    }

    /// Creates an empty reservation.
    pub fn reservation(&'static self) -> Reservation {
        Reservation { budget: self, bytes: AtomicUsize::new(0) }
    }
}

/// Memory reserved from a [`MemoryBudget`] and released on drop. The default is an empty reservation
/// from the process-wide budget.
#[derive(Debug)]
pub struct Reservation {
    budget: &'static MemoryBudget,
    /// The reserved size. It changes only while the budget's lock is held.
    bytes: AtomicUsize,
}

impl Default for Reservation {
    fn default() -> Self {
        PROCESS_BUDGET.reservation()
    }
}

impl Reservation {
    /// Reserves `bytes` more, waiting if other operations hold the memory. `purpose` is used in error messages.
    pub fn acquire(&self, bytes: usize, purpose: &str) -> Result<(), Diagnostic> {
        self.reserve(bytes, purpose, true)
    }

    /// Reserves `bytes` more without waiting, for use in async code. See [`Self::acquire`].
    pub fn try_acquire(&self, bytes: usize, purpose: &str) -> Result<(), Diagnostic> {
        self.reserve(bytes, purpose, false)
    }

    /// Records `bytes` that are already in use, even if they exceed the limit.
    pub fn force_acquire(&self, bytes: usize) {
        let mut state = self.budget.state();
        state.reserved = state.reserved.saturating_add(bytes);
        self.bytes.fetch_add(bytes, Relaxed);
    }

    /// Returns how much a thread must reserve for a stack of `bytes`.
    pub fn stack_cost(&self, bytes: usize) -> usize {
        if self.budget.limit().is_ulimit { bytes } else { 0 }
    }

    fn reserve(&self, bytes: usize, purpose: &str, may_wait: bool) -> Result<(), Diagnostic> {
        let mut state = self.budget.state();
        let mut waiting_since = None;
        loop {
            let new_size = self.bytes.load(Relaxed).saturating_add(bytes);
            let limit = if new_size > LARGE_RESERVATION_BYTES {
                state.limit.bytes / 8 * 7
            } else {
                state.limit.bytes
            };
            if new_size > limit {
                let needed_mb = format_count(new_size >> 20);
                let limit_mb = format_count(limit >> 20);
                let message = format!(
                    "{purpose} needs about {needed_mb} MB of memory, but the limit for one operation is {limit_mb} MB"
                );
                return Err(Diagnostic::error(Code::MemoryLimit, message)
                    .hint("send less data at once, or give the process more memory and raise `limits.memory_bytes` if it is set"));
            }
            if state.reserved.saturating_add(bytes) <= limit {
                state.reserved += bytes;
                self.bytes.store(new_size, Relaxed);
                return Ok(());
            }
            let waited = waiting_since.get_or_insert_with(Instant::now).elapsed();
            if !may_wait || waited > state.limit.max_wait {
                let message = format!(
                    "other requests are using the memory that {purpose} needs; try again shortly"
                );
                return Err(Diagnostic::error(Code::TooBusy, message));
            }
            let timeout = state.limit.max_wait - waited;
            state.waiters += 1;
            let wakeup = self.budget.released.wait_timeout(state, timeout);
            (state, _) = wakeup.unwrap_or_else(PoisonError::into_inner);
            state.waiters -= 1;
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.release();
    }
}

impl Reservation {
    /// Gives back everything that has been reserved so far.
    pub fn release(&self) {
        let bytes = self.bytes.swap(0, Relaxed);
        if bytes == 0 {
            return;
        }
        let mut state = self.budget.state();
        state.reserved = state.reserved.saturating_sub(bytes);
        if state.waiters > 0 {
            self.budget.released.notify_all();
        }
        if bytes > LARGE_RESERVATION_BYTES {
            state.released_since_trim = state.released_since_trim.saturating_add(bytes);
        }
        if state.released_since_trim > state.limit.bytes / 2 {
            state.released_since_trim = 0;
            drop(state);
            allocator::release_free_pages();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::{MemoryBudget, MemoryLimit};

    #[test]
    fn a_large_reservation_waits_for_memory_and_leaves_some_for_small_ones() {
        const MB: usize = 1 << 20;
        static BUDGET: MemoryBudget = MemoryBudget::new(MemoryLimit {
            bytes: 80 * MB,
            max_wait: Duration::from_secs(60),
            is_ulimit: false,
        });
        assert_eq!(
            BUDGET.reservation().acquire(71 * MB, "a file").unwrap_err().code,
            "memory-limit"
        );

        let large = BUDGET.reservation();
        large.acquire(70 * MB, "a file").unwrap();
        assert_eq!(
            BUDGET.reservation().try_acquire(9 * MB, "a file").unwrap_err().code,
            "too-busy"
        );
        BUDGET.reservation().try_acquire(MB, "a question").unwrap();

        let waiter = std::thread::spawn(|| BUDGET.reservation().acquire(60 * MB, "a file"));
        drop(large);
        waiter.join().unwrap().unwrap();
        assert_eq!(BUDGET.reserved(), 0);
    }
}
