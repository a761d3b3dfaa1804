//! Lets a process with threads fork. A child has only the thread that forked, so a lock that another held,
//! SQLite's among them, would never be released there.
//!
//! This has no lock of its own, for the same reason.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;
use std::time::{Duration, Instant};

static WORKING: AtomicUsize = AtomicUsize::new(0);
static FORKING: AtomicUsize = AtomicUsize::new(0);

const LOOK: Duration = Duration::from_micros(200);

/// The work may be an eval that takes an hour, or the very work that forks.
const PATIENCE: Duration = Duration::from_secs(5);

struct Working;

impl Drop for Working {
    fn drop(&mut self) {
        decrease(&WORKING);
    }
}

/// A child starts from zero, whatever its thread was in the middle of.
fn decrease(count: &AtomicUsize) {
    _ = count.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
}

/// Does `work` at a time when no fork is under way.
pub fn apart<T>(work: impl FnOnce() -> T) -> T {
    loop {
        WORKING.fetch_add(1, SeqCst);
        let working = Working;
        if FORKING.load(SeqCst) == 0 {
            return work();
        }
        drop(working);
        sleep(LOOK);
    }
}

/// Holds new work back, and waits up to five seconds for what is under way.
pub fn before() {
    FORKING.fetch_add(1, SeqCst);
    let start = Instant::now();
    while WORKING.load(SeqCst) > 0 && start.elapsed() < PATIENCE {
        sleep(LOOK);
    }
}

/// Lets work go on, in the parent or in the child.
pub fn after(is_child: bool) {
    decrease(&FORKING);
    if is_child {
        WORKING.store(0, SeqCst);
        FORKING.store(0, SeqCst);
    }
}
