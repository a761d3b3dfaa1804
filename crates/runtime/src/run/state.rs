//! Accumulates the usage, warnings and step results of a run, which end up in its response or its error.

use serde_json::Value;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use cuecard_compiler::{Compiled, Inherited, Manifest, Step};
use cuecard_core::{ChatMessage, Code, Diagnostic, Error, ModelInfo, Stop};

use crate::config::Options;
use crate::response::{Call, CallCheck, CheckedResponse, Reply, RunError, StepReply};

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
    /// Whether the failure belongs to a step of the chain.
    pub(super) in_step: bool,
}

impl RunFailure {
    /// Marks this as the failure of `step`, and names the step in its errors.
    pub(super) fn of_step(self, step: &Step) -> Self {
        let input = &step.input.name;
        let name = &step.prompt.identity().name;
        let prefix_with_step = |mut diagnostic: Diagnostic| {
            if diagnostic.is_error() {
                diagnostic.message =
                    format!("in the step `{name}`, for `{input}`: {}", diagnostic.message);
            }
            diagnostic
        };
        Self {
            error: self.error.map(prefix_with_step),
            in_step: true,
            can_fall_back: false,
            ..self
        }
    }
}

impl From<Error> for RunFailure {
    fn from(error: Error) -> Self {
        Self {
            error,
            reply: None,
            can_fall_back: false,
            retry_after: None,
            provider_failure: None,
            in_step: false,
        }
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
    /// The last request of a failed step, if it got no response.
    unanswered_step: Option<Arc<Compiled>>,
    /// The state and the responses of each of the requests that are being sent concurrently.
    pub(super) parts: Vec<(RunState, Vec<Reply>)>,
    /// The requests of those parts that were still in flight when the run ended.
    abandoned: Vec<Attempt>,
    /// The tool calls and results that a tool loop has completed.
    pub(super) messages: Vec<ChatMessage>,
    /// The result of checking each tool call of the latest response.
    pub(super) call_checks: Vec<CallCheck>,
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

    /// Adds the `replies` to a `step` of the chain with their usage, and adds the values that they masked to `inherited`.
    /// Returns the JSON output or the text of each.
    pub(super) fn add_step_replies(
        &mut self,
        step: &Step,
        replies: Vec<Reply>,
        inherited: &mut Inherited,
    ) -> Result<Vec<Value>, RunFailure> {
        let calls_tools = replies.iter().any(|reply| !reply.message.tool_calls.is_empty());
        let mut values = Vec::with_capacity(replies.len());
        for reply in replies {
            values.push(reply.output.clone().unwrap_or_else(|| reply.text.as_str().into()));
            inherited.add(&reply.compiled);
            self.calls.extend_from_slice(&reply.usage_summary.calls);
            self.steps.push(StepReply { input: Arc::clone(&step.input.name), reply });
        }
        if calls_tools {
            let message =
                format!("the step for `{}` calls a tool, and so has no result", step.input.name);
            let hint = "run that prompt separately, and pass its result as the input";
            return Err(Diagnostic::error(Code::ReplyToolCall, message).hint(hint).into());
        }
        Ok(values)
    }

    /// Returns the manifests of all steps, including nested ones.
    pub(super) fn step_manifests(&self) -> Arc<[Manifest]> {
        let replies = self.steps.iter().flat_map(|step| step.reply.with_steps());
        replies.map(|reply| reply.compiled.manifest.clone()).collect()
    }

    /// Ends the concurrent parts, and returns their responses in order. This state takes over what the others left.
    pub(super) fn end_parts(&mut self) -> Vec<Reply> {
        let mut all_replies = Vec::new();
        for (part, replies) in take(&mut self.parts) {
            all_replies.extend(replies);
            self.calls.extend(part.calls);
            self.warnings.extend(part.warnings);
            match part.attempt {
                Some(attempt) if attempt.received.is_some() => self.abandoned.push(attempt),
                attempt => self.attempt = self.attempt.take().or(attempt),
            }
        }
        all_replies
    }

    /// Iterates over the requests that are in flight.
    pub(super) fn in_flight(&self) -> impl Iterator<Item = &Attempt> {
        self.attempt.iter().chain(&self.abandoned).filter(|attempt| attempt.received.is_some())
    }

    /// Moves what has happened so far to the start of `reply`'s own usage, warnings and steps.
    pub(super) fn move_into(&mut self, reply: &mut Reply) {
        reply.usage_summary =
            take(&mut self.calls).into_iter().chain(take(&mut reply.usage_summary.calls)).collect();
        reply.warnings.splice(0..0, take(&mut self.warnings));
        reply.steps.splice(0..0, take(&mut self.steps));
    }

    /// Takes back what [`Self::take_reply`] moved into `reply`, because the run goes on, and keeps `reply` as a step for
    /// `input`. The first `earlier_calls` of its usage belong to earlier responses.
    pub(super) fn continue_after(
        &mut self,
        mut reply: Reply,
        input: &str,
        earlier_calls: usize,
    ) -> &Reply {
        self.calls = take(&mut reply.usage_summary.calls);
        reply.usage_summary = self.calls[earlier_calls..].iter().cloned().collect();
        self.warnings = take(&mut reply.warnings);
        // The next response adds this warning again.
        self.warnings.retain(|warning| warning.code != Code::UnusedInput);
        self.steps = take(&mut reply.steps);
        &self.steps.push_mut(StepReply { input: input.into(), reply }).reply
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
            call_checks,
            findings,
            ..
        } = checked;
        self.call_checks = call_checks;
        for warning in warnings {
            self.warn(warning, options);
        }
        self.attempt = None;
        let mut compiled = Arc::unwrap_or_clone(compiled);
        compiled.manifest.findings.extend(findings.iter().map(Into::into));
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
            messages: vec![message.clone()],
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
        RunFailure { reply: reply.map(Box::new), retry_after, provider_failure, ..error.into() }
            .of_step(step)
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
            in_step: failure.in_step,
            messages: self.messages,
            error,
            reply: failure.reply.map(|reply| *reply),
            earlier,
            usage_summary,
            retry_after: failure.retry_after,
            provider_failure: failure.provider_failure,
            unanswered: self
                .attempt
                .into_iter()
                .chain(self.abandoned)
                .next()
                .map(|attempt| attempt.compiled)
                .or(self.unanswered_step),
        })
    }
}
