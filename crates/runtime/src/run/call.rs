//! Gets one checked reply: compiles and sends, again with less room after an overflow or with a request
//! for repair after a malformed reply, and again on the next model after a provider's failure.

use std::ops::ControlFlow;
use std::sync::Arc;

use cuecard_compiler::{Compiled, Context, Repair, Selections, compile, compile_part};
use cuecard_core::{Api, Code, Diagnostic, Error, ModelInfo};
use cuecard_providers::{Cause, Chat, Completion, Event, Failure};

use super::journal::{Attempt, Fault, Journal};
use super::{Run, Sink, count, reserve};
use crate::host::LocalEnvironment;
use crate::reply::{Checks, Judged, Release, Reply};

/// The refusals of a compile that another model may not share.
const MODELS_OWN: [Code; 4] =
    [Code::BudgetRequired, Code::BudgetInvalid, Code::MinPieces, Code::UnsupportedMedia];

/// Asks for the replies to one prompt. What it learns from one request of a split holds for the rest.
pub(super) struct Caller<'a> {
    run: Run<'a>,
    /// The current one first.
    models: Vec<String>,
    may_split: bool,
    /// The window and the reserve that the current model is held to, since it overflowed.
    shrunk: Option<(usize, usize)>,
    /// The files as they were read, filtered and ranked for the current model.
    selections: Selections,
}

/// A reply that is to be asked for again, and what is wrong with it.
struct Malformed {
    written: String,
    violation: String,
}

/// How one request ended, if not in a fault that no other request can mend.
enum Outcome {
    Answered(Completion, Box<Judged>),
    Failed(Failure),
}

impl<'a> Caller<'a> {
    pub fn new(run: Run<'a>, models: Vec<String>, may_split: bool) -> Self {
        Self { run, models, may_split, shrunk: None, selections: Selections::default() }
    }

    /// The reply to the request after those that `sent` so many chunks of a split and, unless it is the
    /// last, how many have been sent with it.
    pub(super) async fn answer(
        &mut self,
        sent: usize,
        mut sink: Option<&mut Sink<'_>>,
        journal: &mut Journal,
    ) -> Result<(Reply, Option<usize>), Fault> {
        loop {
            let model = self.run.runtime.card(&self.models[0])?;
            match self.answer_of(&model, sent, sink.as_deref_mut(), journal).await {
                Err(fault) if fault.is_models_own && self.models.len() > 1 => {
                    let (failed, why) = (self.models.remove(0), &fault.error.first().message);
                    let message = format!("{failed} failed, so {} is asked: {why}", self.models[0]);
                    journal.warn(Diagnostic::warning(Code::Fallback, message), self.run.options);
                    self.shrunk = None;
                    self.selections = Selections::default();
                }
                outcome => return outcome,
            }
        }
    }

    async fn answer_of(
        &mut self,
        model: &ModelInfo,
        sent: usize,
        mut sink: Option<&mut Sink<'_>>,
        journal: &mut Journal,
    ) -> Result<(Reply, Option<usize>), Fault> {
        let (mut compiled, mut next) = self.compile(model, sent, None).map_err(|error| {
            let is_models_own = MODELS_OWN.contains(&error.first().code);
            Fault { is_models_own, ..error.into() }
        })?;
        // What has been streamed cannot be taken back.
        let mut repairs = if sink.is_some() { 0 } else { self.run.prompt.reply_rules().repairs };
        let mut malformed = None;
        loop {
            match self.send(model, &compiled, sink.as_deref_mut(), journal).await? {
                Outcome::Failed(failure)
                    if failure.is_stale_thinking()
                        && Arc::make_mut(&mut compiled).request.forget_thinking() =>
                {
                    let message = "the history's thinking blocks are bound to an earlier request, and it is sent again without them";
                    journal.warn(
                        Diagnostic::warning(Code::ThinkingDropped, message),
                        self.run.options,
                    );
                }
                Outcome::Failed(failure) => {
                    (compiled, next) = self.shrink(
                        model,
                        (sent, malformed.as_ref()),
                        &compiled,
                        &failure,
                        journal,
                    )?;
                }
                Outcome::Answered(completion, mut judged) => {
                    let written = completion.message.texts().collect();
                    malformed = judged
                        .violation
                        .take()
                        .filter(|_| repairs > 0)
                        .map(|violation| Malformed { written, violation });
                    // Without room for a repair, the reply's own fault is the error.
                    let again = malformed
                        .as_ref()
                        .and_then(|one| Some((one, self.compile(model, sent, Some(one)).ok()?)));
                    let Some((Malformed { violation, .. }, again)) = again else {
                        return journal
                            .reply(compiled, completion.stop, *judged, self.run.options)
                            .map(|reply| (reply, next));
                    };
                    let message = format!(
                        "the reply was not in the output format, and is asked for again: {violation}"
                    );
                    journal.warn(Diagnostic::warning(Code::Repair, message), self.run.options);
                    ((compiled, next), repairs) = (again, repairs - 1);
                }
            }
        }
    }

    fn compile(
        &self,
        model: &ModelInfo,
        sent: usize,
        malformed: Option<&Malformed>,
    ) -> Result<(Arc<Compiled>, Option<usize>), Error> {
        let Run { runtime, prompt, inputs, options, pins, inherited, .. } = self.run;
        let snapshot = self.run.snapshot.cloned().unwrap_or_default();
        let host = LocalEnvironment { snapshot, ..runtime.host(options, pins) };
        let compiled = runtime.with_model(model, &host, |usual| {
            let (window, reserve) = self.shrunk.unzip();
            let repair =
                malformed.map(|one| Repair { reply: &one.written, violation: &one.violation });
            let context = Context {
                window: window.or(usual.window),
                reserve: reserve.or(usual.reserve),
                repair,
                inherited,
                selections: Some(&self.selections),
                ..*usual
            };
            if self.may_split {
                compile_part(prompt, inputs, &context, sent)
            } else if self.run.has_soft_reserve && self.shrunk.is_none() {
                Ok((reserve::compile_with_soft_reserve(prompt, inputs, &context)?, None))
            } else {
                Ok((compile(prompt, inputs, &context)?, None))
            }
        });
        compiled.map(|(compiled, next)| (Arc::new(compiled), next))
    }

    /// A smaller request in place of `compiled`, if `failure` is the model's first overflow.
    fn shrink(
        &mut self,
        model: &ModelInfo,
        (sent, malformed): (usize, Option<&Malformed>),
        compiled: &Compiled,
        failure: &Failure,
        journal: &mut Journal,
    ) -> Result<(Arc<Compiled>, Option<usize>), Fault> {
        let refusal = Diagnostic::from(failure);
        let fault = |error| Fault {
            error,
            reply: None,
            is_models_own: !failure.has_output,
            retry_after: failure.wait,
            provider_failure: Some(failure.summary()),
        };
        let (Cause::Overflow(overflow), None, false) =
            (failure.cause, self.shrunk, failure.has_output)
        else {
            return Err(fault(refusal.into()));
        };
        self.shrunk = Some(count::smaller_budget(
            compiled,
            overflow,
            self.run.prompt.cap(model.api, &self.run.options.parameters),
        ));
        let again = self.compile(model, sent, malformed).map_err(|error| {
            let message = format!(
                "{}. It cannot be made smaller: {}",
                refusal.message,
                error.first().message
            );
            fault(Diagnostic { message, ..refusal.clone() }.into())
        })?;
        journal.warn(count::recompiled(refusal, compiled, &again.0), self.run.options);
        Ok(again)
    }

    async fn send(
        &self,
        model: &ModelInfo,
        compiled: &Arc<Compiled>,
        mut sink: Option<&mut Sink<'_>>,
        journal: &mut Journal,
    ) -> Result<Outcome, Fault> {
        let (Run { runtime, prompt, options, .. }, request) = (self.run, &compiled.request);
        let providers = &runtime.settings().providers;
        journal.attempt =
            Some(Attempt { model: model.clone(), compiled: compiled.clone(), received: None });
        check_one_reply(compiled)?;
        let checks = Checks::new(prompt, compiled, &runtime.cache)?;
        let endpoint = providers
            .endpoint(model.provider(), options)
            .map_err(|why| Fault { is_models_own: true, ..why.into() })?;
        let is_streamed = sink.is_some()
            || request.fields.get("stream") == Some(&true.into())
            || (model.api == Api::Anthropic && request.cap() > Some(Api::ANTHROPIC_UNSTREAMED));
        let chat = Chat { model: &request.model, body: request.body(is_streamed), is_streamed };
        let (mut release, mut leak) = (Release::new(&checks), None);
        journal.set_received(Some(String::new()));
        let mut listener = |event: Event| {
            if let Event::Text(piece) = &event {
                journal.receive(piece);
            }
            match (event, &mut sink) {
                (Event::Text(piece), Some(sink)) => match release.take(&piece) {
                    Ok("") => {}
                    Ok(text) => sink(text),
                    Err(found) => leak = Some(found),
                },
                (Event::Text(_), None) => {}
                (Event::Retry(failure, wait), _) => {
                    journal.warn(
                        Diagnostic::warning(
                            Code::Retry,
                            format!("trying again in {:.1} s: {failure}", wait.as_secs_f64()),
                        ),
                        options,
                    );
                }
            }
            if leak.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let answered = match self.run.tap {
            Some(tap) => tap.chat(&endpoint, chat, &mut listener).await,
            None => Ok(endpoint.chat(chat, &mut listener).await),
        };
        journal.set_received(None);
        let completion = match answered? {
            Ok(completion) => completion,
            Err(failure) => {
                // The provider bills for what it has read, though it never said how much.
                journal.calls.extend(failure.has_output.then(|| {
                    count::broken_call(self.run, model, compiled, failure.partial.as_deref())
                }));
                return leak.map_or(Ok(Outcome::Failed(failure)), |leak| Err(leak.into()));
            }
        };
        journal.calls.push(count::call(self.run, model, compiled, &completion));
        let compared = completion
            .usage
            .and_then(|usage| count::compare(self.run, model, compiled, usage.prompt_tokens));
        match compared {
            Some(cut) if cut.is_error() => {
                return Err(Fault { is_models_own: sink.is_none(), ..cut.into() });
            }
            differs => differs.into_iter().for_each(|warning| journal.warn(warning, options)),
        }
        let judged = checks.judge(&completion, &journal.step_manifests())?;
        let rest = release.rest(&judged.text);
        sink.into_iter().filter(|_| !rest.is_empty()).for_each(|sink| sink(rest));
        Ok(Outcome::Answered(completion, Box::new(judged)))
    }
}

/// Further replies would be paid for and never seen.
fn check_one_reply(compiled: &Compiled) -> Result<(), Diagnostic> {
    let asks_more =
        |name: &&str| compiled.request.fields.get(*name).and_then(|n| n.as_u64()) > Some(1);
    ["n", "candidate_count", "candidateCount"].into_iter().find(asks_more).map_or(Ok(()), |name| {
        Err(Diagnostic::error(
            Code::InvalidPrompt,
            format!("`{name}` asks for several replies, and a run gives one"),
        )
        .hint("remove it from `parameters`"))
    })
}
