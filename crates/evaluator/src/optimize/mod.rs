//! The prompt optimiser. It searches for a better prompt, tests it with the release gate on held-out cases, and
//! writes it as an ordinary prompt file.

mod runner;
mod source;

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use cuecard_core::{Code, Diagnostic};
use cuecard_eval::{
    Candidate, Draft, GateVerdict, Notice, Optimizer as _, Plan, RunSummary, Search, Split,
    StopReason, points,
};
use cuecard_registry::text_diff;
use cuecard_runtime::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Map;

use self::runner::SearchRunner;
use self::source::EditablePrompt;
use crate::eval::{ColumnPlan, EvalOptions, Session, Suite, Target};
use crate::evaluator::Evaluator;

/// Options for [`Evaluator::optimize`].
#[derive(Clone, Default)]
pub struct OptimizeOptions {
    /// The prompt, the model and how cases are run. Only the first prompt and the first model are used.
    pub eval: EvalOptions,
    /// A description of the task, to generate the starting prompt from.
    pub task: Option<String>,
    /// Known problems with the prompt, which are shown to the rewriter.
    pub problems: Vec<String>,
    /// The model that rewrites the prompt. Defaults to the model that runs it.
    pub rewriter: Option<String>,
    /// The search's call budget and stopping criteria.
    pub plan: Plan,
}

/// The result of an optimisation.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Optimized {
    /// The file that was written, or `None` if no better prompt was found.
    pub output: Option<PathBuf>,
    /// The result in plain words.
    pub summary: String,
    /// Whether any case was run. This is false without a suite.
    pub tested: bool,
    /// The gate's verdict on the held-out cases.
    pub verdict: Option<GateVerdict>,
    /// The unified diff from the starting prompt.
    pub diff: String,
    /// Why the search ended.
    pub ending: Option<StopReason>,
    /// The number of calls used from the budget.
    pub calls: usize,
    /// Every candidate that was tried, beginning with the starting prompt.
    pub candidates: Vec<Candidate>,
    /// The index of the chosen candidate.
    pub chosen: Option<usize>,
    /// The stored run on the held-out cases.
    pub eval: Option<RunSummary>,
    /// Warnings from the search and from the held-out run.
    pub warnings: Vec<Notice>,
}

impl Evaluator {
    /// Searches for a prompt that passes more of `suite`, and writes it to `output`, which must not exist.
    ///
    /// Inputs, safety rules, fragments and frozen sections are never changed. If the suite has no cases, the
    /// prompt is rewritten once and the result is labelled as untested.
    pub fn optimize(
        &self,
        suite: &Suite,
        output: impl AsRef<Path>,
        options: &OptimizeOptions,
    ) -> Result<Optimized> {
        let output = output.as_ref();
        let eval = &options.eval;
        let plan = options.plan;
        let model = eval.models.first().or(suite.models.first());
        let source = self.starting_prompt(suite, output, model, options)?;
        source.check_output(output, self)?;
        suite.validate_for(&[&source.prompt])?;
        if !(plan.target > 0.0 && plan.target <= 1.0) {
            return Err(Diagnostic::error(
                Code::InvalidSuite,
                "the target must be a pass rate above 0, and at most 1",
            )
            .into());
        }
        let model = if suite.is_empty() { model.or(options.rewriter.as_ref()) } else { model };
        let start =
            Target::new(self, &source.reference, source.prompt.clone(), model, suite, &eval.run)?;
        let mut session = Session::new(self, suite, eval, &start)?;
        session.client_state.max_calls = Some(plan.budget);
        let mut runner = SearchRunner {
            session: &session,
            source: &source,
            start: &start,
            rewriter: self
                .runtime()
                .model_info(options.rewriter.as_ref().unwrap_or(&start.model))?
                .id,
            problems: &options.problems,
            max_calls: plan.budget,
            calls_per_attempt: 1,
            rewrites: 0,
            example_prompt: source
                .revised(
                    &source.original_draft(),
                    Map::from_iter([("safety_repeat".into(), false.into())]),
                )?
                .load()?,
        };
        let (mut result, held_out) = if suite.is_empty() {
            (runner.rewrite_once()?, Vec::new())
        } else {
            runner.search(plan)?
        };
        let chosen = result.chosen.map(|index| result.candidates[index].clone());
        if result.tested
            && let Some(chosen) = &chosen
        {
            let best = runner.target(&output.to_string_lossy(), source.load(&chosen.draft)?);
            let plans = [
                ColumnPlan { target: start, baseline: None },
                ColumnPlan { target: best, baseline: Some(0) },
            ];
            let run = session.run_and_store(&plans, &held_out, result.candidates.clone())?;
            result.apply_held_out_run(run.summary);
        } else {
            result.calls = session.client_state.calls.load(Relaxed);
            result.warnings = session.close();
        }
        // The held-out run may have rejected the chosen candidate.
        if result.chosen.is_some()
            && let Some(Candidate { draft, .. }) = chosen
        {
            let files = source.next_version(
                &draft,
                format!(
                    "{}. {}",
                    describe_changes(&source.original_draft(), &draft),
                    result.summary
                ),
            )?;
            source::write(&files, output)?;
            result.diff = text_diff([
                (&source.reference, &source.files),
                (&output.to_string_lossy(), &files),
            ]);
            result.output = Some(output.to_owned());
        }
        Ok(result)
    }

    /// Returns the prompt that the search starts from: one generated from the task, or else the first that is named.
    fn starting_prompt(
        &self,
        suite: &Suite,
        output: &Path,
        model: Option<&String>,
        options: &OptimizeOptions,
    ) -> Result<EditablePrompt> {
        match (&options.task, options.eval.prompts.first().or(suite.prompts.first())) {
            (Some(task), _) => EditablePrompt::for_task(
                task,
                &output.file_stem().unwrap_or_default().to_string_lossy(),
                &suite.field_names(),
                model,
            ),
            (None, Some(reference)) => EditablePrompt::from_reference(self, reference),
            (None, None) => Err(Diagnostic::error(
                Code::InvalidSuite,
                "there is no prompt or task to start from",
            )
            .cli_hint("pass `--prompt REF` or `--task TEXT`")
            .into()),
        }
    }
}

fn describe_changes(old: &Draft, new: &Draft) -> String {
    match (old.texts != new.texts, new.examples.len()) {
        (_, 0) => "Rewritten".to_owned(),
        (true, count) => format!("Rewritten, and {count} examples added"),
        (false, count) => format!("{count} examples added"),
    }
}

impl SearchRunner<'_> {
    /// Rewrites the longest editable text once, without testing the result.
    fn rewrite_once(&mut self) -> Result<Optimized> {
        let mut draft = self.source.original_draft();
        let longest = (0..draft.texts.len()).max_by_key(|&index| draft.texts[index].len());
        let index = longest.ok_or_else(|| {
            Diagnostic::error(
                Code::InvalidPrompt,
                "the prompt has no text to rewrite: each is frozen, in a fragment, or of ten letters or fewer",
            )
        })?;
        let rejected = match self.rewrite(&draft, index, &[])? {
            Ok(text) => {
                draft.texts[index] = text;
                None
            }
            Err(reason) => Some(reason),
        };
        Ok(Optimized {
            summary: rejected.as_ref().map_or_else(
                || "Untested: no case was run on it.".to_owned(),
                |reason| format!("The rewrite was rejected: {reason}"),
            ),
            chosen: rejected.is_none().then_some(0),
            candidates: vec![Candidate {
                round: 1,
                parent: None,
                change: "a rewritten text".into(),
                score: None,
                rejected,
                draft,
            }],
            ..Optimized::default()
        })
    }

    /// Runs the search, and returns its result with the indexes of the held-out cases.
    fn search(&mut self, plan: Plan) -> Result<(Optimized, Vec<usize>)> {
        let cases = &self.session.suite.distinct_cases()?;
        let repeats = self.session.repeats as usize;
        let client_state = &self.session.client_state;
        let too_few = |what: &str| {
            Diagnostic::error(
                Code::InvalidSuite,
                format!(
                    "there are too few {what} to learn from some cases, choose on others and judge on the rest"
                ),
            )
        };
        if cases.len() < Split::MIN_CASES {
            return Err(too_few("different cases").into());
        }
        // Chained steps, split prompts and judges add calls, so measure one attempt. The first training case is the
        // same in every split, so the search can reuse its cached response.
        self.session.run_attempts(
            &[self.start],
            &Split::new(cases, 0, plan.seed).train[..1],
            0..1,
        )?;
        self.calls_per_attempt = client_state.calls.load(Relaxed).max(1);
        let split = Split::new(cases, plan.budget / self.calls_per_attempt / repeats, plan.seed);
        // The release gate runs both the original and the best candidate on the held-out cases.
        let gate_calls = 2 * split.held_out.len() * self.calls_per_attempt * repeats;
        self.max_calls = plan.budget.saturating_sub(gate_calls);
        let mut search = Search::new(plan, &split);
        let ending = search.run(self.source.original_draft(), self)?;
        let original_score =
            search.candidates[0].score.ok_or_else(|| too_few("calls in the budget"))?;
        let passes = format!(
            "passes {:.0}% of {} validation cases",
            original_score * 100.0,
            split.validation.len()
        );
        let summary = match search.candidates.len() - 1 {
            0 if ending == StopReason::Target => {
                format!("Nothing to do: the prompt {passes}, which meets the target.")
            }
            tried => {
                format!("Nothing better was found among {tried} candidates: the prompt {passes}.")
            }
        };
        let chosen = search.improvement();
        let candidates = search.candidates;
        Ok((
            Optimized {
                summary,
                tested: true,
                ending: Some(ending),
                candidates,
                chosen,
                ..Optimized::default()
            },
            split.held_out,
        ))
    }
}

impl Optimized {
    /// Updates the result with the `run` on the held-out cases. A gain that does not hold there was due to chance.
    fn apply_held_out_run(&mut self, run: RunSummary) {
        let Some(gate) = &run.columns[1].gate else { return };
        let [before, after] =
            [0, 1].map(|index| run.columns[index].summary.pass_rate.estimate * 100.0);
        let pass_rates =
            format!("{before:.0}% before and {after:.0}% after, {}", points(gate.difference));
        let cases = format!("on {} held-out tries of `{}`", run.total, run.suite);
        self.summary = if gate.verdict == GateVerdict::Fail || gate.difference.estimate < 0.0 {
            self.chosen = None;
            format!(
                "Nothing better was found: {cases}, the best candidate did not hold up: {pass_rates}. The gate says {}: {}.",
                gate.verdict, gate.reason
            )
        } else if gate.difference.low > 0.0 {
            format!("Better {cases}: {pass_rates}. The gate says {}.", gate.verdict)
        } else {
            format!(
                "Better on the validation cases, but not shown to be {cases}: {pass_rates}. The gate says {}.",
                gate.verdict
            )
        };
        self.verdict = run.verdict;
        self.calls = run.calls + run.cached_calls;
        self.warnings = run.warnings.clone();
        self.eval = Some(RunSummary { candidates: Vec::new(), ..run });
    }
}
