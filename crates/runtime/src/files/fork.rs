//! Makes it safe to fork a process that has background threads.
//!
//! A child process has only the thread that forked, so a lock that another thread held, such as one of SQLite's,
//! would never be released in the child. Work that takes such locks runs inside [`without_fork`], and a fork waits for it.
//! For the same reason, this module uses atomic counters and no lock.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;
use std::time::{Duration, Instant};

/// The number of [`without_fork`] calls that are running.
static ACTIVE_TASKS: AtomicUsize = AtomicUsize::new(0);
/// The number of forks that are waiting or in progress.
static ACTIVE_FORKS: AtomicUsize = AtomicUsize::new(0);

const POLL_INTERVAL: Duration = Duration::from_micros(200);

/// The longest that a fork waits. A task may be an hour-long eval, or may itself be the code that forks.
const MAX_WAIT: Duration = Duration::from_secs(5);

/// Ends a task when it is dropped, even if the task panics.
struct TaskGuard;

impl Drop for TaskGuard {
    fn drop(&mut self) {
        decrement(&ACTIVE_TASKS);
    }
}

/// Decrements `count`, stopping at zero. A child resets the counters even if its thread is inside a task.
fn decrement(count: &AtomicUsize) {
    _ = count.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
}

/// Waits until no fork is in progress, and then runs `work`.
pub fn without_fork<T>(work: impl FnOnce() -> T) -> T {
    loop {
        ACTIVE_TASKS.fetch_add(1, SeqCst);
        let guard = TaskGuard;
        if ACTIVE_FORKS.load(SeqCst) == 0 {
            return work();
        }
        drop(guard);
        sleep(POLL_INTERVAL);
    }
}

/// Call this before a fork. It blocks new work, and waits up to five seconds for running work to finish.
pub fn before() {
    ACTIVE_FORKS.fetch_add(1, SeqCst);
    let start = Instant::now();
    while ACTIVE_TASKS.load(SeqCst) > 0 && start.elapsed() < MAX_WAIT {
        sleep(POLL_INTERVAL);
    }
}

/// Call this after a fork, in both the parent and the child. It lets work resume.
pub fn after(is_child: bool) {
    decrement(&ACTIVE_FORKS);
    if is_child {
        ACTIVE_TASKS.store(0, SeqCst);
        ACTIVE_FORKS.store(0, SeqCst);
    }
}
