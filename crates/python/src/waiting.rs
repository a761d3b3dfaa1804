//! Runs work with the GIL released, while still responding to Ctrl-C.

use std::sync::{Arc, mpsc};
use std::task::{Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use cuecard::{Options, fork};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// How often to check Python for pending signals.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// How long cancelled work has to save its results before the interrupt is raised anyway.
const GRACE_PERIOD: Duration = Duration::from_millis(500);

/// Runs short `work` on the current thread, with the GIL released.
pub(crate) fn run_inline<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
    py.detach(|| fork::without_fork(work))
}

/// Runs potentially slow `work` on a new thread. An interrupt cancels the work and abandons the thread.
pub(crate) fn run_interruptible<T: Send + 'static>(
    py: Python<'_>,
    mut options: Options,
    work: impl FnOnce(&Options) -> T + Send + 'static,
) -> PyResult<T> {
    let cancel = options.cancel.get_or_insert_default().clone();
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(fork::without_fork(|| work(&options))).is_ok());
    py.detach(move || {
        loop {
            match receiver.recv_timeout(SIGNAL_INTERVAL) {
                Ok(result) => return Ok(result),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                // The sender is dropped without a result only if the work panicked.
                Err(mpsc::RecvTimeoutError::Disconnected) => {
                    return Err(PyRuntimeError::new_err(
                        "internal error: this is a bug in cuecard",
                    ));
                }
            }
            if let Err(interrupt) = Python::attach(|py| py.check_signals()) {
                cancel.cancel();
                drop(receiver.recv_timeout(GRACE_PERIOD));
                return Err(interrupt);
            }
        }
    })
}

/// A waker that unparks the thread that is polling a future.
struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Calls `poll` whenever its waker is woken, until it returns true or Python has a signal to raise. The current thread
/// must not hold the GIL.
pub(crate) fn park_until(poll: impl Fn(&Waker) -> bool) -> PyResult<()> {
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut last_check = Instant::now();
    while !poll(&waker) {
        thread::park_timeout(SIGNAL_INTERVAL);
        if last_check.elapsed() >= SIGNAL_INTERVAL {
            Python::attach(|py| py.check_signals())?;
            last_check = Instant::now();
        }
    }
    Ok(())
}
