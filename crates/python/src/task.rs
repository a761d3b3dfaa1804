//! A run that Python drives, from a thread or from an event loop. It has no thread of its own.
//!
//! The run never calls a tool itself. It reports each call as an event and waits for the answer, so that the function
//! runs in the caller's thread or event loop.

use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};

use cuecard::guard::UntrustedValue;
use cuecard::tools::ToolCall;
use cuecard::{CancellationToken, Reply, RunResult, fork};
use pyo3::IntoPyObjectExt as _;
use pyo3::prelude::*;
use tokio::sync::oneshot;

use crate::callbacks::Callbacks;
use crate::errors::to_exception_with_report;
use crate::results::CallResult;
use crate::waiting::park_until;

type RunFuture = Pin<Box<dyn Future<Output = RunResult<Vec<Reply>>> + Send>>;

/// An event as Python gets it: its name and its value.
type PythonEvent = (&'static str, Py<PyAny>);

/// The answer to a [`PendingCall`]: whether it succeeded or was approved, and its text.
type Answer = (bool, Option<String>);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

enum Event {
    Text(String),
    /// A call to run or to approve, with the event's name.
    Call(&'static str, PendingCall),
    End(RunResult<Vec<Reply>>),
}

/// The events of a run that Python has not taken yet.
#[derive(Clone, Default)]
pub(crate) struct Events(Arc<Mutex<Vec<Event>>>);

impl Events {
    pub(crate) fn push_text(&self, text: &str) {
        lock(&self.0).push(Event::Text(text.to_owned()));
    }

    /// Reports `call` in an event called `name`, and returns Python's answer.
    pub(crate) fn ask(
        &self,
        name: &'static str,
        call: ToolCall,
        untrusted: Vec<UntrustedValue>,
    ) -> impl Future<Output = Answer> + use<> {
        let (sender, answer) = oneshot::channel();
        let call = PendingCall {
            id: call.id,
            name: call.function.name,
            arguments: call.function.arguments,
            untrusted,
            sender: Some(sender),
        };
        lock(&self.0).push(Event::Call(name, call));
        // A call goes unanswered only if Python is raising an exception, and then it cancels the run.
        async {
            match answer.await {
                Ok(answer) => answer,
                Err(_) => std::future::pending().await,
            }
        }
    }
}

/// A tool call that the run is waiting for.
#[pyclass]
pub(crate) struct PendingCall {
    #[pyo3(get)]
    id: String,
    #[pyo3(get)]
    name: String,
    /// The arguments as JSON text.
    #[pyo3(get)]
    arguments: String,
    untrusted: Vec<UntrustedValue>,
    sender: Option<oneshot::Sender<Answer>>,
}

#[pymethods]
impl PendingCall {
    /// The parameter, type, source and locator of each untrusted argument, and whether the policy blocks it.
    #[getter]
    fn untrusted(&self) -> Vec<(&str, &str, &str, Option<&str>, bool)> {
        let values = self.untrusted.iter();
        values
            .map(|value| {
                (
                    &*value.parameter,
                    value.value_type.rule(),
                    &*value.source.name,
                    value.source.locator.as_deref(),
                    value.is_blocked(),
                )
            })
            .collect()
    }

    /// Gives the run the function's result or error, or the approval and the reason for a denial.
    fn answer(&mut self, is_ok: bool, text: Option<String>) {
        // Sending fails only if the run has been cancelled.
        drop(self.sender.take().map(|sender| sender.send((is_ok, text))));
    }
}

/// A waker that calls a Python function, from any thread.
struct PythonWaker(Py<PyAny>);

impl Wake for PythonWaker {
    fn wake(self: Arc<Self>) {
        // This fails only if the event loop or the interpreter has shut down.
        drop(Python::try_attach(|py| self.0.call0(py).map(drop)));
    }
}

/// A run in progress. Its last event is `replies` or `error`.
#[pyclass(frozen)]
pub(crate) struct Task {
    /// This is `None` once the run has ended.
    future: Mutex<Option<RunFuture>>,
    events: Events,
    cancel: CancellationToken,
    callbacks: Callbacks,
}

impl Task {
    pub(crate) fn new(
        future: RunFuture,
        events: Events,
        cancel: CancellationToken,
        callbacks: Callbacks,
    ) -> Self {
        Self { future: Mutex::new(Some(future)), events, cancel, callbacks }
    }

    /// Lets the run go as far as it can, and returns whether there is nothing to wait for. The GIL must be released.
    fn advance(&self, waker: &Waker) -> bool {
        fork::without_fork(|| {
            let mut future = lock(&self.future);
            if let Some(Poll::Ready(outcome)) =
                future.as_mut().map(|future| future.as_mut().poll(&mut Context::from_waker(waker)))
            {
                *future = None;
                lock(&self.events.0).push(Event::End(outcome));
            }
            future.is_none() || !lock(&self.events.0).is_empty()
        })
    }

    fn take_events(&self, py: Python<'_>) -> PyResult<Vec<PythonEvent>> {
        let events = std::mem::take(&mut *lock(&self.events.0));
        let convert = |event| match event {
            Event::Text(text) => Ok(("text", text.into_py_any(py)?)),
            Event::Call(name, call) => Ok((name, call.into_py_any(py)?)),
            Event::End(outcome) => {
                let saved = self.callbacks.raise_saved();
                match saved.and_then(|()| {
                    outcome.map_err(|failed| to_exception_with_report(&failed, &failed.error))
                }) {
                    Ok(replies) => Ok((
                        "replies",
                        Vec::from_iter(replies.into_iter().map(CallResult::from))
                            .into_py_any(py)?,
                    )),
                    Err(exception) => Ok(("error", exception.into_value(py).into_any())),
                }
            }
        };
        events.into_iter().map(convert).collect()
    }
}

#[pymethods]
impl Task {
    /// Blocks until there are events, and returns them.
    fn wait(&self, py: Python<'_>) -> PyResult<Vec<PythonEvent>> {
        py.detach(|| park_until(|waker| self.advance(waker)))?;
        self.take_events(py)
    }

    /// Returns the events so far. If there are none, `wake` is called, from any thread, when there may be some.
    fn poll(&self, py: Python<'_>, wake: Py<PyAny>) -> PyResult<Vec<PythonEvent>> {
        let waker = Waker::from(Arc::new(PythonWaker(wake)));
        py.detach(|| self.advance(&waker));
        self.take_events(py)
    }

    /// Cancels the run, which is still recorded.
    fn cancel(&self, py: Python<'_>) {
        py.detach(|| {
            self.cancel.cancel();
            self.advance(Waker::noop());
        });
    }
}
