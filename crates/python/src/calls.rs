//! Compiles and runs prompts. A result stays in Rust, and each field is converted to Python on demand.

use std::sync::Arc;

use cuecard::conversation::Protocol;
use cuecard::{Compiled, Inputs, Options, Reply, RunResult};
use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;

use crate::callbacks::Callbacks;
use crate::errors::{to_exception, to_exception_with_report};
use crate::json::{to_python_via_json, to_value};
use crate::waiting::{block_on_interruptible, run_inline, run_interruptible};
use crate::{BoundPrompt, Engine, Prompt, convert};

/// One compile or run, with its arguments converted so that it can proceed without the GIL.
pub(crate) struct Call {
    pub(crate) engine: cuecard::Engine,
    pub(crate) prompt: Arc<cuecard::Prompt>,
    /// The prompt with its bound inputs, if `bind` was called. It is then used instead of `prompt`.
    bound: Option<Arc<cuecard::BoundPrompt>>,
    pub(crate) inputs: Inputs,
    pub(crate) options: Options,
    pub(crate) callbacks: Callbacks,
    /// The Python function that receives the response's text as it is streamed.
    on_text: Option<Py<PyAny>>,
    /// Whether the call may compute or wait for embeddings for long enough that Ctrl-C must interrupt it.
    may_be_slow: bool,
}

impl Call {
    pub(crate) fn new(
        engine: &Engine,
        Prompt(served): &Prompt,
        bound: Option<&BoundPrompt>,
        inputs: &Bound<'_, PyAny>,
        keywords: &Bound<'_, PyDict>,
    ) -> PyResult<Self> {
        let (inputs, has_large_files) = convert::inputs(inputs, &served.prompt)?;
        let callbacks = Callbacks::default();
        Ok(Self {
            engine: engine.0.clone(),
            prompt: served.prompt.clone(),
            bound: bound.map(|bound| bound.0.clone()),
            inputs,
            options: Options {
                record: Some(served.attribution.clone()),
                ..convert::caller(keywords, &callbacks)?.options
            },
            on_text: keywords
                .get_item(pyo3::intern!(keywords.py(), "_on_text"))?
                .map(Bound::unbind),
            callbacks,
            may_be_slow: has_large_files || engine.0.settings().embeddings.is_some(),
        })
    }

    /// Compiles the prompt. The result has one element unless `allow_split` is set, in which case a prompt with
    /// `overflow: split` may produce several requests.
    pub(crate) fn compile(self, py: Python<'_>, allow_split: bool) -> PyResult<Vec<CallResult>> {
        let Self { engine, prompt, bound, inputs, options, callbacks, may_be_slow, .. } = self;
        let work = move |options: &Options| match (bound, allow_split) {
            (Some(bound), true) => bound.compile_all(&inputs, options),
            (Some(bound), false) => bound.compile(&inputs, options).map(|compiled| vec![compiled]),
            (None, true) => engine.compile_all(&prompt, &inputs, options),
            (None, false) => {
                engine.compile(&prompt, &inputs, options).map(|compiled| vec![compiled])
            }
        };
        let requests = if may_be_slow {
            run_interruptible(py, options, work)?
        } else {
            run_inline(py, || work(&options))
        };
        callbacks.raise_saved()?;
        let requests = requests.map_err(to_exception)?;
        Ok(requests
            .into_iter()
            .map(|compiled| CallResult(CallResultKind::Compiled(Box::new(compiled))))
            .collect())
    }

    /// Runs the prompt. `allow_split` has the same meaning as for [`Self::compile`].
    pub(crate) fn run(mut self, py: Python<'_>, allow_split: bool) -> PyResult<Vec<CallResult>> {
        let callbacks = self.callbacks.clone();
        let mut options = std::mem::take(&mut self.options);
        let cancel = options.cancel.get_or_insert_default().clone();
        let result = if self.may_be_slow {
            run_interruptible(py, options, move |options| {
                cuecard::block_on(self.run_async(options, allow_split))
            })?
        } else {
            py.detach(|| block_on_interruptible(self.run_async(&options, allow_split), &cancel))?
        };
        callbacks.raise_saved()?;
        let replies = result.map_err(|failed| to_exception_with_report(&failed, &failed.error))?;
        Ok(replies
            .into_iter()
            .map(|reply| CallResult(CallResultKind::Reply(Box::new(reply))))
            .collect())
    }

    async fn run_async(&self, options: &Options, allow_split: bool) -> RunResult<Vec<Reply>> {
        let Self { engine, prompt, inputs, callbacks, .. } = self;
        let on_text = self.on_text.as_ref().map(|on_text| {
            |text: &str| {
                callbacks.call(|py| on_text.call1(py, (text,)).map(drop)).unwrap_or_default();
            }
        });
        let result = match (&self.bound, on_text) {
            (Some(bound), _) if allow_split => return bound.run_all(inputs, options).await,
            (None, _) if allow_split => return engine.run_all(prompt, inputs, options).await,
            (Some(bound), Some(on_text)) => bound.stream(inputs, options, on_text).await,
            (Some(bound), None) => bound.run(inputs, options).await,
            (None, Some(on_text)) => engine.stream(prompt, inputs, options, on_text).await,
            (None, None) => engine.run(prompt, inputs, options).await,
        };
        result.map(|reply| vec![reply])
    }
}

/// The content of a [`CallResult`]: the result of a compile, or of a run.
enum CallResultKind {
    Compiled(Box<Compiled>),
    Reply(Box<Reply>),
}

/// A compiled request and, if it was run, the model's response.
#[pyclass(frozen)]
pub(crate) struct CallResult(CallResultKind);

impl CallResult {
    fn compiled(&self) -> &Compiled {
        match &self.0 {
            CallResultKind::Compiled(compiled) => compiled,
            CallResultKind::Reply(reply) => &reply.compiled,
        }
    }
}

#[pymethods]
impl CallResult {
    /// Converts the field `name` of the result's JSON to a Python value. The name `all` selects the whole result.
    fn field<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        // Some provider APIs hold a tool call's arguments as raw JSON, which only serde_json can serialize.
        let is_chat_protocol = self.compiled().request.protocol() == Protocol::Chat;
        Ok(match (name, &self.0) {
            ("all", CallResultKind::Reply(reply)) => return to_python_via_json(py, reply),
            ("all", CallResultKind::Compiled(compiled)) => return to_python_via_json(py, compiled),
            ("request", _) if !is_chat_protocol => {
                return to_python_via_json(py, &self.compiled().request);
            }
            ("request", _) => pythonize(py, &self.compiled().request),
            ("manifest", _) => pythonize(py, &self.compiled().manifest),
            ("id", CallResultKind::Reply(reply)) => pythonize(py, &reply.id),
            ("text", CallResultKind::Reply(reply)) => pythonize(py, &reply.text),
            ("output", CallResultKind::Reply(reply)) => pythonize(py, &reply.output),
            ("message", CallResultKind::Reply(reply)) => pythonize(py, &reply.message),
            ("citations", CallResultKind::Reply(reply)) => pythonize(py, &reply.citations),
            ("usage", CallResultKind::Reply(reply)) => pythonize(py, &reply.usage_summary.usage),
            ("cost", CallResultKind::Reply(reply)) => pythonize(py, &reply.usage_summary.cost),
            ("warnings", CallResultKind::Reply(reply)) => pythonize(py, &reply.warnings),
            _ => return Err(PyAttributeError::new_err(name.to_owned())),
        }?)
    }

    /// Replaces the placeholders in a response's text with the values that were masked.
    fn restore_text(&self, reply: &str) -> String {
        self.compiled().restore_text(reply)
    }

    /// Replaces the placeholders in a response message with the values that were masked.
    fn restore_message<'py>(&self, reply: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let message =
            cuecard_api::operations::deserialize(to_value(reply)?).map_err(to_exception)?;
        Ok(pythonize(reply.py(), &self.compiled().restore(&message).map_err(to_exception)?)?)
    }
}
