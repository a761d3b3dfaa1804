//! Python functions that the engine calls. If one raises where the engine cannot return an error, the
//! exception is saved and then raised instead of returning the result.

use cuecard::reply::OutputValidator;
use std::sync::{Arc, Mutex, PoisonError};

use cuecard::embed::Embedder;
use cuecard::eval::CheckFunction;
use cuecard::tokens::Encoder;
use pyo3::prelude::*;

use crate::json::to_value;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Calls Python functions and saves the first exception that any of them raises.
#[derive(Clone, Default)]
pub(crate) struct Callbacks(Arc<Mutex<Option<PyErr>>>);

/// An [`Embedder`] that calls a Python function.
struct PythonEmbedder {
    /// The embedding model's ID, under which its vectors are cached.
    id: String,
    function: Py<PyAny>,
    callbacks: Callbacks,
}

impl Callbacks {
    /// Returns the saved exception as an error, if there is one.
    pub(crate) fn raise_saved(&self) -> PyResult<()> {
        let saved = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        saved.map_or(Ok(()), Err)
    }

    /// Runs `work` with the GIL. Returns `None` if it raises or if Python is shutting down.
    pub(crate) fn call<T>(&self, work: impl FnOnce(Python<'_>) -> PyResult<T>) -> Option<T> {
        let save = |error| {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        };
        Python::try_attach(work)?.map_err(save).ok()
    }

    /// Wraps a Python function that returns the number of tokens in a text.
    pub(crate) fn encoder(&self, function: Py<PyAny>) -> Arc<dyn Encoder> {
        let callbacks = self.clone();
        // If the function raises, the fallback count does not matter because the result is discarded.
        Arc::new(move |text: &str| {
            callbacks
                .call(|py| function.call1(py, (text,))?.extract::<u32>(py))
                .map_or(text.len(), |count| count as usize)
        })
    }

    /// Wraps a Python function that takes a response's JSON text, and returns what is wrong with it or `None`.
    pub(crate) fn validator(&self, function: Py<PyAny>) -> Arc<OutputValidator> {
        let callbacks = self.clone();
        // If the function raises, no repair is asked for, because the result is discarded.
        Arc::new(move |output| {
            let problem = callbacks.call(|py| {
                function.call1(py, (output.to_string(),))?.extract::<Option<String>>(py)
            });
            problem.flatten().map_or(Ok(()), Err)
        })
    }

    /// Wraps a Python function that returns an embedding for each of a list of texts.
    pub(crate) fn embedder(&self, id: String, function: Py<PyAny>) -> Arc<dyn Embedder> {
        Arc::new(PythonEmbedder { id, function, callbacks: self.clone() })
    }
}

impl Embedder for PythonEmbedder {
    fn id(&self) -> &str {
        &self.id
    }

    fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, BoxError> {
        let vectors = self.callbacks.call(|py| self.function.call1(py, (texts,))?.extract(py));
        Ok(vectors.ok_or("it raised an exception")?)
    }
}

/// Wraps a custom eval check. An exception fails only the case that is being checked.
pub(crate) fn eval_check(function: Py<PyAny>) -> Arc<CheckFunction> {
    Arc::new(move |arguments| {
        let result = Python::try_attach(|py| {
            to_value(function.call1(py, (pythonize::pythonize(py, arguments)?,))?.bind(py))
                .map_err(BoxError::from)
        });
        result.ok_or("Python is shutting down")?
    })
}
