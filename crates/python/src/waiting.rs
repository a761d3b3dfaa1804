//! Waits without the GIL, and still honours Ctrl-C.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use cuecard::{CancellationToken, Options, fork};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

/// How often Python is asked whether a signal has come.
const LOOK: Duration = Duration::from_millis(50);

/// How long work that was called off has to write what it has got, before the interrupt is raised anyway.
const WINDING_UP: Duration = Duration::from_millis(500);

/// Calls a run off from another thread.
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

/// Runs `work`, which is short, on this thread.
pub(crate) fn briefly<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
    py.detach(|| fork::apart(work))
}

/// Runs `work`, which may compute for long, on a thread of its own. An interrupt calls it off and leaves it.
pub(crate) fn interruptibly<T: Send + 'static>(
    py: Python<'_>,
    mut options: Options,
    work: impl FnOnce(&Options) -> T + Send + 'static,
) -> PyResult<T> {
    let (cancel, (sender, done)) =
        (options.cancel.get_or_insert_default().clone(), mpsc::channel());
    thread::spawn(move || sender.send(fork::apart(|| work(&options))).is_ok());
    py.detach(move || {
        loop {
            match done.recv_timeout(LOOK) {
                Err(mpsc::RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                    .inspect_err(|_| {
                        cancel.cancel();
                        drop(done.recv_timeout(WINDING_UP));
                    })?,
                ended => {
                    return ended.map_err(|_| {
                        PyRuntimeError::new_err("cuecard failed; this is a fault of its own")
                    });
                }
            }
        }
    })
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Polls `future`, which mostly waits, on this thread, which must not hold the GIL. An interrupt calls it off by
/// `cancel`, so that it is still recorded.
pub(crate) fn poll<T>(future: impl Future<Output = T>, cancel: &CancellationToken) -> PyResult<T> {
    let (mut future, waker, mut looked) =
        (pin!(future), Waker::from(Arc::new(Unpark(thread::current()))), Instant::now());
    let mut advance = || fork::apart(|| future.as_mut().poll(&mut Context::from_waker(&waker)));
    loop {
        if let Poll::Ready(done) = advance() {
            return Ok(done);
        }
        thread::park_timeout(LOOK);
        if looked.elapsed() >= LOOK {
            Python::attach(|py| py.check_signals()).inspect_err(|_| {
                cancel.cancel();
                drop(advance());
            })?;
            looked = Instant::now();
        }
    }
}
