//! Runs a suite on several prompts and models, applies the release gate, and stores the run.

mod binding;
mod case;
mod fingerprint;
mod injection;
mod load;
mod masking;
mod report_file;
mod services;
mod session;
mod stored;
mod suite;
mod validate;
mod verdict;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use cuecard_compiler::{Inputs, Prompt};
use cuecard_core::{Code, Diagnostic, format_list};
use cuecard_eval::{
    Candidate, CaseInputs, CaseResult, Column, EvalRun, Outcome, RunSummary, Summary,
};
use cuecard_registry::store;
use cuecard_runtime::{Options, Result};
use serde_json::Value;

pub(crate) use self::case::Case;
pub use self::report_file::{check_report_path, write_report};
pub(crate) use self::session::{Session, Subject};
pub use self::stored::CaseFilter;
pub use self::suite::Suite;
use crate::evaluator::Evaluator;

/// A check written in the caller's code. It takes the JSON that a `program` check reads, and returns the JSON that
/// such a program prints.
pub type CheckFunction =
    dyn Fn(&Value) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> + Send + Sync;

/// Options for running a suite. Each field that is set overrides the suite's value.
#[derive(Clone, Default)]
pub struct EvalOptions {
    /// The references of the prompts to evaluate.
    pub prompts: Vec<String>,
    /// The reference of the prompt that the release gate compares the others with.
    pub baseline: Option<String>,
    /// Prompts that are already loaded, keyed by the names used in `prompts` and `baseline`.
    pub loaded: BTreeMap<String, Arc<Prompt>>,
    /// The models to run each prompt on. Defaults to the prompt's own model.
    pub models: Vec<String>,
    /// The judge model for `llm-rubric`. Defaults to the model of the baseline, or else of the first prompt.
    pub judge: Option<String>,
    /// How many times each case is run. Defaults to 1.
    pub repeats: Option<u32>,
    /// How many attempts run at once. Defaults to 4.
    pub concurrency: Option<usize>,
    /// The maximum number of requests per minute.
    pub rate_limit: Option<f64>,
    /// Whether to send every request, even if its response is cached.
    pub fresh: bool,
    /// Runs the prompt injection suite instead of the cases. These inputs override those of the first few cases.
    pub injection: Option<Inputs>,
    /// The checks of the type `function`, by name.
    pub functions: BTreeMap<String, Arc<CheckFunction>>,
    /// The options for each model call.
    pub run: Options,
}

/// The subjects of a run, each with the index of its baseline if it has one.
pub(crate) type Lineup = [(Subject, Option<usize>)];

impl Evaluator {
    /// Runs `suite` and stores the run with the release gate's verdicts. Blocks until every case is done.
    /// Responses are cached as they arrive, so an interrupted run resumes where it stopped.
    pub fn evaluate(&self, suite: &Suite, options: &EvalOptions) -> Result<EvalRun> {
        let lineup = self.lineup(suite, options)?;
        let last = &lineup[lineup.len() - 1].0;
        let injection_suite = options
            .injection
            .as_ref()
            .map(|inputs| self.injection_suite(suite, &last.prompt, inputs, &last.options))
            .transpose()?;
        let suite = injection_suite.as_ref().unwrap_or(suite);
        if suite.is_empty() {
            return Err(Diagnostic::error(Code::InvalidSuite, "there is no case to run").into());
        }
        let prompts = prompts_of(&lineup);
        suite.validate_for(&prompts)?;
        let session = Session::new(self, suite, options, &lineup[0].0)?;
        session.warn_of_unread_fields(&prompts);
        let all_cases: Vec<_> = (0..suite.len()).collect();
        session.finish(&lineup, &all_cases, Vec::new())
    }

    /// Lists the subjects to run: for each model, the baseline and then each prompt.
    fn lineup(
        &self,
        suite: &Suite,
        options: &EvalOptions,
    ) -> Result<Vec<(Subject, Option<usize>)>> {
        let prompts = if options.prompts.is_empty() { &suite.prompts } else { &options.prompts };
        let models = if options.models.is_empty() { &suite.models } else { &options.models };
        if prompts.is_empty() {
            return Err(Diagnostic::error(Code::InvalidSuite, "no prompt is named")
                .cli_hint("pass `--prompt REF`, or set `prompt` in the suite")
                .into());
        }
        let load = |reference: &String| {
            options
                .loaded
                .get(reference)
                .cloned()
                .map_or_else(|| self.registry().resolve(reference), Ok)
        };
        let loaded = options
            .baseline
            .iter()
            .chain(prompts)
            .map(|reference| Ok((reference, load(reference)?)))
            .collect::<Result<Vec<_>>>()?;
        let mut lineup = Vec::new();
        for model in models.iter().map(Some).chain(models.is_empty().then_some(None)) {
            let baseline = options.baseline.as_ref().map(|_| lineup.len());
            for (reference, prompt) in &loaded {
                let subject =
                    Subject::new(self, reference, prompt.clone(), model, suite, &options.run)?;
                lineup.push((subject, baseline.filter(|&index| index != lineup.len())));
            }
        }
        Ok(lineup)
    }
}

fn prompts_of(lineup: &Lineup) -> Vec<&Prompt> {
    lineup.iter().map(|(subject, _)| &*subject.prompt).collect()
}

/// Makes duplicate case IDs unique by numbering them, so that a report can refer to a single case.
#[derive(Default)]
struct UniqueIds {
    /// Each ID in use, with the last number that was tried as its suffix.
    taken: HashMap<String, u32>,
}

impl UniqueIds {
    fn assign(&mut self, id: &str) -> String {
        let mut unique = id.to_owned();
        while self.taken.contains_key(&unique) {
            let number = self.taken.entry(id.to_owned()).or_insert(1);
            *number += 1;
            unique = format!("{id} ({number})");
        }
        self.taken.insert(unique.clone(), 1);
        unique
    }
}

impl Session<'_> {
    /// Warns about fields that no prompt takes. A misspelled optional input would otherwise go unnoticed.
    fn warn_of_unread_fields(&self, prompts: &[&Prompt]) {
        let unread = self.suite.fields.iter().filter(|name| !validate::is_input(name, prompts));
        let unread: Vec<String> = unread.map(|name| format!("`{name}`")).collect();
        if !unread.is_empty() {
            self.warn(&Diagnostic::warning(
                Code::UnusedInput,
                format!("the cases have fields that no prompt takes: {}", format_list(&unread)),
            ));
        }
    }

    /// Runs the cases at `indexes`, and stores the run.
    pub(crate) fn finish(
        mut self,
        lineup: &Lineup,
        indexes: &[usize],
        candidates: Vec<Candidate>,
    ) -> Result<EvalRun> {
        let binding = self.binding(lineup, indexes);
        let fingerprint = binding.contains(&true).then(|| self.fingerprint(lineup)).transpose()?;
        let cases = self.results(lineup, indexes)?;
        let mut columns = (0..lineup.len())
            .map(|index| self.column(lineup, index, &cases, indexes))
            .collect::<Result<Vec<_>>>()?;
        for (column, is_binding) in columns.iter_mut().zip(binding) {
            if let Some(gate) = &mut column.gate {
                gate.binding = is_binding;
            }
        }
        let sum = |figure: fn(&Summary) -> usize| {
            columns
                .iter()
                .filter(|column| !column.baseline)
                .map(|column| figure(&column.summary))
                .sum()
        };
        let cached_calls = self.client_state.cached_calls.load(Relaxed);
        let summary = RunSummary {
            id: store::new_id(),
            at: store::now(),
            suite: self.suite.name.clone(),
            total: sum(|summary| summary.total),
            passed: sum(|summary| summary.passed),
            errors: sum(|summary| summary.errors),
            verdict: columns.iter().filter_map(|column| Some(column.gate.as_ref()?.verdict)).max(),
            columns,
            calls: self.client_state.calls.load(Relaxed) - cached_calls,
            cached_calls,
            candidates,
            stored: true,
            warnings: self.close(),
        };
        let mut run = EvalRun { summary, cases };
        if let Err(failure) = self.evaluator.store_run(&run, &prompts_of(lineup), fingerprint) {
            run.summary.stored = false;
            run.summary.warnings.retain(|warning| warning.code != Code::EvalUnstored.as_str());
            run.summary.warnings.push((&session::unstored_warning(failure.first())).into());
        }
        Ok(run)
    }

    fn results(&self, lineup: &Lineup, indexes: &[usize]) -> Result<Vec<CaseResult>> {
        let repeats = self.repeats as usize;
        let inputs = self.suite.inputs_of();
        let mut ids = UniqueIds::default();
        let untried = |&index: &usize| {
            let outcomes = vec![Outcome::default(); lineup.len() * repeats];
            Ok(CaseResult {
                id: ids.assign(&self.suite.case(index)?.id),
                inputs: CaseInputs::in_suite(inputs.clone(), index),
                outcomes,
            })
        };
        let mut results = indexes.iter().map(untried).collect::<Result<Vec<_>>>()?;
        let subjects: Vec<_> = lineup.iter().map(|(subject, _)| subject).collect();
        self.for_each_attempt(&subjects, indexes, 0..self.repeats, |attempt, outcome| {
            let column = attempt / repeats / indexes.len();
            let position = attempt / repeats % indexes.len();
            let repeat = attempt % repeats;
            results[position].outcomes[column * repeats + repeat] = Outcome { column, ..outcome };
        })?;
        Ok(results)
    }

    /// Summarizes the subject at `index`. The gate may repeat some cases to reach its verdict.
    fn column(
        &self,
        lineup: &Lineup,
        index: usize,
        cases: &[CaseResult],
        indexes: &[usize],
    ) -> Result<Column> {
        let (subject, baseline) = &lineup[index];
        let first = self.repeats;
        let mut repeat = |column: usize, positions: &[usize], times: u32| {
            self.run_attempts(
                &[&lineup[column].0],
                &positions.iter().map(|&position| indexes[position]).collect::<Vec<_>>(),
                first..first + times,
            )
        };
        let identity = subject.prompt.identity();
        Ok(Column {
            prompt: subject.reference.clone(),
            name: identity.name.to_string(),
            version: identity.version.as_deref().map(str::to_owned),
            checksum: identity.checksum.to_string(),
            model: subject.model.clone(),
            baseline: lineup.iter().any(|(_, baseline)| *baseline == Some(index)),
            summary: Summary::of(cases, index),
            gate: baseline
                .map(|baseline| self.suite.gate.judge(cases, [baseline, index], &mut repeat))
                .transpose()?,
            injection: injection::exposures(self.suite, cases, index),
        })
    }
}
