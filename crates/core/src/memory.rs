//! The one memory budget of the process, which all requests share.
//!
//! Running out of memory aborts a process, and with it every request. So work that needs much memory first
//! reserves an estimate of it. If others hold too much, it waits for a while and then fails as `too-busy`. If it
//! could never fit, it fails at once as `memory-limit`. There is no limit until [`MemoryBudget::set`] is called.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::{Code, Diagnostic, allocator, format_count};

/// Work that holds more than this leaves an eighth of the budget free, so that ordinary requests still fit.
const LARGE_BYTES: usize = 8 << 20;

/// The limit on the memory that work in progress reserves.
#[derive(Debug)]
pub struct MemoryBudget {
    state: Mutex<State>,
    released: Condvar,
}

/// How a [`MemoryBudget`] is set.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct MemoryLimit {
    /// The bytes that all reservations together may hold.
    pub bytes: usize,
    /// How long work waits for others to release theirs.
    pub patience: Duration,
    /// Whether the limit is `ulimit`'s, which counts memory that is mapped and not used, such as most of a stack.
    pub is_ulimit: bool,
}

#[derive(Debug)]
struct State {
    limit: MemoryLimit,
    reserved: usize,
    waiting: usize,
    /// What large work has released since free pages were last returned to the system.
    released: usize,
}

static PROCESS: MemoryBudget = MemoryBudget::new(MemoryLimit {
    bytes: usize::MAX,
    patience: Duration::ZERO,
    is_ulimit: false,
});

impl MemoryBudget {
    /// A budget of its own. Everything in cuecard uses [`Self::process`].
    pub const fn new(limit: MemoryLimit) -> Self {
        Self {
            state: Mutex::new(State { limit, reserved: 0, waiting: 0, released: 0 }),
            released: Condvar::new(),
        }
    }

    /// The budget of this process.
    pub fn process() -> &'static Self {
        &PROCESS
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the limit. What is reserved already stays reserved.
    pub fn set(&self, limit: MemoryLimit) {
        if limit.is_ulimit {
            allocator::add_no_arenas();
        }
        self.state().limit = limit;
        self.released.notify_all();
    }

    /// The current limit.
    pub fn limit(&self) -> MemoryLimit {
        self.state().limit
    }

    /// The bytes that are reserved now.
    pub fn reserved(&self) -> usize {
        self.state().reserved
    }

    /// A reservation that holds nothing yet.
    pub fn reservation(&'static self) -> Reservation {
        Reservation { budget: self, bytes: AtomicUsize::new(0) }
    }
}

/// A share of a [`MemoryBudget`], which is released when this is dropped. The default is an empty share of
/// the process's budget.
#[derive(Debug)]
pub struct Reservation {
    budget: &'static MemoryBudget,
    /// Changed only under the budget's lock.
    bytes: AtomicUsize,
}

impl Default for Reservation {
    fn default() -> Self {
        PROCESS.reservation()
    }
}

impl Reservation {
    /// Reserves `bytes` more for `what`, which errors name, and waits if other work holds them.
    pub fn grow(&self, bytes: usize, what: &str) -> Result<(), Diagnostic> {
        self.grow_within(bytes, what, true)
    }

    /// The like of [`Self::grow`] that never waits, for async code.
    pub fn try_grow(&self, bytes: usize, what: &str) -> Result<(), Diagnostic> {
        self.grow_within(bytes, what, false)
    }

    /// Counts `bytes` that are in use already, whether or not they fit.
    pub fn force(&self, bytes: usize) {
        let mut state = self.budget.state();
        state.reserved = state.reserved.saturating_add(bytes);
        self.bytes.fetch_add(bytes, Relaxed);
    }

    /// What a thread with a stack of `bytes` has to reserve for it.
    pub fn stack_cost(&self, bytes: usize) -> usize {
        if self.budget.limit().is_ulimit { bytes } else { 0 }
    }

    fn grow_within(&self, bytes: usize, what: &str, may_wait: bool) -> Result<(), Diagnostic> {
        let mut state = self.budget.state();
        let mut waiting_since = None;
        loop {
            let own = self.bytes.load(Relaxed).saturating_add(bytes);
            let most =
                if own > LARGE_BYTES { state.limit.bytes / 8 * 7 } else { state.limit.bytes };
            if own > most {
                let [own, most] = [own, most].map(|bytes| format_count(bytes >> 20));
                let message = format!(
                    "{what} needs about {own} MB of memory, and one piece of work may take {most} MB"
                );
                return Err(Diagnostic::error(Code::MemoryLimit, message)
                    .hint("send less at once, or give the process more memory and raise any `limits.memory_bytes`"));
            }
            if state.reserved.saturating_add(bytes) <= most {
                state.reserved += bytes;
                self.bytes.store(own, Relaxed);
                return Ok(());
            }
            let waited = waiting_since.get_or_insert_with(Instant::now).elapsed();
            let Some(left) = state.limit.patience.checked_sub(waited).filter(|_| may_wait) else {
                let message =
                    format!("other work holds the memory that {what} needs; try again shortly");
                return Err(Diagnostic::error(Code::TooBusy, message));
            };
            state.waiting += 1;
            state = self
                .budget
                .released
                .wait_timeout(state, left)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
            state.waiting -= 1;
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let bytes = *self.bytes.get_mut();
        if bytes == 0 {
            return;
        }
        let mut state = self.budget.state();
        state.reserved = state.reserved.saturating_sub(bytes);
        if state.waiting > 0 {
            self.budget.released.notify_all();
        }
        if bytes > LARGE_BYTES {
            state.released = state.released.saturating_add(bytes);
        }
        if state.released > state.limit.bytes / 2 {
            state.released = 0;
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
    fn work_waits_for_memory_and_large_work_leaves_some_for_small() {
        const MB: usize = 1 << 20;
        static BUDGET: MemoryBudget = MemoryBudget::new(MemoryLimit {
            bytes: 80 * MB,
            patience: Duration::from_secs(60),
            is_ulimit: false,
        });
        assert_eq!(BUDGET.reservation().grow(71 * MB, "a file").unwrap_err().code, "memory-limit");

        let large = BUDGET.reservation();
        large.grow(70 * MB, "a file").unwrap();
        assert_eq!(BUDGET.reservation().try_grow(9 * MB, "a file").unwrap_err().code, "too-busy");
        BUDGET.reservation().try_grow(MB, "a question").unwrap();

        let waiter = std::thread::spawn(|| BUDGET.reservation().grow(60 * MB, "a file"));
        drop(large);
        waiter.join().unwrap().unwrap();
        assert_eq!(BUDGET.reserved(), 0);
    }
}
