//! Runs a suite on prompts and models side by side, puts them to the gate, and stores the run.

mod binding;
mod case;
mod fingerprint;
mod injection;
mod load;
mod masking;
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
pub(crate) use self::session::{Session, Subject};
pub use self::stored::{CaseFilter, check_report_path, write_report};
pub use self::suite::Suite;
use crate::handle::Evaluator;

/// A check in the caller's code. It is given the JSON that a `program` gets, and gives what one prints.
pub type CheckFunction =
    dyn Fn(&Value) -> Result<Value, Box<dyn std::error::Error + Send + Sync>> + Send + Sync;

/// What a run of a suite may set. Each field that is set takes the place of the suite's.
#[derive(Clone, Default)]
pub struct EvalOptions {
    /// The REFs to try.
    pub prompts: Vec<String>,
    /// The REF that the gate sets each against.
    pub baseline: Option<String>,
    /// Prompts that are already loaded, by what `prompts` and `baseline` call them.
    pub loaded: BTreeMap<String, Arc<Prompt>>,
    /// The models to try each on. Default: its own.
    pub models: Vec<String>,
    /// The model for `llm-rubric`. Default: that of the baseline, else of the first prompt.
    pub judge: Option<String>,
    /// How often each case is tried. Default: once.
    pub repeats: Option<u32>,
    /// How many tries are under way at once. Default: 4.
    pub concurrency: Option<usize>,
    /// The most requests in a minute.
    pub rate_limit: Option<f64>,
    /// Whether every request is sent, whatever the cache holds.
    pub fresh: bool,
    /// Runs the injection suite in place of the cases, with these inputs over those of the first few.
    pub injection: Option<Inputs>,
    /// The checks of the type `function`, by name.
    pub functions: BTreeMap<String, Arc<CheckFunction>>,
    /// What holds for each call.
    pub run: Options,
}

/// The subjects of a run, each with the index of its baseline if it has one.
pub(crate) type Lineup = [(Subject, Option<usize>)];

impl Evaluator {
    /// Runs `suite`, and stores the run with the gate's verdicts. It blocks until every case is done. Replies
    /// are cached as they come, so a run that was interrupted goes on from there.
    pub fn evaluate(&self, suite: &Suite, options: &EvalOptions) -> Result<EvalRun> {
        let lineup = self.lineup(suite, options)?;
        let last = &lineup[lineup.len() - 1].0;
        let attacks = options
            .injection
            .as_ref()
            .map(|inputs| self.injection_suite(suite, &last.prompt, inputs, &last.options))
            .transpose()?;
        let suite = attacks.as_ref().unwrap_or(suite);
        if suite.is_empty() {
            Err(Diagnostic::error(Code::InvalidSuite, "there is no case to run"))?;
        }
        let prompts = prompts_of(&lineup);
        suite.validate_for(&prompts)?;
        let session = Session::new(self, suite, options, &lineup[0].0)?;
        session.warn_of_unread_fields(&prompts);
        session.finish(&lineup, &Vec::from_iter(0..suite.len()), Vec::new())
    }

    /// For each model, the baseline and then each prompt.
    fn lineup(
        &self,
        suite: &Suite,
        options: &EvalOptions,
    ) -> Result<Vec<(Subject, Option<usize>)>> {
        let [prompts, models] =
            [(&options.prompts, &suite.prompts), (&options.models, &suite.models)]
                .map(|(own, usual)| if own.is_empty() { usual } else { own });
        if prompts.is_empty() {
            Err(Diagnostic::error(Code::InvalidSuite, "no prompt is named")
                .cli_hint("pass `--prompt REF`, or set `prompt` in the suite"))?;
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
                    Subject::new(self, (reference, prompt.clone()), model, suite, &options.run)?;
                lineup.push((subject, baseline.filter(|&index| index != lineup.len())));
            }
        }
        Ok(lineup)
    }
}

fn prompts_of(lineup: &Lineup) -> Vec<&Prompt> {
    lineup.iter().map(|(subject, _)| &*subject.prompt).collect()
}

/// Numbers each id that an earlier case has, so that a report can point at one case.
#[derive(Default)]
struct UniqueIds {
    /// Each id that is taken, with the last number that was tried after it.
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
    /// A misspelt optional input would otherwise go unseen.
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
            .map(|index| self.column(lineup, index, (&cases, indexes)))
            .collect::<Result<Vec<_>>>()?;
        for (column, is_binding) in columns.iter_mut().zip(binding) {
            column.gate.iter_mut().for_each(|gate| gate.binding = is_binding);
        }
        let sum = |figure: fn(&Summary) -> usize| {
            columns
                .iter()
                .filter(|column| !column.baseline)
                .map(|column| figure(&column.summary))
                .sum()
        };
        let cached_calls = self.board.cached_calls.load(Relaxed);
        let summary = RunSummary {
            id: store::new_id(),
            at: store::now(),
            suite: self.suite.name.clone(),
            total: sum(|own| own.total),
            passed: sum(|own| own.passed),
            errors: sum(|own| own.errors),
            verdict: columns.iter().filter_map(|column| Some(column.gate.as_ref()?.verdict)).max(),
            columns,
            calls: self.board.calls.load(Relaxed) - cached_calls,
            cached_calls,
            candidates,
            stored: true,
            warnings: self.close(),
        };
        let mut run = EvalRun { summary, cases };
        if let Err(failure) = self.evaluator.store_run(&run, &prompts_of(lineup), fingerprint) {
            run.summary.stored = false;
            run.summary.warnings.retain(|warning| warning.code != Code::EvalUnstored.as_str());
            run.summary.warnings.push((&session::unstored(failure.first())).into());
        }
        Ok(run)
    }

    fn results(&self, lineup: &Lineup, indexes: &[usize]) -> Result<Vec<CaseResult>> {
        let (repeats, inputs) = (self.repeats as usize, self.suite.inputs_of());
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
        let subjects = Vec::from_iter(lineup.iter().map(|(subject, _)| subject));
        self.try_each(&subjects, indexes, 0..self.repeats, |at, outcome| {
            let (column, position) = (at / repeats / indexes.len(), at / repeats % indexes.len());
            results[position].outcomes[column * repeats + at % repeats] =
                Outcome { column, ..outcome };
        })?;
        Ok(results)
    }

    fn column(
        &self,
        lineup: &Lineup,
        index: usize,
        (cases, indexes): (&[CaseResult], &[usize]),
    ) -> Result<Column> {
        let ((subject, baseline), first) = (&lineup[index], self.repeats);
        let mut repeat = |column: usize, positions: &[usize], times: u32| {
            self.try_all(
                &[&lineup[column].0],
                &Vec::from_iter(positions.iter().map(|&position| indexes[position])),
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
