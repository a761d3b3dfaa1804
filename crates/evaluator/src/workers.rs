//! Runs the attempts of an eval, or the rows of a batch, on a fixed number of threads.

use std::sync::{Mutex, PoisonError};

/// Calls `work` for each of `jobs` on `count` threads. A job is taken only when a thread is free for it.
pub(crate) fn for_each_concurrently<T>(
    count: usize,
    jobs: impl Iterator<Item = T> + Send,
    work: impl Fn(T) + Sync,
) {
    let jobs = Mutex::new(jobs.fuse());
    let next_job = || jobs.lock().unwrap_or_else(PoisonError::into_inner).next();
    std::thread::scope(|scope| {
        for _ in 0..count {
            scope.spawn(|| std::iter::from_fn(next_job).for_each(&work));
        }
    });
}
