//! Compiles a prompt, starts its run, or runs it on the rows of a batch.

use std::path::PathBuf;
use std::sync::Arc;

use cuecard::batch::BatchOptions;
use cuecard::{Attachment, Inputs, Options, Reply, RunResult};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use serde::Deserialize;
use serde_json::json;

use crate::callbacks::Callbacks;
use crate::errors::to_exception;
use crate::results::CallResult;
use crate::task::{Events, Task};
use crate::waiting::{run_inline, run_interruptible};
use crate::{BoundPrompt, Engine, Prompt, convert};

/// The arguments of `Prompt.batch`, apart from the options of each run.
#[derive(Deserialize)]
pub(crate) struct BatchArguments {
    output: Option<PathBuf>,
    dir: Option<PathBuf>,
    rate_limit: Option<f64>,
    max_cost: Option<f64>,
    dry_run: bool,
    fresh: bool,
}

/// One compile or run, with its arguments converted so that it can proceed without the GIL.
pub(crate) struct Call {
    pub(crate) engine: cuecard::Engine,
    pub(crate) prompt: Arc<cuecard::Prompt>,
    /// The prompt with its bound inputs, if `bind` was called. It is then used instead of `prompt`.
    bound: Option<Arc<cuecard::BoundPrompt>>,
    pub(crate) inputs: Inputs,
    pub(crate) options: Options,
    pub(crate) callbacks: Callbacks,
    events: Events,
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
        let events = Events::default();
        Ok(Self {
            engine: engine.0.clone(),
            prompt: served.prompt.clone(),
            bound: bound.map(|bound| bound.0.clone()),
            inputs,
            options: Options {
                record: Some(served.attribution.clone()),
                tools: keywords
                    .get_item(pyo3::intern!(keywords.py(), "_tools"))?
                    .map(|tools| convert::toolbox(&tools, &events))
                    .transpose()?,
                ..convert::caller(keywords, &callbacks)?.options
            },
            events,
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
        Ok(requests.into_iter().map(CallResult::from).collect())
    }

    /// Returns the task of a run, which starts when it is first polled. `allow_split` has the same meaning as for
    /// [`Self::compile`].
    pub(crate) fn start(mut self, allow_split: bool, is_streamed: bool) -> Task {
        let cancel = self.options.cancel.get_or_insert_default().clone();
        let events = self.events.clone();
        let callbacks = self.callbacks.clone();
        Task::new(Box::pin(self.run(allow_split, is_streamed)), events, cancel, callbacks)
    }

    async fn run(self, allow_split: bool, is_streamed: bool) -> RunResult<Vec<Reply>> {
        let Self { engine, prompt, inputs, options, events, .. } = &self;
        let on_text = is_streamed.then_some(|text: &str| events.push_text(text));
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

    /// Runs a batch with the bound inputs, and returns its summary as JSON.
    pub(crate) fn batch(
        self,
        py: Python<'_>,
        rows: Attachment,
        arguments: BatchArguments,
    ) -> PyResult<String> {
        let Self { engine, prompt, bound, inputs, options, callbacks, .. } = self;
        let BatchArguments { output, dir, rate_limit, max_cost, dry_run, fresh } = arguments;
        let run_batch = move |options: &Options| {
            let prompt =
                bound.map_or_else(|| engine.bind(prompt, inputs, options).map(Arc::new), Ok)?;
            let options = BatchOptions { run: options.clone(), rate_limit, max_cost, fresh, dir };
            match output {
                Some(path) if !dry_run => engine.batch(&prompt, &rows, path, &options),
                path => engine.estimate_batch(&prompt, &rows, path.as_deref(), &options),
            }
        };
        let summary = run_interruptible(py, options, |options| {
            cuecard_cli::with_bar("running", options.clone(), run_batch)
        })?;
        callbacks.raise_saved()?;
        Ok(json!(summary.map_err(to_exception)?).to_string())
    }
}
