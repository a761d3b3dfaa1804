//! Runs a prompt: first the steps of its chain, then its own request or requests.

mod blocking;
mod bound;
mod caller;
mod chain;
mod estimate;
mod overflow;
mod part_cache;
mod parts;
mod record;
mod reduce;
mod request;
mod reserve;
mod state;
mod summary;
mod summary_cache;
mod tool_loop;
mod truncation;
mod usage;

use std::time::{Duration, Instant};

use cuecard_compiler::{Inputs, Prompt};
use cuecard_core::conversation::Protocol;
use cuecard_core::{Code, Diagnostic, Error, ModelInfo};

use self::caller::{ModelCaller, Route};
pub use self::estimate::Estimate;
use self::part_cache::{PartCache, has_split};
pub use self::parts::DEFAULT_CONCURRENCY;
pub use self::reserve::all_items_fit;
use self::state::{Attempt, RunFailure, RunState};
pub use self::truncation::min_text_tokens;
use crate::config::Options;
use crate::response::{Reply, RunError};
use crate::runtime::{ModelClient, Run, Runtime};

/// The result of running a prompt.
pub type RunResult<T> = Result<T, Box<RunError>>;

/// A callback that receives each chunk of a streamed response's text.
pub type TextCallback<'a> = dyn FnMut(&str) + Send + 'a;

/// A run in progress. If its future is dropped, the run is still recorded, as cancelled.
struct ActiveRun<'a> {
    run: Run<'a>,
    started_at: Instant,
    /// This is `None` once the run has ended.
    state: Option<RunState>,
}

impl ActiveRun<'_> {
    /// Ends the run and returns its result, which has not been recorded yet.
    fn finish(&mut self, outcome: Result<Vec<Reply>, RunFailure>) -> RunResult<Vec<Reply>> {
        let mut state = self.state.take().unwrap_or_default();
        outcome.map_err(|failure| {
            let replies = state.end_parts();
            // The provider bills for a cancelled request too, but never reports its usage.
            let cancelled =
                Vec::from_iter(state.in_flight().map(|Attempt { model, compiled, received }| {
                    usage::cancelled_call(
                        self.run,
                        model,
                        compiled,
                        received.as_deref().unwrap_or_default(),
                    )
                }));
            for call in &cancelled {
                self.run.options.charge(call.cost);
            }
            state.calls.extend(cancelled);
            state.into_error(failure, replies)
        })
    }
}

impl Drop for ActiveRun<'_> {
    fn drop(&mut self) {
        if self.state.is_some() && !std::thread::panicking() {
            let cancelled = Diagnostic::error(Code::Cancelled, "the call was cancelled");
            let mut outcome = self.finish(Err(cancelled.into()));
            // This may wait for the database, but a record written in the background could be lost on exit.
            self.run.record(&mut outcome, self.started_at.elapsed());
        }
    }
}

/// How many responses the caller wants.
enum ResponseMode<'a, 's> {
    /// One response, which is streamed if there is a callback.
    Single(Option<&'a mut TextCallback<'s>>),
    /// One response for each request of a split.
    All,
}

impl Runtime {
    /// Compiles `prompt`, calls the model and checks its response. The steps of a chain are run first.
    pub async fn run(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        options: &Options,
    ) -> RunResult<Reply> {
        Run::new(self, prompt, inputs, options).run_one(None).await
    }

    /// Runs `prompt` as [`Self::run`] does, and passes each chunk of the response's text to `on_text` as it arrives.
    ///
    /// Each chunk has been checked for leaks and has its masked values restored. The chunks add up to the whole
    /// response only if the run succeeds.
    pub async fn stream(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        options: &Options,
        mut on_text: impl FnMut(&str) + Send,
    ) -> RunResult<Reply> {
        Run::new(self, prompt, inputs, options).run_one(Some(&mut on_text)).await
    }

    /// Runs every request of a prompt with `overflow: split`, and returns the responses in order. Any other prompt
    /// gives one response.
    pub async fn run_all(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        options: &Options,
    ) -> RunResult<Vec<Reply>> {
        Run::new(self, prompt, inputs, options).run_all().await
    }
}

impl Run<'_> {
    /// Runs the prompt as a single request. If `on_text` is set, the response's text is streamed to it.
    pub async fn run_one(self, on_text: Option<&mut TextCallback<'_>>) -> RunResult<Reply> {
        Ok(self.execute(ResponseMode::Single(on_text)).await?.swap_remove(0))
    }

    /// Runs every request of a split, and returns the responses in order.
    pub async fn run_all(self) -> RunResult<Vec<Reply>> {
        self.execute(ResponseMode::All).await
    }

    /// Runs the prompt and records the outcome. On success there is at least one response.
    async fn execute(self, mode: ResponseMode<'_, '_>) -> RunResult<Vec<Reply>> {
        let snapshot = self.snapshot.cloned().unwrap_or_default();
        let run = Run { snapshot: Some(&snapshot), ..self };
        let mut active = ActiveRun { run, started_at: Instant::now(), state: None };
        let state = active.state.insert(RunState::default());
        // The future is large, and would otherwise be copied by every caller that wraps it.
        let outcome =
            self.options.unless_cancelled(Box::pin(run.collect_responses(mode, state))).await;
        let mut outcome = active.finish(outcome.unwrap_or_else(|cancelled| Err(cancelled.into())));
        let latency = active.started_at.elapsed();
        let record = move |run: Run<'_>| {
            run.record(&mut outcome, latency);
            outcome
        };
        run.offload(|| !run.waits_for_record(), record).await
    }

    /// Records that this call was rejected with `error` before it could run, and returns that as its outcome.
    pub fn reject(self, error: Error) -> Box<RunError> {
        let mut failed = RunState::default().into_error(error.into(), Vec::new());
        self.record_failure(&mut failed, Duration::ZERO);
        failed
    }

    /// Runs the steps of the chain and then the prompt itself.
    async fn collect_responses(
        self,
        mode: ResponseMode<'_, '_>,
        state: &mut RunState,
    ) -> Result<Vec<Reply>, RunFailure> {
        let route = Route::new(self.models()?);
        // The outermost run of a chain warns for all its steps, before any request can fail.
        if self.inherited.is_none() {
            for warning in self.runtime.retirement_warnings(self.prompt, self.options, 0) {
                state.warn(warning, self.options);
            }
        }
        if let Some(toolbox) = &self.options.tools {
            toolbox.check(self)?;
        }
        let part_cache =
            (self.client.is_none() && has_split(self.prompt)).then(|| PartCache::new(self.runtime));
        let resumable_client =
            part_cache.as_ref().map(|cache| cache as &dyn ModelClient).or(self.client);
        let from_steps = if self.prompt.steps().is_empty() {
            None
        } else {
            Box::pin(Run { client: resumable_client, ..self }.run_steps(state)).await?
        };
        let run = match &from_steps {
            Some((inputs, inherited)) => Run { inputs, inherited: Some(inherited), ..self },
            None => self,
        };
        let extended = run.extended_by_options();
        let run = extended.as_ref().map_or(run, |(prompt, inputs)| Run { prompt, inputs, ..run });
        let with_summaries = if self.prompt.summarizers().is_empty() {
            None
        } else {
            Box::pin(run.add_summaries(state)).await?
        };
        let run = match &with_summaries {
            Some((inputs, inherited)) => Run { inputs, inherited: Some(inherited), ..run },
            None => run,
        };
        let (is_split, on_text) = match mode {
            ResponseMode::Single(on_text) => (false, on_text),
            ResponseMode::All => (self.prompt.is_split(), None),
        };
        let replies = if is_split {
            let caller = ModelCaller::new(
                Run { client: resumable_client, ..run },
                route,
                state.step_manifests(),
            );
            Box::pin(parts::send_split(caller, state)).await?
        } else if let Some(toolbox) = &self.options.tools {
            vec![Box::pin(run.run_tool_loop(toolbox, route, on_text, state)).await?]
        } else {
            let mut caller = ModelCaller::new(run, route, state.step_manifests());
            vec![caller.call(on_text, state).await?]
        };
        if let Some(part_cache) = part_cache {
            part_cache.clear().await;
        }
        Ok(replies)
    }

    /// Returns the prompt and the inputs with the output type and the tools of the options, if those have any.
    fn extended_by_options(self) -> Option<(Prompt, Inputs)> {
        let Options { output, tools, .. } = self.options;
        if output.is_none() && tools.is_none() {
            return None;
        }
        let mut prompt = self.prompt.clone();
        if let Some(output) = output {
            prompt = prompt.with_output_schema(output.schema.clone());
        }
        Some(match tools {
            Some(toolbox) => prompt
                .for_tool_loop(self.inputs, toolbox.functions.iter().map(|(tool, _)| tool.clone())),
            None => (prompt, self.inputs.clone()),
        })
    }

    /// Returns the model `id`, with the API to call it through.
    fn model_with_api(self, id: &str) -> Result<ModelInfo, Diagnostic> {
        let Self { runtime, prompt, inputs, options, .. } = self;
        let model = runtime.model_info(id)?;
        Ok(match runtime.chosen_protocol(&model, Some(prompt), options) {
            Some(protocol) => model.with_protocol(protocol),
            None if prompt.needs_responses_api(&model, inputs, &options.parameters) => {
                model.with_protocol(Protocol::Responses)
            }
            None => model,
        })
    }

    /// Returns the IDs of the models to try, in order. If the call overrides the model, the prompt's fallbacks are
    /// not used, because the override may have been chosen to keep the data on premises.
    fn models(&self) -> Result<Vec<String>, Diagnostic> {
        let mut models = vec![self.runtime.model(Some(self.prompt), self.options)?.id];
        let (fallbacks, location) =
            if self.options.model.is_none() && self.options.fallback.is_empty() {
                self.prompt.fallback()
            } else {
                (&self.options.fallback[..], None)
            };
        for id in fallbacks {
            let model = self.runtime.model_info(id).map_err(|error| error.at(location.cloned()))?;
            models.push(model.id);
        }
        Ok(models)
    }
}
