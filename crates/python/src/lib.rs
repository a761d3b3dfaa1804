//! The native module of the Python package. Each function converts its arguments, releases the GIL, calls the
//! engine and converts the result. The public API is in `python/cuecard`, where `_native.pyi` describes this module.

mod callbacks;
mod calls;
mod convert;
mod errors;
mod json;
mod results;
mod task;
mod waiting;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;

use cuecard::registry::PromptFiles;
use cuecard::store::StoreLocation;
use cuecard::{Inputs, Options, Settings};
use cuecard_api::{Caller, JsonOperation, operations};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde_json::json;

use self::callbacks::Callbacks;
use self::calls::Call;
use self::errors::{to_exception, to_exception_with_report};
use self::json::to_value;
use self::results::CallResult;
use self::task::{PendingCall, Task};
use self::waiting::{run_inline, run_interruptible};

/// An engine that writes its call records in batches.
#[pyclass(frozen)]
struct Engine(cuecard::Engine);

/// A loaded prompt, with the user and A/B test variant that its next call is attributed to.
#[pyclass(frozen)]
struct Prompt(cuecard::registry::Served);

/// Inputs that were loaded from a file for a prompt.
#[pyclass(frozen)]
struct LoadedInputs(Inputs);

/// A prompt bound to inputs that are already parsed and indexed.
#[pyclass(frozen)]
struct BoundPrompt(Arc<cuecard::BoundPrompt>);

#[pymethods]
impl Engine {
    /// Creates an engine from the settings `yaml`, which were read from `path`. `store` overrides their database.
    #[new]
    fn new(path: &str, yaml: &str, store: Option<String>) -> PyResult<Self> {
        let mut settings = Settings::parse_as(path, yaml).map_err(to_exception)?;
        settings.store = store.map_or(settings.store, StoreLocation::parse);
        settings.calls.batched = true;
        Ok(Self(cuecard::Engine::new(settings)))
    }

    /// Loads a prompt file. Also returns the text of its files as JSON, from which a `Prompt` can be rebuilt.
    fn read_files(&self, py: Python<'_>, path: PathBuf) -> PyResult<(Prompt, String)> {
        let (prompt, files) = run_inline(py, || self.0.read_files(path)).map_err(to_exception)?;
        Ok((Prompt::from_loaded(prompt)?, json!(files).to_string()))
    }

    /// Resolves a prompt reference. In a running A/B test, `unit` is the user ID that selects the variant.
    fn serve(&self, py: Python<'_>, reference: &str, unit: Option<&str>) -> PyResult<Prompt> {
        run_inline(py, || self.0.serve(reference, unit)).map(Prompt).map_err(to_exception)
    }

    fn load_inputs(
        &self,
        py: Python<'_>,
        prompt: &Prompt,
        path: PathBuf,
    ) -> PyResult<LoadedInputs> {
        run_inline(py, || self.0.load_inputs(&prompt.0.prompt, path))
            .map(LoadedInputs)
            .map_err(to_exception)
    }

    fn bind(
        &self,
        py: Python<'_>,
        prompt: &Prompt,
        inputs: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<BoundPrompt> {
        let Call { engine, prompt, inputs, options, callbacks, .. } =
            Call::new(self, prompt, None, inputs, options)?;
        let bound =
            run_interruptible(py, options, move |options| engine.bind(prompt, inputs, options))?;
        callbacks.raise_saved()?;
        Ok(BoundPrompt(Arc::new(bound.map_err(to_exception)?)))
    }

    fn compile(
        &self,
        prompt: &Prompt,
        bound: Option<&BoundPrompt>,
        inputs: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
        allow_split: bool,
    ) -> PyResult<Vec<CallResult>> {
        Call::new(self, prompt, bound, inputs, options)?.compile(options.py(), allow_split)
    }

    fn start(
        &self,
        prompt: &Prompt,
        bound: Option<&BoundPrompt>,
        inputs: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
        allow_split: bool,
        is_streamed: bool,
    ) -> PyResult<Task> {
        Ok(Call::new(self, prompt, bound, inputs, options)?.start(allow_split, is_streamed))
    }

    /// Runs a batch on the file `rows`, and returns its summary as JSON.
    fn batch(
        &self,
        prompt: &Prompt,
        bound: Option<&BoundPrompt>,
        inputs: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
        rows: &Bound<'_, PyAny>,
        arguments: &Bound<'_, PyAny>,
    ) -> PyResult<String> {
        let rows = convert::attachments(rows)?.swap_remove(0);
        let arguments = operations::deserialize(to_value(arguments)?).map_err(to_exception)?;
        Call::new(self, prompt, bound, inputs, options)?.batch(options.py(), rows, arguments)
    }

    /// Runs the engine operation `name` and returns its result as JSON.
    fn perform(
        &self,
        name: &str,
        arguments: &Bound<'_, PyAny>,
        options: &Bound<'_, PyDict>,
    ) -> PyResult<String> {
        let operation = JsonOperation::find(name)
            .ok_or_else(|| pyo3::exceptions::PyKeyError::new_err(name.to_owned()))?;
        let engine = self.0.clone();
        let arguments = to_value(arguments)?;
        let callbacks = Callbacks::default();
        let caller = convert::caller(options, &callbacks)?;
        let result = if convert::is_quick(name, &arguments) {
            run_inline(options.py(), || operation.perform(&engine, arguments, &caller))
        } else {
            run_interruptible(options.py(), caller.options.clone(), move |options| {
                let caller = Caller { options: options.clone(), ..caller };
                operation.perform(&engine, arguments, &caller)
            })?
        };
        callbacks.raise_saved()?;
        result.map_err(|error| to_exception_with_report(&error, error.error()))
    }

    /// Returns the number of tokens in `text`, and whether that number is exact.
    fn count(&self, text: &str, options: &Bound<'_, PyDict>) -> PyResult<(usize, bool)> {
        let callbacks = Callbacks::default();
        let count_options = convert::caller(options, &callbacks)?.options;
        let count = run_inline(options.py(), || self.0.count(text, &count_options))
            .map_err(to_exception)?;
        callbacks.raise_saved()?;
        Ok((count.tokens, count.exact))
    }

    /// Exports the database to a new file, and returns the number of rows.
    fn export_file(&self, py: Python<'_>, path: PathBuf) -> PyResult<u64> {
        let engine = self.0.clone();
        run_interruptible(py, Options::default(), move |_| engine.export_file(path))?
            .map_err(to_exception)
    }

    /// Imports an export into an empty database, and returns the number of rows.
    fn import_file(&self, py: Python<'_>, path: PathBuf) -> PyResult<u64> {
        let engine = self.0.clone();
        run_interruptible(py, Options::default(), move |_| engine.import_file(path))?
            .map_err(to_exception)
    }

    /// Writes pending call records and closes the database until it is next needed.
    fn release(&self, py: Python<'_>) -> PyResult<()> {
        py.detach(|| self.0.release_store()).map_err(to_exception)
    }
}

impl Prompt {
    fn from_loaded(prompt: cuecard::Prompt) -> PyResult<Self> {
        cuecard::registry::Served::new(Arc::new(prompt), None).map(Self).map_err(to_exception)
    }
}

#[pymethods]
impl Prompt {
    /// Loads a prompt from the JSON that `Engine.read_files` returns.
    #[new]
    fn new(files: &str) -> PyResult<Self> {
        let files: PromptFiles = operations::parse_json(files.as_bytes())
            .and_then(operations::deserialize)
            .map_err(to_exception)?;
        Self::from_loaded(files.load().map_err(to_exception)?)
    }

    /// Returns this prompt with its calls attributed to the user or account ID `unit`.
    fn for_unit(&self, unit: &str) -> PyResult<Self> {
        cuecard::registry::Served::new(self.0.prompt.clone(), Some(unit))
            .map(Self)
            .map_err(to_exception)
    }

    /// Returns the prompt's name, version, checksum, inputs and metadata.
    fn describe<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let prompt = &self.0.prompt;
        let mut description = json!(prompt.identity());
        description["inputs"] = prompt
            .inputs()
            .iter()
            .map(|input| (&*input.name, json!({"type": input.kind, "optional": input.optional})))
            .collect();
        description["metadata"] = json!(prompt.metadata());
        Ok(pythonize::pythonize(py, &description)?)
    }

    /// Returns whether both objects share one loaded prompt.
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
#[expect(clippy::needless_pass_by_value, reason = "PyO3 cannot extract slices")]
fn cosine(a: Vec<f64>, b: Vec<f64>) -> PyResult<f64> {
    cuecard::embed::cosine(&a, &b).map_err(|error| to_exception(error.into()))
}

/// Runs the command line and returns its exit code.
#[pyfunction]
#[expect(clippy::needless_pass_by_value, reason = "PyO3 cannot extract slices")]
fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| cuecard_cli::run(&arguments))
}

/// Prepares the engine for `os.fork`, which must be followed by `after_fork` in both processes.
#[pyfunction]
fn before_fork(py: Python<'_>) {
    py.detach(cuecard::fork::before);
}

#[pyfunction]
fn after_fork(is_child: bool) {
    cuecard::fork::after(is_child);
}

/// Converts an eval run from JSON to a report in `format`.
#[pyfunction]
fn render_eval(run: &str, format: &str) -> PyResult<String> {
    let value_error =
        |error: serde_json::Error| pyo3::exceptions::PyValueError::new_err(error.to_string());
    let run: cuecard::eval::EvalRun = serde_json::from_str(run).map_err(value_error)?;
    let mut text = Vec::new();
    run.write(serde_json::from_value(format.into()).map_err(value_error)?, &mut text)?;
    Ok(String::from_utf8(text)?)
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        BoundPrompt, CallResult, Engine, LoadedInputs, PendingCall, Prompt, Task, after_fork,
        before_fork, command, cosine, find_settings, is_path, render_eval,
    };
}
