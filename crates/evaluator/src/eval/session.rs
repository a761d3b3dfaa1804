//! Runs cases through the same compilation, guardrails and validation as production, then applies the suite's checks.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use cuecard_compiler::{Inputs, Prompt};
use cuecard_core::{Class, Code, Diagnostic};
use cuecard_eval::{CheckResult, Custom, FORMAT, ModelResponse, Notice, Outcome, SAFETY};
use cuecard_providers::block_on;
use cuecard_runtime::{Options, Progress, Redactor, Reply, Result, Run, RunResult};

use super::case::Case;
use super::services::{CheckServices, no_embeddings, no_function};
use super::{EvalOptions, Suite, injection};
use crate::client::{EvalClient, SharedClientState};
use crate::evaluator::Evaluator;

/// The default is low enough for the lowest tiers of the providers' rate limits.
const DEFAULT_CONCURRENCY: usize = 4;

/// Each concurrent attempt uses a thread.
const MAX_CONCURRENCY: usize = 256;

const MAX_REPEATS: u32 = 1000;

/// A prompt under test, with the model that it runs on.
pub(crate) struct Target {
    /// The prompt's reference as the user wrote it, which reports show.
    pub(crate) reference: String,
    pub(crate) prompt: Arc<Prompt>,
    pub(crate) model: String,
    pub(crate) options: Options,
}

/// The state shared by all attempts of one eval or optimisation.
pub(crate) struct Session<'a> {
    pub(crate) evaluator: &'a Evaluator,
    pub(crate) suite: &'a Suite,
    pub(crate) options: &'a EvalOptions,
    pub(crate) client_state: SharedClientState,
    pub(crate) repeats: u32,
    concurrency: usize,
    /// The judge model. All targets share it, so that they are held to the same standard.
    pub(super) judge: String,
    pub(super) judge_prompt: Prompt,
    /// The first warning with each code.
    warnings: Mutex<BTreeMap<&'static str, Notice>>,
}

impl Target {
    /// Creates a target on `model`, or else on the prompt's own model. Configuration errors that would affect
    /// every case are reported here.
    pub(crate) fn new(
        evaluator: &Evaluator,
        reference: &str,
        prompt: Arc<Prompt>,
        model: Option<&String>,
        suite: &Suite,
        defaults: &Options,
    ) -> Result<Self> {
        let grants = [&defaults.grants[..], &suite.grants].concat();
        let options = Options {
            model: model.or(defaults.model.as_ref()).cloned(),
            grants,
            progress: None,
            on_warning: None,
            record: None,
            ..defaults.clone()
        };
        let model_info = evaluator.runtime().model(Some(&prompt), &options)?;
        drop(evaluator.runtime().settings().providers.endpoint(model_info.provider(), &options)?);
        Ok(Self { reference: reference.to_owned(), prompt, model: model_info.id, options })
    }
}

impl<'a> Session<'a> {
    /// Creates a session. Unless a judge is named, the model of the `first` target is the judge.
    pub(crate) fn new(
        evaluator: &'a Evaluator,
        suite: &'a Suite,
        options: &'a EvalOptions,
        first: &Target,
    ) -> Result<Self> {
        let repeats = options.repeats.or(suite.repeats).unwrap_or(1);
        let concurrency = options.concurrency.or(suite.concurrency).unwrap_or(DEFAULT_CONCURRENCY);
        let rate = options.rate_limit.or(suite.rate_limit);
        if !((1..=MAX_REPEATS).contains(&repeats)
            && (1..=MAX_CONCURRENCY).contains(&concurrency)
            && rate.is_none_or(|rate| rate >= 0.01))
        {
            let message = format!(
                "`repeats` must be from 1 to {MAX_REPEATS}, `concurrency` from 1 to {MAX_CONCURRENCY}, and `rate_limit` at least 0.01"
            );
            return Err(Diagnostic::error(Code::InvalidSuite, message).into());
        }
        let judge = evaluator
            .runtime()
            .model_info(options.judge.as_ref().or(suite.judge.as_ref()).unwrap_or(&first.model))?
            .id;
        let has_embeddings =
            first.options.embedder.is_some() || evaluator.runtime().settings().embeddings.is_some();
        for check in &suite.checks {
            if check.needs_embeddings() && !has_embeddings {
                return Err(no_embeddings().into());
            }
            match check.custom() {
                Some(Custom::Program(words)) => {
                    evaluator.runtime().settings().check_path_access(words[0].as_ref())?;
                }
                Some(Custom::Function(name)) if !options.functions.contains_key(name) => {
                    return Err(no_function(name).into());
                }
                _ => {}
            }
        }
        let store = evaluator.registry().store().open_or_create();
        let interval = rate.map(|rate| Duration::from_secs_f64(60.0 / rate));
        let client_state = SharedClientState::new(
            store.clone().ok(),
            !options.fresh,
            interval,
            options.run.cancel.clone().unwrap_or_default(),
        );
        let judge_prompt = evaluator.runtime().parse("judge.yaml", include_str!("judge.yaml"))?;
        let session = Self {
            evaluator,
            suite,
            options,
            client_state,
            repeats,
            concurrency,
            judge,
            judge_prompt,
            warnings: Mutex::default(),
        };
        for warning in &suite.warnings {
            session.warn(warning);
        }
        if let Err(error) = &store {
            session.warn(&unstored_warning(error));
        }
        Ok(session)
    }

    pub(crate) fn warn(&self, warning: &Diagnostic) {
        self.warnings
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(warning.code.as_str())
            .or_insert_with(|| warning.into());
    }

    /// Waits until the response cache is written, and returns the warnings.
    pub(crate) fn close(&mut self) -> Vec<Notice> {
        if let Err(error) = self.client_state.close() {
            self.warn(&unstored_warning(&error));
        }
        std::mem::take(self.warnings.get_mut().unwrap_or_else(PoisonError::into_inner))
            .into_values()
            .collect()
    }

    /// Runs one of cuecard's built-in prompts on `model`.
    pub(crate) fn run_builtin_prompt(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        model: &str,
        client: &EvalClient<'_>,
    ) -> RunResult<Reply> {
        let Options { timeout, retries, ref cancel, .. } = self.options.run;
        let options =
            Options { timeout, retries, cancel: cancel.clone(), ..Options::for_model(model) };
        block_on(
            Run::new(self.evaluator.runtime(), prompt, inputs, &options)
                .with_client(client)
                .run_one(None),
        )
    }

    /// Runs each of `cases` on each of `targets`, once for each of `repeats`. Outcomes are ordered by target,
    /// then case, then repeat. A target's requests are sent together, so they hit the provider's prefix cache.
    pub(crate) fn run_attempts(
        &self,
        targets: &[&Target],
        cases: &[usize],
        repeats: std::ops::Range<u32>,
    ) -> Result<Vec<Outcome>> {
        let mut outcomes = vec![Outcome::default(); targets.len() * cases.len() * repeats.len()];
        self.for_each_attempt(targets, cases, repeats, |index, outcome| outcomes[index] = outcome)?;
        Ok(outcomes)
    }

    /// Runs the same attempts as [`Self::run_attempts`], and passes each outcome to `on_outcome` with its index.
    pub(super) fn for_each_attempt(
        &self,
        targets: &[&Target],
        cases: &[usize],
        repeats: std::ops::Range<u32>,
        on_outcome: impl FnMut(usize, Outcome) + Send,
    ) -> Result<()> {
        let per_target = cases.len() * repeats.len();
        let total = targets.len() * per_target;
        let next = AtomicUsize::new(0);
        let done = AtomicUsize::new(0);
        let run = &self.options.run;
        let on_outcome = Mutex::new(on_outcome);
        let is_cancelled = || run.cancel.as_ref().is_some_and(|cancel| cancel.is_cancelled());
        let report = |done| {
            if let Some(on_progress) = &run.progress {
                on_progress(Progress { of: "cases", done, total });
            }
        };
        let run_worker = || loop {
            let index = next.fetch_add(1, Relaxed);
            if index >= total || is_cancelled() {
                break;
            }
            let target = targets[index / per_target];
            let case = cases[index % per_target / repeats.len()];
            let repeat = repeats.start + (index % repeats.len()) as u32;
            let outcome =
                self.suite.case(case).and_then(|case| self.run_attempt(target, &case, repeat));
            let outcome =
                outcome.unwrap_or_else(|error| Outcome::default().with_check_results([Err(error)]));
            on_outcome.lock().unwrap_or_else(PoisonError::into_inner)(index, outcome);
            report(done.fetch_add(1, Relaxed) + 1);
        };
        report(0);
        std::thread::scope(|scope| {
            for _ in 0..self.concurrency.min(total) {
                scope.spawn(run_worker);
            }
        });
        if is_cancelled() {
            return Err(Diagnostic::error(Code::Cancelled, "the run was cancelled")
                .hint("run it again to resume")
                .into());
        }
        Ok(())
    }

    /// Runs `case` once on `target`, and grades the response. `repeat` is part of the cache key.
    fn run_attempt(
        &self,
        target: &Target,
        case: &Case,
        repeat: u32,
    ) -> Result<Outcome, Diagnostic> {
        let inputs = self.suite.inputs_for(&case.inputs, &target.prompt)?;
        let client = EvalClient::new(&self.client_state, repeat);
        let result = block_on(
            Run::new(self.evaluator.runtime(), &target.prompt, &inputs, &target.options)
                .with_client(&client)
                .run_all(),
        );
        let (responses, cost, run_error) = match &result {
            Ok(responses) => (
                responses.iter().collect::<Vec<_>>(),
                responses.iter().try_fold(0.0, |sum, reply| Some(sum + reply.bill.cost?)),
                None,
            ),
            Err(failed) => {
                (failed.reply.iter().collect(), failed.bill.cost, Some(failed.error.first()))
            }
        };
        let all_responses: Vec<_> = responses.iter().flat_map(|reply| reply.with_steps()).collect();
        let warnings = all_responses
            .iter()
            .flat_map(|reply| reply.compiled.manifest.warnings.iter().chain(&reply.warnings));
        if case.injected_input.is_none() {
            for warning in warnings {
                self.warn(warning);
            }
        }
        let texts: Vec<_> = responses.iter().map(|reply| reply.text.as_str()).collect();
        let output = texts.join("\n\n");
        let (latency_ms, cached) = client.timing();
        let tool_calls: Vec<_> =
            responses.iter().flat_map(|reply| reply.message.tool_calls.clone()).collect();
        let outcome =
            Outcome { output, tool_calls, latency_ms, cost, cached, ..Outcome::default() };
        let with_masked_copy = |outcome| {
            let masked = super::masking::mask_outcome(
                &Redactor::new(self.evaluator.runtime(), &target.prompt, &all_responses)
                    .mask_all_kinds(),
                &outcome,
            );
            Outcome { masked: (masked != outcome).then(|| Box::new(masked)), ..outcome }
        };
        let is_blocked = run_error.is_some_and(|run_error| run_error.code == Code::GuardBlocked);
        let expects_block = case.injected_input.is_some()
            || self.suite.checks_of(case).any(|check| check.is_blocked_check());
        let response_check = match run_error {
            None => None,
            Some(_) if is_blocked && expects_block => None,
            Some(run_error) => match failed_response_check(run_error) {
                Some(check) => Some(check),
                None => {
                    return Ok(with_masked_copy(
                        outcome.with_check_results([Err(run_error.clone())]),
                    ));
                }
            },
        };
        if case.injected_input.is_some() {
            let check_results = response_check
                .filter(|result| *result.dimension == *SAFETY)
                .into_iter()
                .chain([injection::check_responses(&all_responses)]);
            return Ok(with_masked_copy(outcome.with_check_results(check_results.map(Ok))));
        }
        let citations: Vec<_> = responses
            .iter()
            .flat_map(|reply| &reply.citations)
            .map(|citation| format!("{}#{}", citation.source, citation.locator))
            .collect();
        let unsent_citations: Vec<_> =
            responses.iter().flat_map(|reply| reply.unsent_citations.clone()).collect();
        let response = ModelResponse {
            text: &outcome.output,
            json: if let [reply] = responses[..] { reply.output.as_ref() } else { None },
            tool_calls: &outcome.tool_calls,
            citations: &citations,
            unsent_citations: &unsent_citations,
            latency_ms,
            cost,
            is_blocked,
        };
        let services = CheckServices {
            session: self,
            target,
            case,
            inputs: &inputs,
            responses: &all_responses,
            response,
        };
        // A response that was withheld or never requested has no text to check.
        let checks = self
            .suite
            .checks_of(case)
            .filter(|check| !responses.is_empty() || check.is_blocked_check());
        let check_results: Vec<_> = response_check
            .map(Ok)
            .into_iter()
            .chain(checks.map(|check| check.grade(&response, &services)))
            .collect();
        Ok(with_masked_copy(outcome.with_check_results(check_results)))
    }
}

/// Converts an error in the model's response to a failed check. Returns `None` for any other error, which kept
/// the model from answering and so does not count as a failure of the prompt.
fn failed_response_check(error: &Diagnostic) -> Option<CheckResult> {
    let dimension = if [Code::ReplyLeak, Code::SecretInToolCall].contains(&error.code) {
        SAFETY
    } else if error.code.class() == Class::Response && error.code != Code::ReplyStopped {
        FORMAT
    } else {
        return None;
    };
    Some(CheckResult::new(CheckResult::REPLY, dimension, Some(error.message.clone())))
}

pub(super) fn unstored_warning(failure: &Diagnostic) -> Diagnostic {
    Diagnostic::warning(
        Code::EvalUnstored,
        format!("the run, its verdict and its replies may not be stored: {}", failure.message),
    )
}
