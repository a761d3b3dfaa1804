//! Gets one checked response from a model.
//!
//! After a context overflow, it recompiles with a smaller budget. After a malformed response, it asks the model for
//! a repair. After a provider failure, it moves on to the next fallback model.

use crate::redact::Redactor;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use cuecard_compiler::{Compiled, Manifest, Selections};
use cuecard_core::{Api, Code, Diagnostic, Error, ModelInfo};
use cuecard_providers::{ChatEvent, ChatRequest, Completion, ProviderError, ProviderErrorKind};
use tracing::{Instrument as _, debug_span};

use super::overflow::{self, ReducedBudget};
use super::request::{CompiledRequest, MalformedResponse, Part, RequestSpec};
use super::state::{Attempt, RunFailure, RunState};
use super::{TextCallback, truncation, usage};
use crate::response::{Call, CheckedResponse, Reply, ResponseChecker, StreamFilter};
use crate::runtime::Run;

/// Compile errors that depend on the model, so that a fallback model may succeed.
const MODEL_SPECIFIC_ERRORS: [Code; 4] =
    [Code::BudgetRequired, Code::BudgetInvalid, Code::MinPieces, Code::UnsupportedMedia];

fn compile_failure(error: Error) -> RunFailure {
    RunFailure {
        can_fall_back: MODEL_SPECIFIC_ERRORS.contains(&error.first().code),
        ..error.into()
    }
}

/// The model that a run's requests go to. A fallback or a reduced budget carries over to the later requests.
#[derive(Clone)]
pub(super) struct Route {
    /// The models that remain to be tried, starting with the current one.
    models: Vec<String>,
    /// The budget for the current model, if a request to it has overflowed.
    reduced_budget: Option<ReducedBudget>,
}

impl Route {
    pub(super) fn new(models: Vec<String>) -> Self {
        Self { models, reduced_budget: None }
    }

    /// Returns whether this route has fallen back or reduced its budget since it was `earlier`.
    pub(super) fn is_beyond(&self, earlier: &Self) -> bool {
        let progress =
            |route: &Self| (std::cmp::Reverse(route.models.len()), route.reduced_budget.is_some());
        progress(self) > progress(earlier)
    }
}

/// Sends the requests of one prompt with one set of inputs.
#[derive(Clone)]
pub(super) struct ModelCaller<'a> {
    pub(super) run: Run<'a>,
    pub(super) route: Route,
    /// The chunks of a split that remain to be sent, or `None` if the run may not be split.
    chunks: Option<Range<usize>>,
    /// The manifests of the chain's steps, whose items every response may cite.
    step_manifests: Arc<[Manifest]>,
    /// The files as they were read, filtered and ranked for the current model.
    selections: Arc<Selections>,
}

/// The result of sending one request. A provider failure is included because another request may recover from it.
enum SendOutcome {
    /// The model responded. The response may still have failed a check.
    Answered(Completion, Box<CheckedResponse>),
    /// The provider returned no complete response.
    Failed(ProviderError),
}

impl<'a> ModelCaller<'a> {
    pub(super) fn new(run: Run<'a>, route: Route, step_manifests: Arc<[Manifest]>) -> Self {
        Self { run, route, chunks: None, step_manifests, selections: Arc::default() }
    }

    /// Gets the response to a prompt that has one request, trying each model in turn.
    pub(super) async fn call(
        &mut self,
        on_text: Option<&mut TextCallback<'_>>,
        state: &mut RunState,
    ) -> Result<Reply, RunFailure> {
        Ok(self.call_from(None, on_text, state).await?.0)
    }

    /// Compiles every request of a split for the first model that they fit.
    pub(super) async fn plan_parts(
        &mut self,
        state: &mut RunState,
    ) -> Result<Vec<Part>, RunFailure> {
        loop {
            let model = self.current_model()?;
            let spec = RequestSpec {
                selections: self.selections.clone(),
                ..RequestSpec::first(self.run, model.clone())
            };
            match self
                .run
                .offload(|| self.run.compiles_quickly(&model), move |run| spec.compile_parts(run))
                .await
            {
                Ok(parts) => return Ok(parts),
                Err(error) => self.fall_back(compile_failure(error), state)?,
            }
        }
    }

    /// Sends `part` along `route`, and adds its response to `replies`. With a smaller budget than the part was planned
    /// for, there may be several.
    pub(super) async fn call_part(
        mut self,
        part: Part,
        route: &mut Route,
        state: &mut RunState,
        replies: &mut Vec<Reply>,
    ) -> Result<(), RunFailure> {
        let mut planned = Some(part.request);
        if route.is_beyond(&self.route) {
            self.route = route.clone();
            self.selections = Arc::default();
            planned = None;
        }
        let mut start = Some(part.chunks.start);
        while let Some(first) = start {
            self.chunks = Some(first..part.chunks.end);
            let (reply, next_chunk) = self.call_from(planned.take(), None, state).await?;
            replies.push(reply);
            start = next_chunk;
        }
        *route = self.route;
        Ok(())
    }

    /// Gets one response, starting with the `planned` request if there is one. Also returns the position of the first
    /// chunk of a split that the request lacked.
    async fn call_from(
        &mut self,
        mut planned: Option<CompiledRequest>,
        mut on_text: Option<&mut TextCallback<'_>>,
        state: &mut RunState,
    ) -> Result<(Reply, Option<usize>), RunFailure> {
        loop {
            let model = self.current_model()?;
            match self.call_model(&model, planned.take(), on_text.as_deref_mut(), state).await {
                Ok(answered) => return Ok(answered),
                Err(failure) => self.fall_back(failure, state)?,
            }
        }
    }

    /// Moves on to the next model after `failure`, or returns the failure if that is not possible.
    fn fall_back(&mut self, failure: RunFailure, state: &mut RunState) -> Result<(), RunFailure> {
        let [failed_model, next_model, ..] = &self.route.models[..] else { return Err(failure) };
        if !failure.can_fall_back {
            return Err(failure);
        }
        let cause = &failure.error.first().message;
        let message =
            format!("{failed_model} failed, so the request falls back to {next_model}: {cause}");
        state.warn(Diagnostic::warning(Code::Fallback, message), self.run.options);
        self.route = Route::new(self.route.models.split_off(1));
        self.selections = Arc::default();
        Ok(())
    }

    /// Returns the model to try next, with the API to call it through.
    fn current_model(&self) -> Result<ModelInfo, Diagnostic> {
        self.run.model_with_api(&self.route.models[0])
    }

    /// Gets the response from one model, recovering from overflows and malformed output where possible.
    async fn call_model(
        &mut self,
        model: &ModelInfo,
        planned: Option<CompiledRequest>,
        mut on_text: Option<&mut TextCallback<'_>>,
        state: &mut RunState,
    ) -> Result<(Reply, Option<usize>), RunFailure> {
        let mut current = match planned {
            Some(planned) => planned,
            None => self.compile(model, None).await.map_err(compile_failure)?,
        };
        // Streamed text cannot be taken back, so a streamed response is never repaired.
        let mut repairs_left =
            if on_text.is_some() { 0 } else { self.run.prompt.reply_rules().repairs };
        let mut malformed = None;
        loop {
            let span = debug_span!(
                "model_call",
                model = model.id,
                tokens = current.compiled.manifest.tokens.used
            );
            let sending = self.send(model, &current.compiled, on_text.as_deref_mut(), state);
            match sending.instrument(span).await? {
                SendOutcome::Failed(failure)
                    if failure.is_stale_thinking()
                        && Arc::make_mut(&mut current.compiled).request.remove_thinking() =>
                {
                    let message = "the history's thinking blocks are bound to an earlier request, so the request is retried without them";
                    state.warn(
                        Diagnostic::warning(Code::ThinkingDropped, message),
                        self.run.options,
                    );
                }
                SendOutcome::Failed(failure) => {
                    current = self
                        .recover_from_overflow(
                            model,
                            malformed.as_ref(),
                            &current.compiled,
                            &failure,
                            state,
                        )
                        .await?;
                }
                SendOutcome::Answered(completion, mut checked) => {
                    let tools = self.run.options.tools.as_ref();
                    if repairs_left > 0
                        && tools.is_none_or(|tools| tools.check_cost(state).is_ok())
                        && let Some(violation) = checked.violation.take()
                    {
                        let response = MalformedResponse {
                            text: completion.message.texts().collect(),
                            violation,
                        };
                        // If the repair request does not fit, the response's format error is reported instead.
                        if let Ok(repair) = self.compile(model, Some(&response)).await {
                            let message = format!(
                                "the reply was not in the output format, so a repair was requested: {}",
                                response.violation
                            );
                            state
                                .warn(Diagnostic::warning(Code::Repair, message), self.run.options);
                            current = repair;
                            malformed = Some(response);
                            repairs_left -= 1;
                            continue;
                        }
                    }
                    let reply = state.take_reply(
                        current.compiled,
                        completion.stop,
                        *checked,
                        self.run.options,
                    )?;
                    return Ok((reply, current.next_chunk));
                }
            }
        }
    }

    /// Compiles the next request. With a `malformed` response, it compiles a request to repair that.
    async fn compile(
        &self,
        model: &ModelInfo,
        malformed: Option<&MalformedResponse>,
    ) -> Result<CompiledRequest, Error> {
        let spec = RequestSpec {
            model: model.clone(),
            chunks: self.chunks.clone(),
            malformed: malformed.cloned(),
            reduced_budget: self.route.reduced_budget,
            selections: self.selections.clone(),
        };
        self.run.offload(|| self.run.compiles_quickly(model), move |run| spec.compile(run)).await
    }

    /// Compiles a smaller request to replace `compiled`, if `failure` is this model's first context overflow.
    /// Any other failure is returned as an error.
    async fn recover_from_overflow(
        &mut self,
        model: &ModelInfo,
        malformed: Option<&MalformedResponse>,
        compiled: &Compiled,
        failure: &ProviderError,
        state: &mut RunState,
    ) -> Result<CompiledRequest, RunFailure> {
        let provider_error = Diagnostic::from(failure);
        let run_failure = |error| RunFailure {
            error,
            reply: None,
            can_fall_back: !failure.has_output,
            retry_after: failure.retry_after,
            provider_failure: Some(failure.summary()),
            in_step: false,
        };
        let can_retry = self.route.reduced_budget.is_none() && !failure.has_output;
        let overflow = match failure.kind {
            ProviderErrorKind::ContextOverflow(overflow) if can_retry => overflow,
            _ => return Err(run_failure(provider_error.into())),
        };
        let cap = self.run.prompt.max_output_tokens(model.api, &self.run.options.parameters);
        self.route.reduced_budget = Some(overflow::reduce_budget(compiled, overflow, cap));
        let smaller = self.compile(model, malformed).await.map_err(|error| {
            let message = format!(
                "{}. It cannot be made smaller: {}",
                provider_error.message,
                error.first().message
            );
            run_failure(Diagnostic { message, ..provider_error.clone() }.into())
        })?;
        let warning = overflow::recompiled_warning(provider_error, compiled, &smaller.compiled);
        state.warn(warning, self.run.options);
        Ok(smaller)
    }

    /// Sends one request, records its usage in `state`, and checks the response.
    async fn send(
        &self,
        model: &ModelInfo,
        compiled: &Arc<Compiled>,
        mut on_text: Option<&mut TextCallback<'_>>,
        state: &mut RunState,
    ) -> Result<SendOutcome, RunFailure> {
        let Run { runtime, prompt, options, .. } = self.run;
        options.check_access(|access| access.check_model(model)).map_err(|error| RunFailure {
            can_fall_back: error.code == Code::Forbidden,
            ..error.into()
        })?;
        let request = &compiled.request;
        let providers = &runtime.settings().providers;
        state.attempt =
            Some(Attempt { model: model.clone(), compiled: compiled.clone(), received: None });
        reject_multiple_candidates(compiled)?;
        let policy = prompt.provenance_policy(&runtime.settings().guard)?;
        let checker = ResponseChecker::new(
            prompt,
            self.run.inputs,
            options.tools.as_ref(),
            compiled,
            &policy,
            &runtime.cache,
        )?;
        let endpoint = providers
            .endpoint(model.provider(), model.api, options)
            .map_err(|error| RunFailure { can_fall_back: true, ..error.into() })?;
        // Anthropic requires streaming for a request whose response may be long.
        let is_streamed = on_text.is_some()
            || request.parameters().get("stream") == Some(&true.into())
            || (model.api == Api::Anthropic
                && request.max_output_tokens() > Some(Api::ANTHROPIC_MAX_UNSTREAMED_TOKENS));
        let chat =
            || ChatRequest { model: request.model(), body: request.body(is_streamed), is_streamed };
        let mut filter = StreamFilter::new(&checker);
        let mut leak = None;
        let mut listener = |event: ChatEvent| {
            if let ChatEvent::Text(delta) = &event {
                state.receive(delta);
            }
            match (event, &mut on_text) {
                (ChatEvent::Text(delta), Some(on_text)) => match filter.push(&delta) {
                    Ok("") => {}
                    Ok(text) => on_text(text),
                    Err(error) => leak = Some(error),
                },
                (ChatEvent::Text(_), None) => {}
                (ChatEvent::Sending, _) => state.start_receiving(),
                (ChatEvent::Retry(failure, wait), _) => {
                    let message = format!("trying again in {:.1} s: {failure}", wait.as_secs_f64());
                    state.warn(Diagnostic::warning(Code::Retry, message), options);
                }
            }
            if leak.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let result = match self.run.client {
            Some(client) => client.chat(&endpoint, chat(), &mut listener).await,
            None => Ok(endpoint.chat(chat(), &mut listener).await),
        };
        // A response from a cache was never in flight, and costs nothing.
        let was_sent = state.in_flight().next().is_some();
        state.stop_receiving();
        let mut add_call = |call: Call| {
            options.charge(call.cost.filter(|_| was_sent));
            state.calls.push(call);
        };
        let completion = match result? {
            Ok(completion) => completion,
            Err(failure) => {
                // The provider bills for an interrupted response, though it may not have reported the usage.
                if failure.has_output {
                    let partial = failure.partial.as_deref();
                    add_call(usage::interrupted_call(self.run, model, compiled, partial));
                }
                return match leak {
                    Some(leak) => Err(leak.into()),
                    None => Ok(SendOutcome::Failed(failure)),
                };
            }
        };
        add_call(usage::completed_call(self.run, model, compiled, &completion));
        let checked = self.check(model, &checker, &completion, on_text.is_some(), state);
        if let Some(client) = self.run.client
            && !checked.as_ref().is_ok_and(|checked| checked.error.is_none())
        {
            client.reject(&endpoint, &chat());
        }
        let checked = checked?;
        let remainder = filter.remainder(&checked.text);
        if !remainder.is_empty()
            && let Some(on_text) = on_text
        {
            on_text(remainder);
        }
        Ok(SendOutcome::Answered(completion, Box::new(checked)))
    }

    /// Checks the provider's token count, the response, and finally the caller's output type.
    fn check(
        &self,
        model: &ModelInfo,
        checker: &ResponseChecker<'_>,
        completion: &Completion,
        has_streamed: bool,
        state: &mut RunState,
    ) -> Result<CheckedResponse, RunFailure> {
        let Run { runtime, prompt, options, .. } = self.run;
        if let Some(usage) = completion.usage
            && let Some(mismatch) = truncation::check_reported_tokens(
                self.run,
                model,
                checker.compiled,
                usage.prompt_tokens,
            )
        {
            if mismatch.is_error() {
                return Err(RunFailure { can_fall_back: !has_streamed, ..mismatch.into() });
            }
            state.warn(mismatch, options);
        }
        let mut checked = checker.check(completion, &self.step_manifests)?;
        if let Some((output_type, output)) = options.output.as_ref().zip(checked.output.as_ref())
            && let Err(problem) = (output_type.validate)(output)
        {
            // The check saw restored values, and may quote all or a part of one.
            let redactor = Redactor::new(runtime, prompt, &[]);
            redactor.inherit(checker.compiled);
            let written: String = completion.message.texts().collect();
            checked.fail_format(without_restored_words(
                &redactor.text(&problem),
                &checked.text,
                &written,
            ));
        }
        Ok(checked)
    }
}

/// Rejects a request for several candidate responses, because the extra ones would be paid for and never seen.
fn reject_multiple_candidates(compiled: &Compiled) -> Result<(), Diagnostic> {
    for name in ["n", "candidate_count", "candidateCount"] {
        let count = compiled.request.parameters().get(name).and_then(|count| count.as_u64());
        if count.is_some_and(|count| count > 1) {
            let message = format!("`{name}` asks for several replies, and a run gives one");
            return Err(
                Diagnostic::error(Code::InvalidPrompt, message).hint("remove it from `parameters`")
            );
        }
    }
    Ok(())
}

/// Removes from `problem` each word that is in the `restored` response and not in what the model had `written`.
fn without_restored_words(problem: &str, restored: &str, written: &str) -> String {
    let is_separator = |c: char| !c.is_alphanumeric();
    let hide = |part: &str| {
        let word = part.trim_end_matches(is_separator);
        if restored.contains(word) && !written.contains(word) {
            part.replace(word, "…")
        } else {
            part.to_owned()
        }
    };
    problem.split_inclusive(is_separator).map(hide).collect()
}
