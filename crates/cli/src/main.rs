//! The `cuecard` command: it turns arguments into calls of the `cuecard` crate, and their results
//! into text or JSON. Data goes to standard output, and all else to standard error.

mod args;
mod calls;
mod commands;
mod display;
mod evals;
mod output;
mod progress;
mod registry;
mod traffic;

use std::process::ExitCode;

use clap::Parser as _;
use cuecard::{Diagnostic, Error, ErrorKind};

use self::args::Cli;
use self::output::Output;

/// How a command ended. These are the only exit codes.
#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    /// Input was refused, or a check failed.
    Refused = 1,
    CouldNotRun = 2,
    /// The gate cannot tell.
    Inconclusive = 3,
}

impl From<&Error> for Exit {
    fn from(error: &Error) -> Self {
        match error.kind() {
            ErrorKind::Refused => Self::Refused,
            ErrorKind::Failed => Self::CouldNotRun,
        }
    }
}

fn main() -> ExitCode {
    // A parser's panic comes back as an error that names the file, and need not be shown twice.
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().name() != Some(cuecard::PARSER_THREAD) {
            usual(panic);
        }
    }));
    let exit = match Cli::try_parse() {
        Ok(cli) => {
            let output = Output { json: cli.json };
            commands::run(&cli, output).unwrap_or_else(|error| {
                output.error(&error);
                Exit::from(&error)
            })
        }
        Err(usage) if usage.use_stderr() && std::env::args_os().any(|word| word == "--json") => {
            let text = usage.render().to_string();
            let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            let mistake = Diagnostic::error("usage", cause).hint("see `cuecard --help`");
            Output { json: true }.error(&mistake.into());
            Exit::CouldNotRun
        }
        Err(usage) => usage.exit(),
    };
    ExitCode::from(exit as u8)
}
