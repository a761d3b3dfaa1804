//! Python functions that the engine calls. One that raises where the engine has no place for an error has its
//! exception kept, and raised in place of the result.

use std::sync::{Arc, Mutex, PoisonError};

use cuecard::embed::Embedder;
use cuecard::eval::CheckFunction;
use cuecard::tokens::Encoder;
use pyo3::prelude::*;

use crate::convert::to_value;

type Failure = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Default)]
pub(crate) struct Callbacks(Arc<Mutex<Option<PyErr>>>);

struct Embedding {
    id: String,
    function: Py<PyAny>,
    callbacks: Callbacks,
}

impl Callbacks {
    /// The first exception that was kept.
    pub(crate) fn check(&self) -> PyResult<()> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Err)
    }

    /// What `work` gives, unless it raises or Python is shutting down.
    pub(crate) fn call<T>(&self, work: impl FnOnce(Python<'_>) -> PyResult<T>) -> Option<T> {
        let keep = |error| {
            self.0.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        };
        Python::try_attach(work)?.map_err(keep).ok()
    }

    pub(crate) fn encoder(&self, function: Py<PyAny>) -> Arc<dyn Encoder> {
        let callbacks = self.clone();
        // Whatever is made of a count that failed is thrown away.
        Arc::new(move |text: &str| {
            callbacks
                .call(|py| function.call1(py, (text,))?.extract::<u32>(py))
                .map_or(text.len(), |count| count as usize)
        })
    }

    pub(crate) fn embedder(&self, id: String, function: Py<PyAny>) -> Arc<dyn Embedder> {
        Arc::new(Embedding { id, function, callbacks: self.clone() })
    }
}

impl Embedder for Embedding {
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

/// An exception of a check is the error of its one case.
pub(crate) fn check(function: Py<PyAny>) -> Arc<CheckFunction> {
    Arc::new(move |given| {
        let said = Python::try_attach(|py| {
            to_value(function.call1(py, (pythonize::pythonize(py, given)?,))?.bind(py))
                .map_err(Failure::from)
        });
        said.ok_or("Python is shutting down")?
    })
}
