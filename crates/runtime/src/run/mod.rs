//! Runs a prompt: its steps, then its own request or requests.

mod call;
mod client;
mod count;
mod journal;
mod record;
mod reserve;

use std::sync::Arc;
use std::time::Instant;

use cuecard_compiler::{Inherited, Inputs, Portion, Prompt, Step};
use cuecard_core::{Code, Diagnostic, Error};
use futures_util::future::BoxFuture;

use self::call::Caller;
pub use self::client::ModelClient;
use self::journal::{Attempt, Fault, Journal};
pub use self::record::{CallSink, Ending};
pub use self::reserve::is_whole;
use crate::bound::Pins;
use crate::options::Options;
use crate::reply::{Reply, RunError, StepReply};
use crate::runtime::Runtime;
use crate::snapshot::Snapshot;

/// What a run gives.
pub type RunResult<T> = Result<T, Box<RunError>>;

/// Is given each piece of a reply's text.
pub type Sink<'a> = dyn FnMut(&str) + Send + 'a;

/// A prompt with all that it is run with.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub runtime: &'a Runtime,
    pub prompt: &'a Prompt,
    pub inputs: &'a Inputs,
    pub options: &'a Options,
    pub pins: Option<&'a Pins>,
    pub inherited: Option<&'a Inherited>,
    /// What its requests go through, in an eval.
    pub tap: Option<&'a dyn ModelClient>,
    /// What the call has read from the disk, which the steps of its chain share.
    pub snapshot: Option<&'a Arc<Snapshot>>,
    /// Whether the output reserve gives way to a conversation that fits the window.
    pub has_soft_reserve: bool,
}

/// A run that has started. If its future is dropped, it is still recorded, as cancelled.
struct Running<'a> {
    run: Run<'a>,
    started_at: Instant,
    /// None once it has been recorded.
    journal: Option<Journal>,
    replies: Vec<Reply>,
}

impl Running<'_> {
    fn finish(&mut self, outcome: Result<(), Fault>) -> RunResult<Vec<Reply>> {
        let mut journal = self.journal.take().unwrap_or_default();
        let replies = std::mem::take(&mut self.replies);
        // The provider bills for what it has read and written, though the call never learns how much.
        if let Some(Attempt { model, compiled, received: Some(text) }) = &journal.attempt {
            journal.calls.push(count::cancelled_call(self.run, model, compiled, text));
        }
        let mut outcome = match outcome {
            Ok(()) => Ok(replies),
            Err(fault) => Err(journal.failure(fault, replies)),
        };
        self.run.record(&mut outcome, self.started_at.elapsed());
        outcome
    }
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if self.journal.is_some() && !std::thread::panicking() {
            drop(
                self.finish(Err(
                    Diagnostic::error(Code::Cancelled, "the call was cancelled").into()
                )),
            );
        }
    }
}

/// How the replies are wanted.
enum Wanted<'a, 's> {
    One(Option<&'a mut Sink<'s>>),
    All,
}

impl Runtime {
    /// Compiles `prompt`, calls the model and checks its reply. The steps of a chain are run first.
    pub async fn run(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        options: &Options,
    ) -> RunResult<Reply> {
        Run::new(self, prompt, inputs, options).one(None).await
    }

    /// The like of [`Self::run`], which gives `on_text` each piece of the reply's text as it comes,
    /// restored and checked for leaks. The pieces are the whole reply only if the result is no error.
    pub async fn stream(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        options: &Options,
        mut on_text: impl FnMut(&str) + Send,
    ) -> RunResult<Reply> {
        Run::new(self, prompt, inputs, options).one(Some(&mut on_text)).await
    }

    /// The replies to the requests of a prompt with `overflow: split`, in order. Any other gives one.
    pub async fn run_all(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        options: &Options,
    ) -> RunResult<Vec<Reply>> {
        Run::new(self, prompt, inputs, options).all().await
    }
}

impl<'a> Run<'a> {
    pub fn new(
        runtime: &'a Runtime,
        prompt: &'a Prompt,
        inputs: &'a Inputs,
        options: &'a Options,
    ) -> Self {
        Self {
            runtime,
            prompt,
            inputs,
            options,
            pins: None,
            inherited: None,
            tap: None,
            snapshot: None,
            has_soft_reserve: false,
        }
    }

    pub async fn one(self, sink: Option<&mut Sink<'_>>) -> RunResult<Reply> {
        Ok(self.replies(Wanted::One(sink)).await?.swap_remove(0))
    }

    pub async fn all(self) -> RunResult<Vec<Reply>> {
        self.replies(Wanted::All).await
    }

    /// At least one reply.
    async fn replies(self, wanted: Wanted<'_, '_>) -> RunResult<Vec<Reply>> {
        let snapshot = self.snapshot.cloned().unwrap_or_default();
        let run = Run { snapshot: Some(&snapshot), ..self };
        let mut running =
            Running { run, started_at: Instant::now(), journal: None, replies: Vec::new() };
        let journal = running.journal.insert(Journal::default());
        let outcome =
            self.options.unless_cancelled(run.collect(wanted, journal, &mut running.replies)).await;
        running.finish(outcome.unwrap_or_else(|cancelled| Err(cancelled.into())))
    }

    /// Records that this call was refused with `error` before it could run, and returns that as its outcome.
    pub fn refuse(self, error: Error) -> Box<RunError> {
        let mut failed = Journal::default().failure(error.into(), Vec::new());
        self.record_failure(&mut failed, std::time::Duration::ZERO);
        failed
    }

    async fn collect(
        self,
        mut wanted: Wanted<'_, '_>,
        journal: &mut Journal,
        replies: &mut Vec<Reply>,
    ) -> Result<(), Fault> {
        let models = self.models()?;
        // The outermost run of a chain warns for all its steps, before any request can fail.
        if self.inherited.is_none() {
            for warning in self.runtime.retirement_warnings(self.prompt, self.options) {
                journal.warn(warning, self.options);
            }
        }
        let given = self.with_steps(journal).await?;
        let run = given.as_ref().map_or(self, |(inputs, inherited)| Run {
            inputs,
            inherited: Some(inherited),
            ..self
        });
        let (mut caller, mut next) =
            (Caller::new(run, models, matches!(wanted, Wanted::All)), Some(0));
        while let Some(sent) = next {
            let sink = if let Wanted::One(sink) = &mut wanted { sink.as_deref_mut() } else { None };
            let reply;
            (reply, next) = caller.answer(sent, sink, journal).await?;
            replies.push(reply);
        }
        let of = replies.len();
        for (reply, number) in replies.iter_mut().zip(1..).filter(|_| self.prompt.is_split()) {
            reply.compiled.manifest.split = Some(Portion { number, of });
        }
        Ok(())
    }

    /// The ids of the models to try, in order. A model that the call names is never left for one that
    /// the prompt names: it may have been chosen to keep the data at home.
    fn models(&self) -> Result<Vec<String>, Diagnostic> {
        let first = self.runtime.model(Some(self.prompt), self.options)?.id;
        let (fallback, place) = match self.options {
            Options { model: None, fallback, .. } if fallback.is_empty() => self.prompt.fallback(),
            Options { fallback, .. } => (&fallback[..], None),
        };
        let known = |id: &String| {
            Ok(self.runtime.card(id).map_err(|unknown| unknown.at(place.cloned()))?.id)
        };
        [Ok(first)].into_iter().chain(fallback.iter().map(known)).collect()
    }

    /// The inputs with the results of the chain's steps, and what those have masked, if it has any to run.
    async fn with_steps(self, journal: &mut Journal) -> Result<Option<(Inputs, Inherited)>, Fault> {
        let steps = self.prompt.pending_steps(self.inputs, &self.options.grants)?;
        if steps.is_empty() {
            return Ok(None);
        }
        let (mut inputs, mut results) = (self.inputs.clone(), Vec::<Vec<_>>::new());
        let mut inherited = self.inherited.cloned().unwrap_or_default();
        for step in &steps {
            let own =
                match steps.iter().zip(&results).find(|(earlier, _)| earlier.is_same_call(step)) {
                    Some((_, same)) => same.clone(),
                    None => {
                        let replies = self
                            .step(step, &inputs, &inherited)
                            .await
                            .map_err(|failed| journal.failed_step(step, *failed))?;
                        let result = |reply: &Reply| {
                            reply.output.clone().unwrap_or_else(|| reply.text.as_str().into())
                        };
                        let own = replies.iter().map(result).collect();
                        replies.iter().for_each(|reply| inherited.add(&reply.compiled));
                        let calls_tools =
                            replies.iter().any(|reply| !reply.message.tool_calls.is_empty());
                        journal.add_steps(
                            replies.into_iter().map(|reply| StepReply {
                                input: Arc::clone(&step.input.name),
                                reply,
                            }),
                        );
                        if calls_tools {
                            let message = format!(
                                "the step for `{}` calls a tool, and so has no result",
                                step.input.name
                            );
                            Err(Error::from(
                                Diagnostic::error(Code::ReplyToolCall, message)
                                    .hint("run that prompt on its own, and pass its result"),
                            ))?;
                        }
                        own
                    }
                };
            inputs = step.deliver(inputs, own.clone())?;
            results.push(own);
        }
        Ok(Some((inputs, inherited)))
    }

    /// Boxed, since a step may have steps.
    fn step<'s>(
        &'s self,
        step: &'s Step,
        inputs: &Inputs,
        outer: &Inherited,
    ) -> BoxFuture<'s, RunResult<Vec<Reply>>> {
        let (inputs, prompt) = (step.inputs(inputs), &*step.prompt);
        let inherited = step.inherits(outer, &self.runtime.settings().guard);
        let mut options = Options {
            reserve: None,
            record: None,
            parameters: serde_json::Map::new(),
            ..self.options.clone()
        };
        if let (None, None, Some((outer, _))) =
            (&options.model, prompt.model(), self.prompt.model())
        {
            let named = [&self.options.fallback[..], prompt.fallback().0, self.prompt.fallback().0];
            options.fallback =
                named.into_iter().find(|models| !models.is_empty()).unwrap_or_default().to_vec();
            options.model = Some(outer.to_owned());
        }
        Box::pin(async move {
            Run { prompt, inputs: &inputs, options: &options, inherited: Some(&inherited), ..*self }
                .all()
                .await
        })
    }
}
