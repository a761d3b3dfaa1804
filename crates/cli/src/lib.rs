//! The `cuecard` command: it turns arguments into calls of the `cuecard` crate, and their results
//! into text or JSON. Data goes to standard output, and all else to standard error.
//!
//! It is a library too, so that the Python package can install the same command.

mod args;
mod calls;
mod commands;
mod display;
mod evals;
mod interrupt;
mod output;
mod progress;
mod registry;
mod serving;
mod terminal;
mod traffic;

use std::ffi::OsString;

use clap::Parser as _;
use cuecard::{Code, Diagnostic, Error};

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
    /// By Ctrl-C, as shells report that.
    Interrupted = 130,
}

impl From<&Error> for Exit {
    fn from(error: &Error) -> Self {
        if error.first().code.class().exit_code() == Self::Refused as u8 {
            Self::Refused
        } else {
            Self::CouldNotRun
        }
    }
}

/// Runs the command that `arguments` give, the first of which is the program's name, and gives its exit code.
pub fn run(arguments: &[OsString]) -> u8 {
    // A parser's panic comes back as an error that names the file, and need not be shown twice.
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if std::thread::current().name() != Some(cuecard::front::PARSER_THREAD) {
            usual(panic);
        }
    }));
    let exit = match Cli::try_parse_from(arguments) {
        Ok(cli) => {
            let output = Output { json: cli.json };
            commands::run(&cli, output).unwrap_or_else(|error| {
                output.error(&error);
                Exit::from(&error)
            })
        }
        Err(usage) if usage.use_stderr() && arguments.iter().any(|word| word == "--json") => {
            let text = usage.render().to_string();
            let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            let mistake = Diagnostic::error(Code::Usage, cause).cli_hint("see `cuecard --help`");
            Output { json: true }.error(&mistake.into());
            Exit::CouldNotRun
        }
        Err(usage) => {
            return usage.print().map_or(Exit::CouldNotRun as u8, |()| usage.exit_code() as u8);
        }
    };
    exit as u8
}
