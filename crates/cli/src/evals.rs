//! The `eval`, `evals` and `optimize` commands.

use std::path::Path;

use cuecard::eval::{EvalOptions, EvalRun, GateVerdict, ReportFormat, RunSummary, Suite};
use cuecard::optimize::{OptimizeOptions, SearchPlan};
use cuecard::{Engine, Inputs, Options, Result};
use cuecard_api::operations::ListEvals;

use crate::args::{Eval, EvalFlags, Evals, Optimize, ReportFlags};
use crate::commands::settings_search_path;
use crate::output::Output;
use crate::requests::{fetch_eval, fetch_list};
use crate::{Exit, display, progress};

impl Evals {
    /// Returns the path where the search for settings starts.
    pub(crate) fn settings_search_path(&self) -> &Path {
        match self {
            Self::Eval(args) => {
                args.suite.as_deref().unwrap_or_else(|| settings_search_path(&args.prompt))
            }
            Self::Optimize(args) => {
                args.suite.as_deref().unwrap_or_else(|| settings_search_path(&args.prompt))
            }
            Self::Stored { .. } => Path::new("."),
        }
    }

    pub(crate) fn run(&self, engine: &Engine, output: Output) -> Result<Exit> {
        match self {
            Self::Eval(args) => args.run(engine, output),
            Self::Stored { id: Some(id), report_flags, .. } => {
                report_flags.report(&fetch_eval(engine, id)?, output)?;
                Ok(Exit::Success)
            }
            Self::Stored { id: None, limit, .. } => {
                let runs =
                    fetch_list(engine, Some(*limit), |limit, after| ListEvals { limit, after })?;
                output.print_page("evals", &runs, display::evals, engine)?;
                Ok(Exit::Success)
            }
            Self::Optimize(args) => args.run(engine, output),
        }
    }
}

/// Returns the exit code for an eval run, which follows the release gate's verdict if there is one.
fn exit_code(run: &RunSummary) -> Exit {
    match run.verdict {
        _ if run.is_pass() => Exit::Success,
        Some(GateVerdict::Inconclusive) => Exit::Inconclusive,
        _ => Exit::Rejected,
    }
}

impl Eval {
    fn run(&self, engine: &Engine, output: Output) -> Result<Exit> {
        let Self { suite, prompt, baseline, model, injection, inputs, flags, report_flags } = self;
        let (suite, mut options) = flags.load(engine, suite.as_deref())?;
        for (path, format) in &report_flags.output {
            cuecard::eval::check_report_path(*format, path)?;
        }
        options.prompts = prompt.clone();
        options.baseline = baseline.clone();
        options.models = model.clone();
        let first_prompt = prompt.first().or(suite.prompts().first());
        let injection_inputs = match (inputs, first_prompt) {
            (Some(path), Some(prompt)) => engine.load_inputs(&*engine.resolve(prompt)?, path)?,
            _ => Inputs::new(),
        };
        options.injection = injection.then_some(injection_inputs);
        let run = progress::with_bar("evaluating", options.run.clone(), |run| {
            engine.evaluate(&suite, &EvalOptions { run: run.clone(), ..options })
        })?;
        report_flags.report(&run, output)?;
        Ok(exit_code(&run.summary))
    }
}

impl Optimize {
    fn run(&self, engine: &Engine, output: Output) -> Result<Exit> {
        let (suite, eval) = self.flags.load(engine, self.suite.as_deref())?;
        let defaults = SearchPlan::default();
        let mut options = OptimizeOptions {
            eval: EvalOptions {
                prompts: self.prompt.iter().cloned().collect(),
                models: self.model.iter().cloned().collect(),
                ..eval
            },
            task: self.task.clone(),
            problems: self.problem.clone(),
            rewriter: self.rewriter.clone(),
            plan: SearchPlan {
                target: self.target.unwrap_or(defaults.target),
                rounds: self.rounds.unwrap_or(defaults.rounds),
                budget: self.budget.unwrap_or(defaults.budget),
                examples: self.examples.unwrap_or(defaults.examples),
                seed: self.seed.unwrap_or(defaults.seed),
            },
        };
        let result = progress::with_bar("optimising", options.eval.run.clone(), |run| {
            options.eval.run = run.clone();
            engine.optimize(&suite, &self.output, &options)
        })?;
        output.print_result(&result, |out| display::optimized(out, &result))?;
        output.write_stderr(|out| display::notices(out, &result.warnings));
        Ok(if result.output.is_none() {
            Exit::Rejected
        } else {
            result.eval.as_ref().map_or(Exit::Success, exit_code)
        })
    }
}

impl EvalFlags {
    /// Loads the suite, or an empty one if there is no path, and builds the options that these flags set.
    fn load(&self, engine: &Engine, suite: Option<&Path>) -> Result<(Suite, EvalOptions)> {
        let Self { repeats, concurrency, rate_limit, no_cache, timeout, retries, .. } = *self;
        let run = Options {
            grants: self.grant.clone(),
            encoding: self.encoding.clone(),
            timeout,
            retries,
            ..Options::default()
        };
        let suite = match suite {
            Some(path) => engine.load_suite(path, &run)?,
            None => Suite::default(),
        };
        let options = EvalOptions {
            repeats,
            concurrency,
            rate_limit,
            fresh: no_cache,
            judge: self.judge.clone(),
            run,
            ..EvalOptions::default()
        };
        Ok((suite, options))
    }
}

impl ReportFlags {
    /// Writes the report of `run` to each `--output` file, and prints it.
    fn report(&self, run: &EvalRun, output: Output) -> Result<()> {
        // Write the files first, but still print the report if that fails, so neither failure loses the run.
        let written = self
            .output
            .iter()
            .try_for_each(|(path, format)| cuecard::eval::write_report(run, *format, path));
        if output.json {
            written.clone()?;
        }
        match self.format.or(output.json.then_some(ReportFormat::Json)) {
            Some(format) => Output::print_plain(|out| run.write(format, out)),
            None => output.print_result(run, |out| display::eval(out, run)),
        }?;
        output.write_stderr(|out| {
            display::notices(out, &run.summary.warnings)?;
            display::eval_footer(out, &run.summary)
        });
        written
    }
}
