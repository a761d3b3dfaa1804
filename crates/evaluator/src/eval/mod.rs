//! Runs a suite on several prompts and models, applies the release gate, and stores the run.

mod attempt;
mod binding;
mod case;
mod fingerprint;
mod injection;
mod load;
mod masking;
mod program;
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
pub(crate) use self::session::{Session, Target};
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

/// What to run for one column of the report.
pub(crate) struct ColumnPlan {
    pub(crate) target: Target,
    /// The index of the column that the release gate compares this one with, if there is one.
    pub(crate) baseline: Option<usize>,
}

impl Evaluator {
    /// Runs `suite` and stores the run with the release gate's verdicts. Blocks until every case is done.
    /// Responses are cached as they arrive, so an interrupted run resumes where it stopped.
    pub fn evaluate(&self, suite: &Suite, options: &EvalOptions) -> Result<EvalRun> {
        let plans = self.plan_columns(suite, options)?;
        let last = &plans[plans.len() - 1].target;
        let injection_suite = options
            .injection
            .as_ref()
            .map(|inputs| self.injection_suite(suite, &last.prompt, inputs, &last.options))
            .transpose()?;
        let suite = injection_suite.as_ref().unwrap_or(suite);
        if suite.is_empty() {
            return Err(Diagnostic::error(Code::InvalidSuite, "there is no case to run").into());
        }
        let prompts = column_prompts(&plans);
        suite.validate_for(&prompts)?;
        let session = Session::new(self, suite, options, &plans[0].target)?;
        session.warn_of_unread_fields(&prompts);
        let all_cases: Vec<_> = (0..suite.len()).collect();
        session.run_and_store(&plans, &all_cases, Vec::new())
    }

    /// Lists the columns to run: for each model, the baseline and then each prompt.
    fn plan_columns(&self, suite: &Suite, options: &EvalOptions) -> Result<Vec<ColumnPlan>> {
        let prompts = if options.prompts.is_empty() { &suite.prompts } else { &options.prompts };
        let models = if options.models.is_empty() { &suite.models } else { &options.models };
        if prompts.is_empty() {
            return Err(Diagnostic::error(Code::InvalidSuite, "no prompt is named")
                .cli_hint("pass `--prompt REF`, or set `prompt` in the suite")
                .into());
        }
        let load = |reference: &String| match options.loaded.get(reference) {
            Some(prompt) => Ok(prompt.clone()),
            None => self.registry().resolve(reference),
        };
        let loaded = options
            .baseline
            .iter()
            .chain(prompts)
            .map(|reference| Ok((reference, load(reference)?)))
            .collect::<Result<Vec<_>>>()?;
        // `None` stands for each prompt's own model.
        let models = if models.is_empty() { vec![None] } else { models.iter().map(Some).collect() };
        let mut plans = Vec::new();
        for model in models {
            let baseline_index = options.baseline.is_some().then_some(plans.len());
            for (reference, prompt) in &loaded {
                let target =
                    Target::new(self, reference, prompt.clone(), model, suite, &options.run)?;
                let is_baseline = baseline_index == Some(plans.len());
                let baseline = if is_baseline { None } else { baseline_index };
                plans.push(ColumnPlan { target, baseline });
            }
        }
        Ok(plans)
    }
}

fn column_prompts(plans: &[ColumnPlan]) -> Vec<&Prompt> {
    plans.iter().map(|plan| &*plan.target.prompt).collect()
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

    /// Runs the cases at `indexes`, and stores the run. `candidates` are the prompts that the optimiser
    /// tried, if this is its final run.
    pub(crate) fn run_and_store(
        mut self,
        plans: &[ColumnPlan],
        indexes: &[usize],
        candidates: Vec<Candidate>,
    ) -> Result<EvalRun> {
        let binding_columns = self.binding_columns(plans, indexes);
        let fingerprint =
            binding_columns.contains(&true).then(|| self.fingerprint(plans)).transpose()?;
        let cases = self.run_cases(plans, indexes)?;
        let mut columns = (0..plans.len())
            .map(|index| self.summarize_column(plans, index, &cases, indexes))
            .collect::<Result<Vec<_>>>()?;
        for (column, is_binding) in columns.iter_mut().zip(binding_columns) {
            if let Some(gate) = &mut column.gate {
                gate.binding = is_binding;
            }
        }
        let sum = |count: fn(&Summary) -> usize| {
            columns
                .iter()
                .filter(|column| !column.baseline)
                .map(|column| count(&column.summary))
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
        if let Err(failure) = self.evaluator.store_run(&run, &column_prompts(plans), fingerprint) {
            run.summary.stored = false;
            run.summary.warnings.retain(|warning| warning.code != Code::EvalUnstored.as_str());
            run.summary.warnings.push((&session::unstored_warning(failure.first())).into());
        }
        Ok(run)
    }

    /// Runs the cases at `indexes` in every column, and returns one result for each case.
    fn run_cases(&self, plans: &[ColumnPlan], indexes: &[usize]) -> Result<Vec<CaseResult>> {
        let repeats = self.repeats as usize;
        let inputs = self.suite.input_loader();
        let mut ids = UniqueIds::default();
        let empty_result = |&index: &usize| {
            let outcomes = vec![Outcome::default(); plans.len() * repeats];
            Ok(CaseResult {
                id: ids.assign(&self.suite.case(index)?.id),
                inputs: CaseInputs::in_suite(inputs.clone(), index),
                outcomes,
            })
        };
        let mut results = indexes.iter().map(empty_result).collect::<Result<Vec<_>>>()?;
        let targets: Vec<_> = plans.iter().map(|plan| &plan.target).collect();
        self.for_each_attempt(&targets, indexes, 0..self.repeats, |attempt, outcome| {
            let column = attempt / repeats / indexes.len();
            let position = attempt / repeats % indexes.len();
            let repeat = attempt % repeats;
            results[position].outcomes[column * repeats + repeat] = Outcome { column, ..outcome };
        })?;
        Ok(results)
    }

    /// Summarizes the target at `index`. The gate may repeat some cases to reach its verdict.
    fn summarize_column(
        &self,
        plans: &[ColumnPlan],
        index: usize,
        cases: &[CaseResult],
        indexes: &[usize],
    ) -> Result<Column> {
        let ColumnPlan { target, baseline } = &plans[index];
        // Reruns continue the numbering of repeats, so that the cache does not return the earlier responses.
        let first_rerun = self.repeats;
        let mut rerun = |column: usize, positions: &[usize], times: u32| {
            let case_indexes: Vec<_> =
                positions.iter().map(|&position| indexes[position]).collect();
            self.run_attempts(
                &[&plans[column].target],
                &case_indexes,
                first_rerun..first_rerun + times,
            )
        };
        let identity = target.prompt.identity();
        Ok(Column {
            prompt: target.reference.clone(),
            name: identity.name.to_string(),
            version: identity.version.as_deref().map(str::to_owned),
            checksum: identity.checksum.to_string(),
            model: target.model.clone(),
            baseline: plans.iter().any(|plan| plan.baseline == Some(index)),
            summary: Summary::for_column(cases, index),
            gate: baseline
                .map(|baseline| self.suite.gate.compare(cases, [baseline, index], &mut rerun))
                .transpose()?,
            injection: injection::summarize_injections(self.suite, cases, index),
        })
    }
}
