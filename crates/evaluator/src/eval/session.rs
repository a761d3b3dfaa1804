//! The state that the attempts of one eval share, and the worker threads that run them.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use cuecard_compiler::{Inputs, Prompt};
use cuecard_core::{Code, Diagnostic};
use cuecard_eval::{Custom, Notice, Outcome};
use cuecard_providers::block_on;
use cuecard_runtime::{DEFAULT_CONCURRENCY, Options, Reply, Result, Run, RunResult};

use super::services::{no_embeddings, no_function};
use super::{EvalOptions, Suite};
use crate::client::{CachingClient, Purpose, SharedClientState, Throttle};
use crate::evaluator::Evaluator;
use crate::workers::for_each_concurrently;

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
        drop(evaluator.runtime().settings().providers.endpoint(
            model_info.provider(),
            model_info.api,
            &options,
        )?);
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
        if !(1..=MAX_REPEATS).contains(&repeats) {
            return Err(Diagnostic::error(
                Code::InvalidSuite,
                format!("`repeats` must be from 1 to {MAX_REPEATS}"),
            )
            .into());
        }
        let throttle = Throttle::new(concurrency, options.rate_limit.or(suite.rate_limit))
            .map_err(|problem| Diagnostic::error(Code::InvalidSuite, problem))?;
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
        let client_state =
            SharedClientState::new(Purpose::Eval, store.clone().ok(), !options.fresh, throttle);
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
        client: &CachingClient<'_>,
    ) -> RunResult<Reply> {
        let Options { timeout, retries, ref cancel, ref access, .. } = self.options.run;
        let (cancel, access) = (cancel.clone(), access.clone());
        let options = Options { timeout, retries, cancel, access, ..Options::for_model(model) };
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
        let done = AtomicUsize::new(0);
        let run = &self.options.run;
        let on_outcome = Mutex::new(on_outcome);
        let is_cancelled = || run.cancel.as_ref().is_some_and(|cancel| cancel.is_cancelled());
        let run_one = |index: usize| {
            let target = targets[index / per_target];
            let case = cases[index % per_target / repeats.len()];
            let repeat = repeats.start + (index % repeats.len()) as u32;
            let outcome =
                self.suite.case(case).and_then(|case| self.run_attempt(target, &case, repeat));
            let outcome =
                outcome.unwrap_or_else(|error| Outcome::default().with_check_results([Err(error)]));
            on_outcome.lock().unwrap_or_else(PoisonError::into_inner)(index, outcome);
            run.report_progress("cases", done.fetch_add(1, Relaxed) + 1, total);
        };
        run.report_progress("cases", 0, total);
        for_each_concurrently(
            self.concurrency.min(total),
            (0..total).take_while(|_| !is_cancelled()),
            run_one,
        );
        if is_cancelled() {
            return Err(Diagnostic::error(Code::Cancelled, "the run was cancelled")
                .hint("run it again to resume")
                .into());
        }
        Ok(())
    }
}

/// Builds the warning for a run that continues although the store has failed.
pub(super) fn unstored_warning(failure: &Diagnostic) -> Diagnostic {
    Diagnostic::warning(
        Code::EvalUnstored,
        format!("the run, its verdict and its replies may not be stored: {}", failure.message),
    )
}
