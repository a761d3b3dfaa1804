//! Accumulates the usage, warnings and step results of a run, which end up in its response or its error.

use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use cuecard_compiler::{Compiled, Manifest, Step};
use cuecard_core::{Code, Diagnostic, Error, ModelInfo, Stop};

use crate::config::Options;
use crate::response::{Call, CheckedResponse, Reply, RunError, StepReply};

/// Why a run produced no usable response.
pub(super) struct RunFailure {
    pub(super) error: Error,
    /// The response that failed a check, if there was one.
    pub(super) reply: Option<Box<Reply>>,
    /// Whether to try the next model: it might succeed, and no text has been streamed that it would repeat.
    pub(super) can_fall_back: bool,
    /// How long the provider asked the client to wait before retrying.
    pub(super) retry_after: Option<Duration>,
    /// A summary of the provider's failure, if there was one.
    pub(super) provider_failure: Option<String>,
}

impl From<Error> for RunFailure {
    fn from(error: Error) -> Self {
        Self { error, reply: None, can_fall_back: false, retry_after: None, provider_failure: None }
    }
}

impl From<Diagnostic> for RunFailure {
    fn from(diagnostic: Diagnostic) -> Self {
        Error::from(diagnostic).into()
    }
}

/// A request that was sent and has not yet produced a usable response.
pub(super) struct Attempt {
    pub(super) model: ModelInfo,
    pub(super) compiled: Arc<Compiled>,
    /// The text received so far. It is `Some` only while the request is in flight.
    pub(super) received: Option<String>,
}

/// Everything that has happened since the previous response.
#[derive(Default)]
pub(super) struct RunState {
    /// The latest request, until it produces a response.
    pub(super) attempt: Option<Attempt>,
    /// The usage and cost of each request that a model answered.
    pub(super) calls: Vec<Call>,
    warnings: Vec<Diagnostic>,
    steps: Vec<StepReply>,
    /// The responses that a step received before it failed.
    failed_step_replies: Vec<Reply>,
    has_failed_step: bool,
    /// The last request of a failed step, if it got no response.
    unanswered_step: Option<Arc<Compiled>>,
}

impl RunState {
    /// Adds `warning` to the run, and passes it to the caller's listener.
    pub(super) fn warn(&mut self, warning: Diagnostic, options: &Options) {
        if let Some(on_warning) = &options.on_warning {
            on_warning(&warning);
        }
        self.warnings.push(warning);
    }

    /// Marks the current attempt as in flight.
    pub(super) fn start_receiving(&mut self) {
        if let Some(attempt) = &mut self.attempt {
            attempt.received = Some(String::new());
        }
    }

    /// Marks the current attempt as no longer in flight.
    pub(super) fn stop_receiving(&mut self) {
        if let Some(attempt) = &mut self.attempt {
            attempt.received = None;
        }
    }

    /// Keeps the streamed text `delta`, so that its usage can be estimated if the run is cancelled.
    pub(super) fn receive(&mut self, delta: &str) {
        if let Some(Attempt { received: Some(text), .. }) = &mut self.attempt {
            text.push_str(delta);
        }
    }

    /// Adds the responses to a step of the chain, and their usage.
    pub(super) fn add_steps(&mut self, steps: impl Iterator<Item = StepReply>) {
        for step in steps {
            self.calls.extend_from_slice(&step.reply.usage_summary.calls);
            self.steps.push(step);
        }
    }

    /// Returns the manifests of all steps, including nested ones.
    pub(super) fn step_manifests(&self) -> Vec<Manifest> {
        let replies = self.steps.iter().flat_map(|step| step.reply.with_steps());
        replies.map(|reply| reply.compiled.manifest.clone()).collect()
    }

    /// Builds the response from `checked`, and moves the accumulated state into it. If a check failed, the response
    /// is returned inside the failure.
    pub(super) fn take_reply(
        &mut self,
        compiled: Arc<Compiled>,
        stop: Stop,
        checked: CheckedResponse,
        options: &Options,
    ) -> Result<Reply, RunFailure> {
        let CheckedResponse {
            text,
            message,
            output,
            citations,
            unsent_citations,
            warnings,
            error,
            ..
        } = checked;
        for warning in warnings {
            self.warn(warning, options);
        }
        self.attempt = None;
        let compiled = Arc::unwrap_or_clone(compiled);
        // An unused input is a bug in the caller's program, and few callers read the manifest, so repeat it here.
        let is_unused =
            |warning: &&Diagnostic| warning.code == Code::UnusedInput && warning.location.is_none();
        self.warnings.extend(compiled.manifest.warnings.iter().filter(is_unused).cloned());
        // On failure, keep the usage and the warnings, because the run's error reports them too.
        let (calls, warnings) = if error.is_some() {
            (self.calls.clone(), self.warnings.clone())
        } else {
            (take(&mut self.calls), take(&mut self.warnings))
        };
        let usage_summary = calls.into_iter().collect();
        let steps = take(&mut self.steps);
        let reply = Reply {
            id: None,
            text,
            output,
            message,
            stop,
            citations,
            unsent_citations,
            usage_summary,
            warnings,
            steps,
            compiled,
        };
        match error {
            Some(error) => Err(RunFailure { reply: Some(Box::new(reply)), ..error.into() }),
            None => Ok(reply),
        }
    }

    /// Takes over the partial results of a `step` that failed, and returns its error as this run's failure.
    pub(super) fn fail_step(&mut self, step: &Step, failed: RunError) -> RunFailure {
        let RunError {
            error,
            reply,
            earlier,
            usage_summary,
            retry_after,
            provider_failure,
            unanswered,
            ..
        } = failed;
        self.unanswered_step = unanswered;
        self.calls.extend(usage_summary.calls);
        self.failed_step_replies = earlier;
        self.has_failed_step = true;
        let input = &step.input.name;
        let name = &step.prompt.identity().name;
        let prefix_with_step = |mut diagnostic: Diagnostic| {
            if diagnostic.is_error() {
                diagnostic.message =
                    format!("in the step `{name}`, for `{input}`: {}", diagnostic.message);
            }
            diagnostic
        };
        RunFailure {
            reply: reply.map(Box::new),
            retry_after,
            provider_failure,
            ..error.map(prefix_with_step).into()
        }
    }

    /// Builds the error of a run that ended in `failure` after it had received `replies`.
    pub(super) fn into_error(self, failure: RunFailure, replies: Vec<Reply>) -> Box<RunError> {
        let earlier_calls =
            replies.iter().flat_map(|reply| reply.usage_summary.calls.iter().cloned());
        let usage_summary = earlier_calls.chain(self.calls).collect();
        let steps = self.steps.into_iter().map(|step| step.reply);
        let earlier = steps.chain(self.failed_step_replies).chain(replies).collect();
        let error = failure.error.with_warnings(self.warnings);
        Box::new(RunError {
            id: None,
            in_step: self.has_failed_step,
            error,
            reply: failure.reply.map(|reply| *reply),
            earlier,
            usage_summary,
            retry_after: failure.retry_after,
            provider_failure: failure.provider_failure,
            unanswered: self.attempt.map(|attempt| attempt.compiled).or(self.unanswered_step),
        })
    }
}
