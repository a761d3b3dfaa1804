//! What has happened on the way to a reply. It ends up on that reply, or on the error.

use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use cuecard_compiler::{Compiled, Manifest, Step};
use cuecard_core::{Code, Diagnostic, Error, ModelInfo, Stop};

use crate::options::Options;
use crate::reply::{Call, Judged, Reply, RunError, StepReply};

/// Why there is no reply to give.
pub(super) struct Fault {
    pub(super) error: Error,
    /// The one that failed a check.
    pub(super) reply: Option<Box<Reply>>,
    /// Whether another model may do better, and nothing has been given that would then be given twice.
    pub(super) is_models_own: bool,
    pub(super) retry_after: Option<Duration>,
    /// How the provider failed, if it did.
    pub provider_failure: Option<String>,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self { error, reply: None, is_models_own: false, retry_after: None, provider_failure: None }
    }
}

impl From<Diagnostic> for Fault {
    fn from(diagnostic: Diagnostic) -> Self {
        Error::from(diagnostic).into()
    }
}

/// A request that was sent, and has not led to a reply.
pub(super) struct Attempt {
    pub(super) model: ModelInfo,
    pub(super) compiled: Arc<Compiled>,
    /// While the provider is working on it, the text that has come so far.
    pub(super) received: Option<String>,
}

/// All since the last reply.
#[derive(Default)]
pub(super) struct Journal {
    pub(super) attempt: Option<Attempt>,
    pub(super) calls: Vec<Call>,
    warnings: Vec<Diagnostic>,
    steps: Vec<StepReply>,
    /// The replies that a step had got before it failed.
    orphans: Vec<Reply>,
    has_failed_step: bool,
    unanswered_step: Option<Arc<Compiled>>,
}

impl Journal {
    pub(super) fn warn(&mut self, warning: Diagnostic, options: &Options) {
        options.on_warning.iter().for_each(|tell| tell(&warning));
        self.warnings.push(warning);
    }

    /// Notes that the provider has started on the current attempt, or with none, that it has ended.
    pub(super) fn set_received(&mut self, received: Option<String>) {
        if let Some(attempt) = &mut self.attempt {
            attempt.received = received;
        }
    }

    pub(super) fn receive(&mut self, piece: &str) {
        if let Some(Attempt { received: Some(text), .. }) = &mut self.attempt {
            text.push_str(piece);
        }
    }

    pub(super) fn add_steps(&mut self, steps: impl Iterator<Item = StepReply>) {
        for step in steps {
            self.calls.extend_from_slice(&step.reply.bill.calls);
            self.steps.push(step);
        }
    }

    /// Those of the steps, and of their own steps.
    pub(super) fn step_manifests(&self) -> Vec<&Manifest> {
        let replies = self.steps.iter().flat_map(|step| step.reply.with_steps());
        replies.map(|reply| &reply.compiled.manifest).collect()
    }

    /// The reply that was `judged`, which takes over all that has been noted.
    pub(super) fn reply(
        &mut self,
        compiled: Arc<Compiled>,
        stop: Stop,
        judged: Judged,
        options: &Options,
    ) -> Result<Reply, Fault> {
        let Judged { text, message, output, citations, unsent_citations, warnings, fault, .. } =
            judged;
        warnings.into_iter().for_each(|warning| self.warn(warning, options));
        self.attempt = None;
        let compiled = Arc::unwrap_or_clone(compiled);
        // Few callers read the manifest, and a value that went nowhere is a mistake in their program.
        let is_unused =
            |warning: &&Diagnostic| warning.code == Code::UnusedInput && warning.place.is_none();
        self.warnings.extend(compiled.manifest.warnings.iter().filter(is_unused).cloned());
        // An error has the whole bill and all the warnings too.
        let (calls, warnings) = match fault {
            Some(_) => (self.calls.clone(), self.warnings.clone()),
            None => (take(&mut self.calls), take(&mut self.warnings)),
        };
        let (bill, steps) = (calls.into_iter().collect(), take(&mut self.steps));
        let reply = Reply {
            id: None,
            text,
            output,
            message,
            stop,
            citations,
            unsent_citations,
            bill,
            warnings,
            steps,
            compiled,
        };
        match fault {
            Some(fault) => Err(Fault { reply: Some(Box::new(reply)), ..fault.into() }),
            None => Ok(reply),
        }
    }

    pub(super) fn failed_step(&mut self, step: &Step, failed: RunError) -> Fault {
        let RunError {
            error, reply, earlier, bill, retry_after, provider_failure, unanswered, ..
        } = failed;
        self.unanswered_step = unanswered;
        self.calls.extend(bill.calls);
        (self.orphans, self.has_failed_step) = (earlier, true);
        let (input, name) = (&step.input.name, &step.prompt.identity().name);
        let placed = |one: Diagnostic| match one.is_error() {
            true => Diagnostic {
                message: format!("in the step `{name}`, for `{input}`: {}", one.message),
                ..one
            },
            false => one,
        };
        Fault {
            reply: reply.map(Box::new),
            retry_after,
            provider_failure,
            ..error.map(placed).into()
        }
    }

    /// The error of a run that had got so many `replies` when `fault` ended it.
    pub fn failure(self, fault: Fault, replies: Vec<Reply>) -> Box<RunError> {
        let paid = replies.iter().flat_map(|reply| reply.bill.calls.iter().cloned());
        let bill = paid.chain(self.calls).collect();
        let steps = self.steps.into_iter().map(|step| step.reply);
        let earlier = steps.chain(self.orphans).chain(replies).collect();
        let error = fault.error.with_warnings(self.warnings);
        Box::new(RunError {
            id: None,
            in_step: self.has_failed_step,
            error,
            reply: fault.reply.map(|reply| *reply),
            earlier,
            bill,
            retry_after: fault.retry_after,
            provider_failure: fault.provider_failure,
            unanswered: self.attempt.map(|attempt| attempt.compiled).or(self.unanswered_step),
        })
    }
}
