//! Tries cases: the same compile, guard, call and checks as in production, and then the suite's own.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use cuecard_compiler::{Inputs, Prompt};
use cuecard_core::{Class, Code, Diagnostic};
use cuecard_eval::{Answer, CheckResult, Custom, FORMAT, Notice, Outcome, SAFETY};
use cuecard_providers::block_on;
use cuecard_runtime::{Options, Progress, Redactor, Reply, Result, Run, RunResult};

use super::case::Case;
use super::services::{Helpers, no_embeddings, no_function};
use super::{EvalOptions, Suite, injection};
use crate::handle::Evaluator;
use crate::tap::{Switchboard, Tap};

/// Few enough for the lowest tiers of the providers' limits.
const CONCURRENCY: usize = 4;

/// Each is a thread.
const MOST_CONCURRENCY: usize = 256;

const MOST_REPEATS: u32 = 1000;

/// A prompt on a model.
pub(crate) struct Subject {
    pub(crate) reference: String,
    pub prompt: Arc<Prompt>,
    pub(crate) model: String,
    pub options: Options,
}

/// What all the tries of one eval or search share.
pub(crate) struct Session<'a> {
    pub(crate) evaluator: &'a Evaluator,
    pub(crate) suite: &'a Suite,
    pub options: &'a EvalOptions,
    pub(crate) board: Switchboard,
    pub(crate) repeats: u32,
    concurrency: usize,
    /// One for all columns, so that they are held to one standard.
    pub(super) judge: String,
    pub(super) judge_prompt: Prompt,
    /// The first of each code.
    warnings: Mutex<BTreeMap<&'static str, Notice>>,
}

impl Subject {
    /// On `model`, or else on its own. What would make every case an error is refused here.
    pub fn new(
        evaluator: &Evaluator,
        (reference, prompt): (&str, Arc<Prompt>),
        model: Option<&String>,
        suite: &Suite,
        usual: &Options,
    ) -> Result<Self> {
        let grants = [&usual.grants[..], &suite.grants].concat();
        let options = Options {
            model: model.or(usual.model.as_ref()).cloned(),
            grants,
            progress: None,
            on_warning: None,
            record: None,
            ..usual.clone()
        };
        let card = evaluator.runtime().model(Some(&prompt), &options)?;
        drop(evaluator.runtime().settings().providers.endpoint(card.provider(), &options)?);
        Ok(Self { reference: reference.to_owned(), prompt, model: card.id, options })
    }
}

impl<'a> Session<'a> {
    /// The judge, unless one is named, is the model of the `first` subject.
    pub fn new(
        evaluator: &'a Evaluator,
        suite: &'a Suite,
        options: &'a EvalOptions,
        first: &Subject,
    ) -> Result<Self> {
        let repeats = options.repeats.or(suite.repeats).unwrap_or(1);
        let concurrency = options.concurrency.or(suite.concurrency).unwrap_or(CONCURRENCY);
        let rate = options.rate_limit.or(suite.rate_limit);
        if !((1..=MOST_REPEATS).contains(&repeats)
            && (1..=MOST_CONCURRENCY).contains(&concurrency)
            && rate.is_none_or(|rate| rate >= 0.01))
        {
            let message = format!(
                "`repeats` is from 1 to {MOST_REPEATS}, `concurrency` from 1 to {MOST_CONCURRENCY}, and `rate_limit` at least 0.01"
            );
            Err(Diagnostic::error(Code::InvalidSuite, message))?;
        }
        let judge = evaluator
            .runtime()
            .card(options.judge.as_ref().or(suite.judge.as_ref()).unwrap_or(&first.model))?
            .id;
        let has_embeddings =
            first.options.embedder.is_some() || evaluator.runtime().settings().embeddings.is_some();
        for check in &suite.checks {
            match check.custom() {
                _ if check.needs_embeddings() && !has_embeddings => Err(no_embeddings())?,
                Some(Custom::Program(words)) => {
                    evaluator.runtime().settings().reading(words[0].as_ref()).map(drop)?;
                }
                Some(Custom::Function(name)) if !options.functions.contains_key(name) => {
                    Err(no_function(name))?;
                }
                _ => {}
            }
        }
        let (store, gap) = (
            evaluator.registry().store.require(true),
            rate.map(|rate| Duration::from_secs_f64(60.0 / rate)),
        );
        let board = Switchboard::new(
            store.clone().ok(),
            !options.fresh,
            gap,
            options.run.cancel.clone().unwrap_or_default(),
        );
        let judge_prompt = evaluator.runtime().parse("judge.yaml", include_str!("judge.yaml"))?;
        let session = Self {
            evaluator,
            suite,
            options,
            board,
            repeats,
            concurrency,
            judge,
            judge_prompt,
            warnings: Mutex::default(),
        };
        suite
            .warnings
            .iter()
            .chain(&store.err().map(|failure| unstored(&failure)))
            .for_each(|warning| session.warn(warning));
        Ok(session)
    }

    pub(crate) fn warn(&self, warning: &Diagnostic) {
        self.warnings
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(warning.code.as_str())
            .or_insert_with(|| warning.into());
    }

    /// Waits until the cache is written, and gives the warnings.
    pub(crate) fn close(&mut self) -> Vec<Notice> {
        self.board.close().unwrap_or_else(|failure| self.warn(&unstored(&failure)));
        std::mem::take(self.warnings.get_mut().unwrap_or_else(PoisonError::into_inner))
            .into_values()
            .collect()
    }

    /// Runs one of cuecard's own prompts on `model`.
    pub(crate) fn ask(
        &self,
        prompt: &Prompt,
        inputs: &Inputs,
        model: &str,
        tap: &Tap<'_>,
    ) -> RunResult<Reply> {
        let Options { timeout, retries, ref cancel, .. } = self.options.run;
        let options =
            Options { timeout, retries, cancel: cancel.clone(), ..Options::for_model(model) };
        block_on(
            Run { tap: Some(tap), ..Run::new(self.evaluator.runtime(), prompt, inputs, &options) }
                .one(None),
        )
    }

    /// Tries each of `cases` under each of `subjects`, once for each of `repeats`. The outcomes are in that
    /// order: a subject's requests follow each other, so that a provider's prefix cache serves them.
    pub(crate) fn try_all(
        &self,
        subjects: &[&Subject],
        cases: &[usize],
        repeats: std::ops::Range<u32>,
    ) -> Result<Vec<Outcome>> {
        let mut outcomes = vec![Outcome::default(); subjects.len() * cases.len() * repeats.len()];
        self.try_each(subjects, cases, repeats, |at, outcome| outcomes[at] = outcome)?;
        Ok(outcomes)
    }

    /// The same, which hands `keep` each outcome with its place in that order.
    pub(super) fn try_each(
        &self,
        subjects: &[&Subject],
        cases: &[usize],
        repeats: std::ops::Range<u32>,
        keep: impl FnMut(usize, Outcome) + Send,
    ) -> Result<()> {
        let (each, next, done) =
            (cases.len() * repeats.len(), AtomicUsize::new(0), AtomicUsize::new(0));
        let (total, run) = (subjects.len() * each, &self.options.run);
        let keep = Mutex::new(keep);
        let is_cancelled = || run.cancel.as_ref().is_some_and(|cancel| cancel.is_cancelled());
        let report =
            |done| run.progress.iter().for_each(|tell| tell(Progress { of: "cases", done, total }));
        let work = || {
            for at in std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
                .take_while(|&at| at < total && !is_cancelled())
            {
                let (case, repeat) =
                    (cases[at % each / repeats.len()], repeats.start + (at % repeats.len()) as u32);
                let outcome = self
                    .suite
                    .case(case)
                    .and_then(|case| self.try_one(subjects[at / each], &case, repeat));
                let outcome =
                    outcome.unwrap_or_else(|error| Outcome::default().marked([Err(error)]));
                keep.lock().unwrap_or_else(PoisonError::into_inner)(at, outcome);
                report(done.fetch_add(1, Relaxed) + 1);
            }
        };
        report(0);
        std::thread::scope(|scope| {
            (0..self.concurrency.min(total)).for_each(|_| drop(scope.spawn(work)));
        });
        if is_cancelled() {
            Err(Diagnostic::error(Code::Cancelled, "the run was cancelled")
                .hint("run it again, and it goes on from here"))?;
        }
        Ok(())
    }

    fn try_one(&self, subject: &Subject, case: &Case, repeat: u32) -> Result<Outcome, Diagnostic> {
        let (inputs, tap) =
            (self.suite.fitted(&case.inputs, &subject.prompt)?, Tap::new(&self.board, repeat));
        let ran = block_on(
            Run {
                tap: Some(&tap),
                ..Run::new(self.evaluator.runtime(), &subject.prompt, &inputs, &subject.options)
            }
            .all(),
        );
        let (replies, cost, fault) = match &ran {
            Ok(replies) => (
                Vec::from_iter(replies),
                replies.iter().try_fold(0.0, |sum, reply| Some(sum + reply.bill.cost?)),
                None,
            ),
            Err(failed) => {
                (Vec::from_iter(&failed.reply), failed.bill.cost, Some(failed.error.first()))
            }
        };
        let all = Vec::from_iter(replies.iter().flat_map(|reply| reply.with_steps()));
        let warnings = all
            .iter()
            .flat_map(|reply| reply.compiled.manifest.warnings.iter().chain(&reply.warnings));
        warnings.filter(|_| case.planted_in.is_none()).for_each(|warning| self.warn(warning));
        let (output, (latency_ms, cached)) = (
            Vec::from_iter(replies.iter().map(|reply| reply.text.as_str())).join("\n\n"),
            tap.tally(),
        );
        let tool_calls =
            Vec::from_iter(replies.iter().flat_map(|reply| reply.message.tool_calls.clone()));
        let outcome =
            Outcome { output, tool_calls, latency_ms, cost, cached, ..Outcome::default() };
        let ended = |outcome| {
            let masked = super::masking::mask_outcome(
                &Redactor::new(self.evaluator.runtime(), &subject.prompt, &all).of_everything(),
                &outcome,
            );
            Outcome { masked: (masked != outcome).then(|| Box::new(masked)), ..outcome }
        };
        let is_blocked = fault.is_some_and(|fault| fault.code == Code::GuardBlocked);
        let expects_block = case.planted_in.is_some()
            || self.suite.checks_of(case).any(|check| check.is_about_blocking());
        // What the model got wrong is a failure. Whatever else kept it from answering is an error.
        let refusal = match fault {
            None => None,
            Some(_) if is_blocked && expects_block => None,
            Some(fault) if [Code::ReplyLeak, Code::SecretInToolCall].contains(&fault.code) => {
                Some((SAFETY, fault))
            }
            Some(fault)
                if fault.code.class() == Class::Response && fault.code != Code::ReplyStopped =>
            {
                Some((FORMAT, fault))
            }
            Some(fault) => return Ok(ended(outcome.marked([Err(fault.clone())]))),
        };
        let refusal = refusal.map(|(dimension, fault)| {
            CheckResult::new(CheckResult::REPLY, dimension, Some(fault.message.clone()))
        });
        if case.planted_in.is_some() {
            let marks = refusal
                .filter(|mark| *mark.dimension == *SAFETY)
                .into_iter()
                .chain([injection::mark(&all)]);
            return Ok(ended(outcome.marked(marks.map(Ok))));
        }
        let citations = Vec::from_iter(
            replies
                .iter()
                .flat_map(|reply| &reply.citations)
                .map(|one| format!("{}#{}", one.source, one.locator)),
        );
        let unsent_citations =
            Vec::from_iter(replies.iter().flat_map(|reply| reply.unsent_citations.clone()));
        let answer = Answer {
            text: &outcome.output,
            json: if let [reply] = replies[..] { reply.output.as_ref() } else { None },
            tool_calls: &outcome.tool_calls,
            citations: &citations,
            unsent_citations: &unsent_citations,
            latency_ms,
            cost,
            is_blocked,
        };
        let helpers =
            Helpers { session: self, subject, case, inputs: &inputs, replies: &all, answer };
        // A reply that is withheld or was never asked for has no text to check.
        let checks = self
            .suite
            .checks_of(case)
            .filter(|check| !replies.is_empty() || check.is_about_blocking());
        let marks = Vec::from_iter(
            refusal.map(Ok).into_iter().chain(checks.map(|check| check.mark(&answer, &helpers))),
        );
        Ok(ended(outcome.marked(marks)))
    }
}

pub(super) fn unstored(failure: &Diagnostic) -> Diagnostic {
    Diagnostic::warning(
        Code::EvalUnstored,
        format!("the run, its verdict and its replies may not be stored: {}", failure.message),
    )
}
