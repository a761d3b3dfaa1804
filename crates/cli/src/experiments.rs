//! The `experiment` commands, which run A/B tests.

use std::path::Path;

use cuecard::experiment::{Report, StoppedExperiment};
use cuecard::{Options, Result};
use cuecard_api::operations::{self, Assign, FileInput, GetReport, ListExperiments, Record, Stop};
use cuecard_api::{Backend, Caller, MetricValue, Unit};

use crate::args::{CreateExperiment, Experiment};
use crate::commands::settings_search_path;
use crate::output::Output;
use crate::requests::{fetch_list, perform, perform_as};
use crate::{display, progress};

impl Experiment {
    /// Returns the path where the search for settings starts.
    pub(crate) fn settings_search_path(&self) -> &Path {
        match self {
            Self::Create(args) => settings_search_path(args.arm.iter().map(|(_, prompt)| prompt)),
            _ => Path::new("."),
        }
    }

    pub(crate) fn run(&self, backend: &impl Backend, output: Output) -> Result<()> {
        match self {
            Self::Create(args) => {
                print_report(&perform_as(backend, &args.release.audit, args.request())?, output)
            }
            Self::Report { id } => {
                print_report(&perform(backend, GetReport { id: id.clone() })?, output)
            }
            Self::List => {
                let reports =
                    fetch_list(backend, None, |limit, after| ListExperiments { limit, after })?;
                output.print_page("experiments", &reports, display::experiments, backend)
            }
            Self::Assign { id, unit } => {
                let request = Assign { id: id.clone(), unit: unit.as_str().into() };
                let assignment = perform(backend, request)?;
                output.print_result(&assignment, |out| {
                    writeln!(out, "{}\t{}", assignment.arm, assignment.prompt)
                })
            }
            Self::Record { id, unit, value, key, file, encoding } => {
                let request = Record {
                    id: id.clone(),
                    unit: unit.as_deref().map(Unit::from),
                    value: value.map(MetricValue),
                    key: key.clone(),
                    file: file.clone().map(|path| FileInput::Path { path }),
                };
                let options = Options { encoding: encoding.clone(), ..Options::default() };
                let counts = progress::with_bar("recording", options, |options| {
                    backend
                        .perform(request, &Caller { options: options.clone(), ..Caller::default() })
                })?;
                output.print_result(&counts, |out| display::observation_counts(out, counts))
            }
            Self::Stop { id, promote, release } => {
                let request = Stop {
                    id: id.clone(),
                    promote: *promote,
                    message: release.audit.message.clone(),
                    override_reason: release.override_reason.clone(),
                };
                print_stopped(&perform_as(backend, &release.audit, request)?, output)
            }
        }
    }
}

impl CreateExperiment {
    fn request(&self) -> operations::CreateExperiment {
        operations::CreateExperiment {
            id: self.id.clone(),
            arms: self.arm.clone(),
            weights: self.weight.iter().cloned().collect(),
            policy: self.policy,
            metric: self.metric.clone(),
            direction: self.direction,
            range: self.range,
            combine: self.combine,
            alpha: self.alpha,
            min_units: self.min_units,
            tuning: self.tuning,
            horizon: self.horizon,
            message: self.release.audit.message.clone(),
            override_reason: self.release.override_reason.clone(),
        }
    }
}

fn print_report(report: &Report, output: Output) -> Result<()> {
    output.print_result(report, |out| display::report(out, report))?;
    output.print_diagnostics(&report.warnings);
    Ok(())
}

fn print_stopped(stopped: &StoppedExperiment, output: Output) -> Result<()> {
    output.print_diagnostics(&stopped.report.warnings);
    if let Some(change) = &stopped.promoted {
        output.print_diagnostics(&change.warnings);
    }
    output.print_result(stopped, |out| {
        display::report(out, &stopped.report)?;
        if let Some(change) = &stopped.promoted {
            display::label_change(out, change)?;
        }
        Ok(())
    })
}
