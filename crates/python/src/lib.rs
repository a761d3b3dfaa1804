//! The native half of the Python package: it converts, lets go of the GIL, calls the engine and converts back.
//! What users see is in `python/cuecard`, and `_native.pyi` there describes this module.

mod callbacks;
mod calls;
mod convert;
mod waiting;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use cuecard::operations::{self, Caller};
use cuecard::registry::PromptFiles;
use cuecard::store::StoreLocation;
use cuecard::{Inputs, Options, Settings};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::json;

use self::callbacks::Callbacks;
use self::calls::{Call, Outcome};
use self::convert::{raise, to_value};
use self::waiting::{Cancel, briefly, interruptibly};

/// An engine, whose records of calls are written in batches.
#[pyclass(frozen)]
struct Engine(cuecard::Engine);

/// A loaded prompt, and whom its next call is for.
#[pyclass(frozen)]
struct Prompt(cuecard::registry::Served);

/// Inputs that are ready for a prompt.
#[pyclass(frozen)]
struct Given(Inputs);

/// A prompt with inputs that are read and indexed.
#[pyclass(frozen, name = "Bound")]
struct Prepared(Arc<cuecard::BoundPrompt>);

#[pymethods]
impl Engine {
    #[new]
    fn new(path: &str, yaml: &str, store: Option<String>) -> PyResult<Self> {
        let mut settings = Settings::parse_as(path, yaml).map_err(raise)?;
        settings.store = store.map_or(settings.store, StoreLocation::parse);
        settings.calls.batched = true;
        Ok(Self(cuecard::Engine::new(settings)))
    }

    fn read_files(&self, py: Python<'_>, path: PathBuf) -> PyResult<(Prompt, String)> {
        let (prompt, files) = briefly(py, || self.0.read_files(path)).map_err(raise)?;
        Ok((Prompt::of(prompt)?, json!(files).to_string()))
    }

    fn serve(&self, py: Python<'_>, reference: &str, unit: Option<&str>) -> PyResult<Prompt> {
        briefly(py, || self.0.serve(reference, unit)).map(Prompt).map_err(raise)
    }

    fn load_inputs(&self, py: Python<'_>, prompt: &Prompt, path: PathBuf) -> PyResult<Given> {
        briefly(py, || self.0.load_inputs(&prompt.0.prompt, path)).map(Given).map_err(raise)
    }

    fn bind(
        &self,
        py: Python<'_>,
        prompt: &Prompt,
        inputs: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<Prepared> {
        let Call { engine, prompt, inputs, options, callbacks, .. } =
            Call::new(self, prompt, None, inputs, options)?;
        let bound =
            interruptibly(py, options, move |options| engine.bind(prompt, inputs, options))?;
        callbacks.check().and_then(|()| bound.map(|bound| Prepared(Arc::new(bound))).map_err(raise))
    }

    fn compile(
        &self,
        prompt: &Prompt,
        bound: Option<&Prepared>,
        inputs: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
        is_all: bool,
    ) -> PyResult<Vec<Outcome>> {
        Call::new(self, prompt, bound, inputs, options)?.compile(options.py(), is_all)
    }

    fn run(
        &self,
        prompt: &Prompt,
        bound: Option<&Prepared>,
        inputs: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
        is_all: bool,
    ) -> PyResult<Vec<Outcome>> {
        Call::new(self, prompt, bound, inputs, options)?.run(options.py(), is_all)
    }

    /// Does one of the engine's operations, and gives its result as JSON.
    fn perform(
        &self,
        name: &str,
        arguments: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<String> {
        let operation = operations::find(name)
            .ok_or_else(|| pyo3::exceptions::PyKeyError::new_err(name.to_owned()))?;
        let (engine, arguments, callbacks) =
            (self.0.clone(), to_value(arguments)?, Callbacks::default());
        let caller = convert::caller(options, &callbacks)?;
        let done = match convert::is_brief(name, &arguments) {
            true => briefly(options.py(), || operation.perform(&engine, arguments, &caller)),
            false => interruptibly(options.py(), caller.options.clone(), move |options| {
                operation.perform(
                    &engine,
                    arguments,
                    &Caller { options: options.clone(), ..caller },
                )
            })?,
        };
        callbacks
            .check()
            .and_then(|()| done.map_err(|failure| convert::raise_as(&failure, failure.error())))
    }

    fn count(&self, text: &str, options: &Bound<'_, PyDict>) -> PyResult<(usize, bool)> {
        let callbacks = Callbacks::default();
        let own = convert::caller(options, &callbacks)?.options;
        let count = briefly(options.py(), || self.0.count(text, &own)).map_err(raise)?;
        callbacks.check().map(|()| (count.tokens, count.exact))
    }

    fn transfer(&self, py: Python<'_>, path: PathBuf, is_import: bool) -> PyResult<u64> {
        let engine = self.0.clone();
        let rows = interruptibly(py, Options::default(), move |_| {
            if is_import { engine.import_file(path) } else { engine.export_file(path) }
        });
        rows?.map_err(raise)
    }

    /// Writes the records that wait, and lets go of the store until it is next needed.
    fn release(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.0.release_store()).map_err(raise)
    }
}

impl Prompt {
    fn of(prompt: cuecard::Prompt) -> PyResult<Self> {
        cuecard::registry::Served::new(Arc::new(prompt), None).map(Self).map_err(raise)
    }
}

#[pymethods]
impl Prompt {
    #[new]
    fn new(files: &str) -> PyResult<Self> {
        let files: PromptFiles =
            operations::parse(files.as_bytes()).and_then(operations::read).map_err(raise)?;
        Self::of(files.load().map_err(raise)?)
    }

    fn for_unit(&self, unit: &str) -> PyResult<Self> {
        cuecard::registry::Served::new(self.0.prompt.clone(), Some(unit)).map(Self).map_err(raise)
    }

    /// Its name, version, checksum, inputs and metadata.
    fn describe<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let (prompt, mut all) = (&self.0.prompt, json!(self.0.prompt.identity()));
        all["inputs"] = prompt
            .inputs()
            .iter()
            .map(|input| (&*input.name, json!({"type": input.kind, "optional": input.optional})))
            .collect();
        all["metadata"] = json!(prompt.metadata());
        Ok(pythonize::pythonize(py, &all)?)
    }

    fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0.prompt, &other.0.prompt)
    }

    fn warnings(&self) -> Vec<String> {
        self.0.warnings.iter().map(|warning| warning.message.clone()).collect()
    }
}

#[pyfunction]
fn find_settings(start: PathBuf) -> Option<PathBuf> {
    Settings::find(start)
}

#[pyfunction]
fn is_path(reference: PathBuf) -> bool {
    cuecard::registry::is_path(reference)
}

#[pyfunction]
#[expect(clippy::needless_pass_by_value, reason = "PyO3 makes no slices")]
fn cosine(a: Vec<f64>, b: Vec<f64>) -> PyResult<f64> {
    cuecard::embed::cosine(&a, &b).map_err(|mistake| raise(mistake.into()))
}

#[pyfunction]
#[expect(clippy::needless_pass_by_value, reason = "PyO3 makes no slices")]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| cuecard_cli::run(&arguments))
}

#[pyfunction]
fn before_fork(py: Python<'_>) {
    py.detach(cuecard::fork::before);
}

#[pyfunction]
fn after_fork(is_child: bool) {
    cuecard::fork::after(is_child);
}

#[pyfunction]
fn render_eval(run: &str, format: &str) -> PyResult<String> {
    let read =
        |error: serde_json::Error| pyo3::exceptions::PyValueError::new_err(error.to_string());
    let (run, mut text): (cuecard::eval::EvalRun, _) =
        (serde_json::from_str(run).map_err(read)?, Vec::new());
    run.write(serde_json::from_value(format.into()).map_err(read)?, &mut text)?;
    Ok(String::from_utf8(text)?)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        Cancel, Engine, Given, Outcome, Prepared, Prompt, after_fork, before_fork, command, cosine,
        find_settings, is_path, render_eval,
    };
}
