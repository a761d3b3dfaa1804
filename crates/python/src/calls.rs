//! Compiles and runs. A result stays in Rust, and each part of it is converted only when it is asked for.

use std::sync::Arc;

use cuecard::{BoundPrompt, Compiled, Inputs, Options, Reply, RunResult};
use pyo3::exceptions::PyAttributeError;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use pythonize::pythonize;

use crate::callbacks::Callbacks;
use crate::convert::{self, raise, raise_as, through_json, to_value};
use crate::waiting::{briefly, interruptibly, poll};
use crate::{Engine, Prepared, Prompt};

pub(crate) struct Call {
    pub(crate) engine: cuecard::Engine,
    pub(crate) prompt: Arc<cuecard::Prompt>,
    bound: Option<Arc<BoundPrompt>>,
    pub(crate) inputs: Inputs,
    pub(crate) options: Options,
    pub(crate) callbacks: Callbacks,
    on_text: Option<Py<PyAny>>,
    /// Whether it may compute, or wait for vectors, for so long that Ctrl-C must be able to leave it.
    is_heavy: bool,
}

impl Call {
    pub(crate) fn new(
        engine: &Engine,
        Prompt(served): &Prompt,
        bound: Option<&Prepared>,
        inputs: &Bound<'_, PyAny>,
        keywords: &Bound<'_, PyDict>,
    ) -> PyResult<Self> {
        let ((inputs, has_much), callbacks) =
            (convert::inputs(inputs, &served.prompt)?, Callbacks::default());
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
            is_heavy: has_much || engine.0.settings().embeddings.is_some(),
        })
    }

    pub(crate) fn compile(self, py: Python<'_>, is_all: bool) -> PyResult<Vec<Outcome>> {
        let Self { engine, prompt, bound, inputs, options, callbacks, is_heavy, .. } = self;
        let work = move |options: &Options| match (bound, is_all) {
            (Some(bound), true) => bound.compile_all(&inputs, options),
            (Some(bound), false) => bound.compile(&inputs, options).map(|one| vec![one]),
            (None, true) => engine.compile_all(&prompt, &inputs, options),
            (None, false) => engine.compile(&prompt, &inputs, options).map(|one| vec![one]),
        };
        let all = if is_heavy {
            interruptibly(py, options, work)?
        } else {
            briefly(py, || work(&options))
        };
        callbacks.check()?;
        Ok(all
            .map_err(raise)?
            .into_iter()
            .map(|one| Outcome(Made::Compiled(Box::new(one))))
            .collect())
    }

    pub(crate) fn run(mut self, py: Python<'_>, is_all: bool) -> PyResult<Vec<Outcome>> {
        let (callbacks, mut options) = (self.callbacks.clone(), std::mem::take(&mut self.options));
        let cancel = options.cancel.get_or_insert_default().clone();
        let ran = match self.is_heavy {
            true => interruptibly(py, options, move |options| {
                cuecard::block_on(self.replies(options, is_all))
            }),
            false => py.detach(|| poll(self.replies(&options, is_all), &cancel)),
        }?;
        callbacks.check()?;
        let replies = ran.map_err(|failed| raise_as(&failed, &failed.error))?;
        Ok(replies.into_iter().map(|one| Outcome(Made::Reply(Box::new(one)))).collect())
    }

    async fn replies(&self, options: &Options, is_all: bool) -> RunResult<Vec<Reply>> {
        let Self { engine, prompt, inputs, callbacks, .. } = self;
        let on_text = self.on_text.as_ref().map(|on_text| {
            |text: &str| {
                callbacks.call(|py| on_text.call1(py, (text,)).map(drop)).unwrap_or_default();
            }
        });
        let one = match (&self.bound, on_text) {
            (Some(bound), _) if is_all => return bound.run_all(inputs, options).await,
            (None, _) if is_all => return engine.run_all(prompt, inputs, options).await,
            (Some(bound), Some(on_text)) => bound.stream(inputs, options, on_text).await,
            (Some(bound), None) => bound.run(inputs, options).await,
            (None, Some(on_text)) => engine.stream(prompt, inputs, options, on_text).await,
            (None, None) => engine.run(prompt, inputs, options).await,
        };
        one.map(|reply| vec![reply])
    }
}

enum Made {
    Compiled(Box<Compiled>),
    Reply(Box<Reply>),
}

/// A compiled request, and the reply to it if it was run.
#[pyclass(frozen)]
pub(crate) struct Outcome(Made);

impl Outcome {
    fn compiled(&self) -> &Compiled {
        match &self.0 {
            Made::Compiled(compiled) => compiled,
            Made::Reply(reply) => &reply.compiled,
        }
    }
}

#[pymethods]
impl Outcome {
    /// The field `name` of its JSON.
    fn field<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
        // Other APIs have a tool call's arguments as raw JSON, which only serde_json can write.
        let is_plain = self.compiled().request.api.replay_key().is_none();
        Ok(match (name, &self.0) {
            ("all", Made::Reply(reply)) => return through_json(py, reply),
            ("all", Made::Compiled(compiled)) => return through_json(py, compiled),
            ("request", _) if !is_plain => return through_json(py, &self.compiled().request),
            ("request", _) => pythonize(py, &self.compiled().request),
            ("manifest", _) => pythonize(py, &self.compiled().manifest),
            ("id", Made::Reply(reply)) => pythonize(py, &reply.id),
            ("text", Made::Reply(reply)) => pythonize(py, &reply.text),
            ("output", Made::Reply(reply)) => pythonize(py, &reply.output),
            ("message", Made::Reply(reply)) => pythonize(py, &reply.message),
            ("citations", Made::Reply(reply)) => pythonize(py, &reply.citations),
            ("usage", Made::Reply(reply)) => pythonize(py, &reply.bill.usage),
            ("cost", Made::Reply(reply)) => pythonize(py, &reply.bill.cost),
            ("warnings", Made::Reply(reply)) => pythonize(py, &reply.warnings),
            _ => return Err(PyAttributeError::new_err(name.to_owned())),
        }?)
    }

    fn restore_text(&self, reply: &str) -> String {
        self.compiled().restore_text(reply)
    }

    fn restore_message<'py>(&self, reply: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let message = cuecard::operations::read(to_value(reply)?).map_err(raise)?;
        Ok(pythonize(reply.py(), &self.compiled().restore(&message).map_err(raise)?)?)
    }
}
