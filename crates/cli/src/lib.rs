//! The `cuecard` command. It converts arguments into calls to the `cuecard` crate and prints the
//! results as text or JSON. Data goes to standard output, and everything else to standard error.
//!
//! This crate is also a library so that the Python package can install the same command.

mod args;
mod batch;
mod call_log;
mod commands;
mod compile;
mod display;
mod evals;
mod experiments;
mod interrupt;
mod keys;
mod models;
mod output;
mod progress;
mod registry;
mod requests;
mod run_prompt;
#[cfg(feature = "server")]
mod serve;
mod terminal;
mod transfer;

use std::ffi::OsString;

use clap::Parser as _;
use cuecard::{Code, Diagnostic, Error};

use self::args::Cli;
use self::output::Output;
pub use self::progress::with_bar;

/// The process's exit codes.
#[derive(Clone, Copy)]
enum Exit {
    Success = 0,
    /// The input was rejected, or a check failed.
    Rejected = 1,
    /// The command could not do its work, for example because of a usage, I/O or provider error.
    CouldNotRun = 2,
    /// The release gate is inconclusive.
    Inconclusive = 3,
    /// The user pressed Ctrl-C. Shells use the same code.
    Interrupted = 130,
}

impl From<&Error> for Exit {
    fn from(error: &Error) -> Self {
        if error.first().code.class().exit_code() == Self::Rejected as u8 {
            Self::Rejected
        } else {
            Self::CouldNotRun
        }
    }
}

/// Runs the command line and returns its exit code. The first argument is the program name.
pub fn run(arguments: &[OsString]) -> u8 {
    // A parser panic is reported as an error that names the file, so do not print it a second time.
    let default_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().name() != Some(cuecard::files::PARSER_THREAD) {
            default_hook(panic);
        }
    }));
    let exit = match Cli::try_parse_from(arguments) {
        Ok(cli) => {
            let output = Output { json: cli.json };
            commands::run(&cli, output).unwrap_or_else(|error| {
                output.print_error(&error);
                Exit::from(&error)
            })
        }
        // With `--json`, a usage error is printed as JSON like any other error.
        Err(usage) if usage.use_stderr() && arguments.iter().any(|word| word == "--json") => {
            let text = usage.render().to_string();
            let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            let error = Diagnostic::error(Code::Usage, cause).cli_hint("see `cuecard --help`");
            Output { json: true }.print_error(&error.into());
            Exit::CouldNotRun
        }
        Err(usage) => {
            return usage.print().map_or(Exit::CouldNotRun as u8, |()| usage.exit_code() as u8);
        }
    };
    exit as u8
}
