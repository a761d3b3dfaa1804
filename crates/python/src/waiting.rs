//! Runs work with the GIL released, while still responding to Ctrl-C.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use cuecard::{CancellationToken, Options, fork};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// How often to check Python for pending signals.
const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// How long cancelled work has to save its results before the interrupt is raised anyway.
const GRACE_PERIOD: Duration = Duration::from_millis(500);

/// A token that cancels a run from another thread.
#[pyclass(frozen)]
#[derive(Default)]
pub(crate) struct Cancel(pub(crate) CancellationToken);

#[pymethods]
impl Cancel {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn cancel(&self) {
        self.0.cancel();
    }
}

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

/// Polls an I/O-bound `future` on the current thread, which must not hold the GIL. An interrupt triggers
/// `cancel` and polls once more, so that the cancelled call is still recorded.
pub(crate) fn block_on_interruptible<T>(
    future: impl Future<Output = T>,
    cancel: &CancellationToken,
) -> PyResult<T> {
    let mut future = pin!(future);
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    let mut last_check = Instant::now();
    let mut advance =
        || fork::without_fork(|| future.as_mut().poll(&mut Context::from_waker(&waker)));
    loop {
        if let Poll::Ready(output) = advance() {
            return Ok(output);
        }
        thread::park_timeout(SIGNAL_INTERVAL);
        if last_check.elapsed() >= SIGNAL_INTERVAL {
            if let Err(interrupt) = Python::attach(|py| py.check_signals()) {
                cancel.cancel();
                drop(advance());
                return Err(interrupt);
            }
            last_check = Instant::now();
        }
    }
}
