//! The commands that evaluate and optimise: convert, call, convert back.

use std::path::Path;

use cuecard::eval::{EvalOptions, EvalRun, GateVerdict, ReportFormat, RunSummary, Suite};
use cuecard::optimize::{OptimizeOptions, SearchPlan};
use cuecard::store::Paging;
use cuecard::{Engine, Inputs, Options, Result};

use crate::args::{Eval, Evals, Optimize, Reporting, Trying};
use crate::commands::near;
use crate::output::Output;
use crate::{Exit, display, progress};

impl Evals {
    /// The file whose project it is about, if it names one.
    pub(crate) fn near(&self) -> &Path {
        match self {
            Self::Eval(own) => own.suite.as_deref().unwrap_or_else(|| near(&own.prompt)),
            Self::Optimize(own) => own.suite.as_deref().unwrap_or_else(|| near(&own.prompt)),
            Self::Stored { .. } => Path::new("."),
        }
    }

    pub(crate) fn run(&self, engine: &Engine, output: Output) -> Result<Exit> {
        match self {
            Self::Eval(own) => own.run(engine, output),
            Self::Stored { id: Some(id), reporting, .. } => {
                reporting.report(&engine.eval_run(id)?, output).map(|()| Exit::Done)
            }
            Self::Stored { id: None, limit, .. } => output
                .page(
                    "evals",
                    &engine.evals_page(Paging { after: None, limit: *limit })?,
                    display::evals,
                    engine,
                )
                .map(|()| Exit::Done),
            Self::Optimize(own) => own.run(engine, output),
        }
    }
}

fn exit(run: &RunSummary) -> Exit {
    match run.verdict {
        _ if run.is_pass() => Exit::Done,
        Some(GateVerdict::Inconclusive) => Exit::Inconclusive,
        _ => Exit::Refused,
    }
}

impl Eval {
    fn run(&self, engine: &Engine, output: Output) -> Result<Exit> {
        let Self { suite, prompt, baseline, model, injection, inputs, trying, reporting } = self;
        let (suite, mut options) = trying.load(engine, suite.as_deref())?;
        reporting
            .output
            .iter()
            .try_for_each(|(path, format)| cuecard::eval::check_report_path(*format, path))?;
        (options.prompts, options.baseline, options.models) =
            (prompt.clone(), baseline.clone(), model.clone());
        let given = inputs.as_ref().zip(prompt.first().or(suite.prompts().first()));
        let given = given
            .map(|(path, prompt)| engine.load_inputs(&*engine.resolve(prompt)?, path))
            .transpose()?;
        options.injection = injection.then(|| given.unwrap_or_else(Inputs::new));
        let run = progress::shown("evaluating", options.run.clone(), |run| {
            engine.evaluate(&suite, &EvalOptions { run: run.clone(), ..options })
        })?;
        reporting.report(&run, output)?;
        Ok(exit(&run.summary))
    }
}

impl Optimize {
    fn run(&self, engine: &Engine, output: Output) -> Result<Exit> {
        let ((suite, eval), usual) =
            (self.trying.load(engine, self.suite.as_deref())?, SearchPlan::default());
        let mut options = OptimizeOptions {
            eval: EvalOptions {
                prompts: Vec::from_iter(self.prompt.clone()),
                models: Vec::from_iter(self.model.clone()),
                ..eval
            },
            task: self.task.clone(),
            problems: self.problem.clone(),
            rewriter: self.rewriter.clone(),
            plan: SearchPlan {
                target: self.target.unwrap_or(usual.target),
                rounds: self.rounds.unwrap_or(usual.rounds),
                budget: self.budget.unwrap_or(usual.budget),
                examples: self.examples.unwrap_or(usual.examples),
                seed: self.seed.unwrap_or(usual.seed),
            },
        };
        let found = progress::shown("optimising", options.eval.run.clone(), |run| {
            options.eval.run = run.clone();
            engine.optimize(&suite, &self.output, &options)
        })?;
        output.result(&found, |out| display::optimized(out, &found))?;
        output.aside(|out| display::notices(out, &found.warnings));
        Ok(if found.output.is_none() {
            Exit::Refused
        } else {
            found.eval.as_ref().map_or(Exit::Done, exit)
        })
    }
}

impl Trying {
    fn load(&self, engine: &Engine, suite: Option<&Path>) -> Result<(Suite, EvalOptions)> {
        let Self { repeats, concurrency, rate_limit, no_cache, timeout, retries, .. } = *self;
        let run = Options {
            grants: self.grant.clone(),
            encoding: self.encoding.clone(),
            timeout,
            retries,
            ..Options::default()
        };
        let suite =
            suite.map(|path| engine.load_suite(path, &run)).transpose()?.unwrap_or_default();
        Ok((
            suite,
            EvalOptions {
                repeats,
                concurrency,
                rate_limit,
                fresh: no_cache,
                judge: self.judge.clone(),
                run,
                ..EvalOptions::default()
            },
        ))
    }
}

impl Reporting {
    fn report(&self, run: &EvalRun, output: Output) -> Result<()> {
        // A file that cannot be written does not keep the run from being shown, nor the other way round.
        let written = self
            .output
            .iter()
            .try_for_each(|(path, format)| cuecard::eval::write_report(run, *format, path));
        if output.json {
            written.clone()?;
        }
        match self.format.or(output.json.then_some(ReportFormat::Json)) {
            Some(format) => Output::plain(|out| run.write(format, out)),
            None => output.result(run, |out| display::eval(out, run)),
        }?;
        output.aside(|out| {
            display::notices(out, &run.summary.warnings)
                .and_then(|()| display::stored(out, &run.summary))
        });
        written
    }
}
