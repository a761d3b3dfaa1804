//! The optimiser: searches for a better prompt, puts it to the gate on cases that the search never saw, and
//! writes it as an ordinary prompt file.

mod source;
mod workshop;

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;

use cuecard_core::{Code, Diagnostic};
use cuecard_eval::{
    Candidate, Draft, Ending, GateVerdict, Notice, Optimizer as _, Plan, RunSummary, Search, Split,
    points,
};
use cuecard_registry::text_diff;
use cuecard_runtime::Result;
use serde::Serialize;
use serde_json::Map;

use self::source::Source;
use self::workshop::Bench;
use crate::eval::{EvalOptions, Session, Subject, Suite};
use crate::handle::Evaluator;

/// What an optimisation may set.
#[derive(Clone, Default)]
pub struct OptimizeOptions {
    /// The prompt, the model and how cases are run. The first of its prompts and models is used.
    pub eval: EvalOptions,
    /// What the prompt is to do, to start from that alone.
    pub task: Option<String>,
    /// What is known to be wrong with the prompt.
    pub problems: Vec<String>,
    /// The model that rewrites. Default: the task's.
    pub rewriter: Option<String>,
    /// When the search stops.
    pub plan: Plan,
}

/// What the optimiser found.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Optimized {
    /// The file that was written. None is, unless something better was found.
    pub output: Option<PathBuf>,
    /// What was found, in words.
    pub summary: String,
    /// Whether any case was run. Without a suite, none is.
    pub tested: bool,
    /// The gate's verdict on the held-out cases.
    pub verdict: Option<GateVerdict>,
    /// The unified diff from the prompt that it started from.
    pub diff: String,
    /// Why the search ended.
    pub ending: Option<Ending>,
    /// The calls of the budget that were used.
    pub calls: usize,
    /// All that was tried, the start first.
    pub candidates: Vec<Candidate>,
    /// The index of the one that was chosen.
    pub chosen: Option<usize>,
    /// The run on the held-out cases, which is stored.
    pub eval: Option<RunSummary>,
    /// What deserves a look.
    pub warnings: Vec<Notice>,
}

impl Evaluator {
    /// Searches for a prompt that passes more of `suite`, and writes it at `output`, where there must be no
    /// file. Inputs, safety rules, fragments and frozen sections never change. With a suite that has no cases,
    /// it makes one rewrite, which is labelled untested.
    pub fn optimize(
        &self,
        suite: &Suite,
        output: impl AsRef<Path>,
        options: &OptimizeOptions,
    ) -> Result<Optimized> {
        let (output, eval, plan) = (output.as_ref(), &options.eval, options.plan);
        let model = eval.models.first().or(suite.models.first());
        let source = match (&options.task, eval.prompts.first().or(suite.prompts.first())) {
            (Some(task), _) => Source::for_task(
                task,
                &output.file_stem().unwrap_or_default().to_string_lossy(),
                &suite.field_names(),
                model,
            )?,
            (None, Some(reference)) => Source::of(self, reference)?,
            (None, None) => {
                Err(Diagnostic::error(Code::InvalidSuite, "there is nothing to start from")
                    .cli_hint("pass `--prompt REF` or `--task TEXT`"))?
            }
        };
        source.check_output(output, self)?;
        suite.validate_for(&[&source.prompt])?;
        if !(plan.target > 0.0 && plan.target <= 1.0) {
            Err(Diagnostic::error(
                Code::InvalidSuite,
                "the target is a pass rate above 0, and at most 1",
            ))?;
        }
        let model = model.or(options.rewriter.as_ref().filter(|_| suite.is_empty()));
        let start = Subject::new(
            self,
            (&source.reference, source.prompt.clone()),
            model,
            suite,
            &eval.run,
        )?;
        let mut session = Session::new(self, suite, eval, &start)?;
        session.board.most_calls = Some(plan.budget);
        let mut bench = Bench {
            session: &session,
            source: &source,
            start: &start,
            rewriter: self.runtime().card(options.rewriter.as_ref().unwrap_or(&start.model))?.id,
            problems: &options.problems,
            most_calls: plan.budget,
            calls_a_try: 1,
            rewrites: 0,
            plain: source
                .revised(&source.start(), Map::from_iter([("safety_repeat".into(), false.into())]))?
                .load()?,
        };
        let (mut found, held_out) = if suite.is_empty() {
            (bench.rewrite_once()?, Vec::new())
        } else {
            bench.search(plan)?
        };
        let chosen = found.chosen.map(|index| found.candidates[index].clone());
        let loaded = chosen
            .as_ref()
            .filter(|_| found.tested)
            .map(|chosen| source.load(&chosen.draft))
            .transpose()?;
        match loaded.map(|prompt| bench.subject(&output.to_string_lossy(), prompt)) {
            Some(best) => found.note_gate(
                session
                    .finish(&[(start, None), (best, Some(0))], &held_out, found.candidates.clone())?
                    .summary,
            ),
            None => {
                (found.calls, found.warnings) =
                    (session.board.calls.load(Relaxed), session.close());
            }
        }
        if let Some(Candidate { draft, .. }) = chosen.filter(|_| found.chosen.is_some()) {
            let files = source.next_version(
                &draft,
                format!("{}. {}", changes(&source.start(), &draft), found.summary),
            )?;
            source::write(&files, output)?;
            found.diff = text_diff([
                (&source.reference, &source.files),
                (&output.to_string_lossy(), &files),
            ]);
            found.output = Some(output.to_owned());
        }
        Ok(found)
    }
}

fn changes(old: &Draft, new: &Draft) -> String {
    match (old.texts != new.texts, new.examples.len()) {
        (_, 0) => "Rewritten".to_owned(),
        (true, count) => format!("Rewritten, and {count} examples added"),
        (false, count) => format!("{count} examples added"),
    }
}

impl Bench<'_> {
    fn rewrite_once(&mut self) -> Result<Optimized> {
        let mut draft = self.source.start();
        let longest = (0..draft.texts.len()).max_by_key(|&index| draft.texts[index].len());
        let index = longest.ok_or_else(|| {
            Diagnostic::error(
                Code::InvalidPrompt,
                "the prompt has no text to rewrite: each is frozen, in a fragment, or of ten letters or fewer",
            )
        })?;
        let rejected =
            self.rewrite(&draft, index, &[])?.map(|text| draft.texts[index] = text).err();
        Ok(Optimized {
            summary: rejected.as_ref().map_or_else(
                || "Untested: no case was run on it.".to_owned(),
                |why| format!("The rewrite was rejected: {why}"),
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

    /// What it found, and the cases that it has not seen.
    fn search(&mut self, plan: Plan) -> Result<(Optimized, Vec<usize>)> {
        let (cases, repeats, board) = (
            &self.session.suite.distinct_cases()?,
            self.session.repeats as usize,
            &self.session.board,
        );
        let too_few = |what: &str| {
            Diagnostic::error(
                Code::InvalidSuite,
                format!(
                    "there are too few {what} to learn from some cases, choose on others and judge on the rest"
                ),
            )
        };
        if cases.len() < Split::FEWEST {
            Err(too_few("different cases"))?;
        }
        // Steps, splits and judges make a try several calls. The first training case is that of any split.
        self.session.try_all(&[self.start], &Split::new(cases, 0, plan.seed).train[..1], 0..1)?;
        self.calls_a_try = board.calls.load(Relaxed).max(1);
        let split = Split::new(cases, plan.budget / self.calls_a_try / repeats, plan.seed);
        self.most_calls =
            plan.budget.saturating_sub(2 * split.held_out.len() * self.calls_a_try * repeats);
        let mut search = Search::new(plan, &split);
        let ending = search.run(self.source.start(), self)?;
        let start = search.candidates[0].score.ok_or_else(|| too_few("calls in the budget"))?;
        let passes =
            format!("passes {:.0}% of {} validation cases", start * 100.0, split.validation.len());
        let summary = match search.candidates.len() - 1 {
            0 if ending == Ending::Target => {
                format!("Nothing to do: the prompt {passes}, which meets the target.")
            }
            tried => {
                format!("Nothing better was found among {tried} candidates: the prompt {passes}.")
            }
        };
        let (chosen, candidates) = (search.improvement(), search.candidates);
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
    /// Takes in the `run` on the held-out cases. A gain that does not show there was chance.
    fn note_gate(&mut self, run: RunSummary) {
        let Some(gate) = &run.columns[1].gate else { return };
        let [before, after] =
            [0, 1].map(|index| run.columns[index].summary.pass_rate.estimate * 100.0);
        let figures =
            format!("{before:.0}% before and {after:.0}% after, {}", points(gate.difference));
        let cases = format!("on {} held-out tries of `{}`", run.total, run.suite);
        self.summary = if gate.verdict == GateVerdict::Fail || gate.difference.estimate < 0.0 {
            self.chosen = None;
            format!(
                "Nothing better was found: {cases}, the best candidate did not hold up: {figures}. The gate says {}: {}.",
                gate.verdict, gate.reason
            )
        } else if gate.difference.low > 0.0 {
            format!("Better {cases}: {figures}. The gate says {}.", gate.verdict)
        } else {
            format!(
                "Better on the validation cases, but not shown to be {cases}: {figures}. The gate says {}.",
                gate.verdict
            )
        };
        (self.verdict, self.calls, self.warnings) =
            (run.verdict, run.calls + run.cached_calls, run.warnings.clone());
        self.eval = Some(RunSummary { candidates: Vec::new(), ..run });
    }
}
