//! Runs a prompt: first the steps of its chain, then its own request or requests.

mod blocking;
mod bound;
mod caller;
mod chain;
mod overflow;
mod record;
mod request;
mod reserve;
mod state;
mod summary;
mod summary_cache;
mod truncation;
mod usage;

use std::time::{Duration, Instant};

use cuecard_compiler::{Inputs, Prompt, SplitPosition};
use cuecard_core::{Code, Diagnostic, Error};

use self::caller::ModelCaller;
pub use self::reserve::all_items_fit;
use self::state::{Attempt, RunFailure, RunState};
pub use self::truncation::min_text_tokens;
use crate::config::Options;
use crate::response::{Reply, RunError};
use crate::runtime::{Run, Runtime};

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
    replies: Vec<Reply>,
}

impl ActiveRun<'_> {
    /// Ends the run and returns its result, which has not been recorded yet.
    fn finish(&mut self, outcome: Result<(), RunFailure>) -> RunResult<Vec<Reply>> {
        let mut state = self.state.take().unwrap_or_default();
        let replies = std::mem::take(&mut self.replies);
        // The provider bills for a cancelled request too, but never reports its usage.
        if let Some(Attempt { model, compiled, received: Some(text) }) = &state.attempt {
            state.calls.push(usage::cancelled_call(self.run, model, compiled, text));
        }
        match outcome {
            Ok(()) => Ok(replies),
            Err(failure) => Err(state.into_error(failure, replies)),
        }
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
        let mut active =
            ActiveRun { run, started_at: Instant::now(), state: None, replies: Vec::new() };
        let state = active.state.insert(RunState::default());
        let outcome = self
            .options
            .unless_cancelled(run.collect_responses(mode, state, &mut active.replies))
            .await;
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

    /// Runs the steps of the chain and then the prompt itself. Each response is added to `replies` as it arrives,
    /// so that it is kept if a later request fails.
    async fn collect_responses(
        self,
        mut mode: ResponseMode<'_, '_>,
        state: &mut RunState,
        replies: &mut Vec<Reply>,
    ) -> Result<(), RunFailure> {
        let models = self.models()?;
        // The outermost run of a chain warns for all its steps, before any request can fail.
        if self.inherited.is_none() {
            for warning in self.runtime.retirement_warnings(self.prompt, self.options, 0) {
                state.warn(warning, self.options);
            }
        }
        let from_steps = self.run_steps(state).await?;
        let run = match &from_steps {
            Some((inputs, inherited)) => Run { inputs, inherited: Some(inherited), ..self },
            None => self,
        };
        let with_summaries = if self.prompt.summarizers().is_empty() {
            None
        } else {
            Box::pin(run.add_summaries(state)).await?
        };
        let run = match &with_summaries {
            Some((inputs, inherited)) => Run { inputs, inherited: Some(inherited), ..self },
            None => run,
        };
        let mut caller = ModelCaller::new(
            run,
            models,
            matches!(mode, ResponseMode::All),
            state.step_manifests(),
        );
        let mut next_offset = Some(0);
        while let Some(offset) = next_offset {
            let on_text = if let ResponseMode::Single(on_text) = &mut mode {
                on_text.as_deref_mut()
            } else {
                None
            };
            let (reply, next) = caller.call(offset, on_text, state).await?;
            replies.push(reply);
            next_offset = next;
        }
        if self.prompt.is_split() {
            let total = replies.len();
            for (reply, number) in replies.iter_mut().zip(1..) {
                reply.compiled.manifest.split = Some(SplitPosition { number, of: total });
            }
        }
        Ok(())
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
