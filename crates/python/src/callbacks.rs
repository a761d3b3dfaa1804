//! Python functions that the engine calls. If one raises where the engine cannot return an error, the
//! exception is saved and then raised instead of returning the result.

use std::sync::{Arc, Mutex, PoisonError};

use cuecard::embed::Embedder;
use cuecard::eval::CheckFunction;
use cuecard::tokens::Encoder;
use pyo3::prelude::*;

use crate::json::to_value;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// Calls Python functions and saves the first exception that any of them raises.
#[derive(Clone, Default)]
pub(crate) struct Callbacks(Arc<Mutex<Option<PyErr>>>);

struct PythonEmbedder {
    id: String,
    function: Py<PyAny>,
    callbacks: Callbacks,
}

impl Callbacks {
    /// Returns the saved exception, if there is one.
    pub(crate) fn check(&self) -> PyResult<()> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)
    }

    /// Runs `work` with the GIL. Returns `None` if it raises or if Python is shutting down.
    pub(crate) fn call<T>(&self, work: impl FnOnce(Python<'_>) -> PyResult<T>) -> Option<T> {
        let save = |error| {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        };
        Python::try_attach(work)?.map_err(save).ok()
    }

    pub(crate) fn encoder(&self, function: Py<PyAny>) -> Arc<dyn Encoder> {
        let callbacks = self.clone();
        // If the function raises, the fallback count does not matter because the result is discarded.
        Arc::new(move |text: &str| {
            callbacks
                .call(|py| function.call1(py, (text,))?.extract::<u32>(py))
                .map_or(text.len(), |count| count as usize)
        })
    }

    pub(crate) fn embedder(&self, id: String, function: Py<PyAny>) -> Arc<dyn Embedder> {
        Arc::new(PythonEmbedder { id, function, callbacks: self.clone() })
    }
}

impl Embedder for PythonEmbedder {
    fn id(&self) -> &str {
        &self.id
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, Failure> {
        Ok(self
            .callbacks
            .call(|py| self.function.call1(py, (texts,))?.extract(py))
            .ok_or("it raised an exception")?)
    }
}

/// Wraps a custom eval check. An exception fails only the case that is being checked.
pub(crate) fn check(function: Py<PyAny>) -> Arc<CheckFunction> {
    Arc::new(move |arguments| {
        let result = Python::try_attach(|py| {
            to_value(function.call1(py, (pythonize::pythonize(py, arguments)?,))?.bind(py))
                .map_err(Failure::from)
        });
        result.ok_or("Python is shutting down")?
    })
}
