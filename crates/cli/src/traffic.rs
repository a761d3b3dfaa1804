//! The `calls`, `feedback` and `experiment` commands.

use std::path::Path;

use cuecard::calls::{CallFilter, Feedback, FeedbackTarget};
use cuecard::experiment::{Design, Observation, Report};
use cuecard::store::Paging;
use cuecard::{Attachment, Engine, Options, Result};
use serde_json::json;

use crate::args::{CreateExperiment, Experiment, Traffic};
use crate::output::Output;
use crate::{display, progress};

impl Traffic {
    /// Returns the path where the search for settings starts.
    pub(crate) fn settings_search_path(&self) -> &Path {
        match self {
            Self::Experiment(Experiment::Create(plan)) => {
                crate::commands::settings_search_path(plan.arm.iter().map(|(_, prompt)| prompt))
            }
            _ => Path::new("."),
        }
    }

    pub(crate) fn run(&self, engine: &Engine, output: Output) -> Result<()> {
        match self {
            Self::Calls { id: Some(id), .. } => {
                let call = engine.call(id)?;
                output.result(&call, |out| display::call(out, &call))
            }
            Self::Calls { id: None, prompt, unit, limit, cases } => {
                let filter = CallFilter {
                    name: prompt.as_deref(),
                    unit: unit.as_deref(),
                    before: None,
                    limit: *limit,
                };
                match filter.unit {
                    _ if *cases => output.lines(engine.calls_as_cases(filter)?.into_iter()),
                    None => output.list("calls", &engine.calls(filter)?, display::calls, engine),
                    Some(unit) => {
                        let calls = engine.calls(filter)?;
                        let feedback = engine.feedback_on(FeedbackTarget::Unit(unit))?;
                        output.result(&json!({"calls": calls, "feedback": feedback}), |out| {
                            display::unit(out, &calls, &feedback)
                        })
                    }
                }
            }
            Self::Feedback { call, value, unit, metric, key } => {
                let about = unit.as_deref().map_or(
                    FeedbackTarget::Call(call.as_deref().unwrap_or_default()),
                    FeedbackTarget::Unit,
                );
                let receipt = engine.feedback(
                    about,
                    &Feedback { value: *value, metric: metric.clone(), key: key.clone() },
                )?;
                output.diagnostics(&receipt.warnings);
                output.result(&receipt, |out| display::receipt(out, &receipt))
            }
            Self::Experiment(command) => command.run(engine, output),
        }
    }
}

impl Experiment {
    fn run(&self, engine: &Engine, output: Output) -> Result<()> {
        let report = |report: Report| {
            output.result(&report, |out| display::report(out, &report))?;
            output.diagnostics(&report.warnings);
            Ok(())
        };
        match self {
            Self::Create(plan) => {
                report(engine.start_experiment(plan.experiment()?, &plan.audit.note())?)
            }
            Self::Report { id } => report(engine.report(id)?),
            Self::List => output.page(
                "experiments",
                &engine.experiments_page(Paging::ALL)?,
                display::experiments,
                engine,
            ),
            Self::Assign { id, unit } => {
                let assigned = engine.assign(id, unit)?;
                output
                    .result(&assigned, |out| writeln!(out, "{}\t{}", assigned.arm, assigned.prompt))
            }
            Self::Record { id, unit, value, key, file, encoding } => {
                let observation = unit.clone().zip(*value).map(|(unit, value)| Observation {
                    unit,
                    value,
                    key: key.clone(),
                });
                let options = Options { encoding: encoding.clone(), ..Options::default() };
                let recorded = match file {
                    Some(file) => progress::with_bar("recording", options, |options| {
                        engine.record_file(id, &Attachment::path(file), options)
                    }),
                    None => engine.record(id, observation.as_slice()),
                }?;
                output.result(&recorded, |out| display::recorded(out, recorded))
            }
            Self::Stop { id, promote, audit } => {
                let stopped = engine.stop_experiment(id, *promote, &audit.note())?;
                output.diagnostics(&stopped.report.warnings);
                if let Some(moved) = &stopped.promoted {
                    output.diagnostics(&moved.warnings);
                }
                output.result(&stopped, |out| {
                    display::report(out, &stopped.report)?;
                    if let Some(moved) = &stopped.promoted {
                        display::moved(out, moved)?;
                    }
                    Ok(())
                })
            }
        }
    }
}

impl CreateExperiment {
    fn experiment(&self) -> Result<cuecard::experiment::Experiment> {
        let mut plan = cuecard::experiment::Experiment::new(&self.id, self.arm.iter().cloned());
        plan.weigh(&self.weight)?;
        let defaults = plan.design;
        plan.metric = self.metric.clone().unwrap_or(plan.metric);
        plan.combine = self.combine.unwrap_or(plan.combine);
        plan.design = Design {
            policy: self.policy.unwrap_or(defaults.policy),
            direction: self.direction.unwrap_or(defaults.direction),
            range: self.range.unwrap_or(defaults.range),
            alpha: self.alpha.unwrap_or(defaults.alpha),
            min_units: self.min_units.unwrap_or(defaults.min_units),
            tuning: self.tuning.unwrap_or(defaults.tuning),
            horizon: self.horizon,
        };
        Ok(plan)
    }
}
