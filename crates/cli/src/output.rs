//! Prints results and diagnostics, as JSON or as text. Text is coloured only on a terminal.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, IsTerminal as _, Write};

use cuecard::store::Page;
use cuecard::{Code, Diagnostic, Error, Result};
use cuecard_api::Backend;
use serde::Serialize;

use crate::{display, terminal};

/// The output mode of a command.
#[derive(Clone, Copy)]
pub(crate) struct Output {
    /// Whether `--json` was given.
    pub(crate) json: bool,
}

impl Output {
    /// Prints `value` in JSON mode, and otherwise calls `text` to print it.
    pub(crate) fn print_result(
        self,
        value: &impl Serialize,
        text: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        if self.json { self.print_json(value) } else { write(anstream::stdout().lock(), text) }
    }

    /// Prints the items of `page` as JSON under `key`, or as a table, after a warning for each record that was
    /// skipped. If there are no items, names the database that was searched.
    pub(crate) fn print_page<T: Serialize>(
        self,
        key: &str,
        Page { items, warnings, .. }: &Page<T>,
        write_table: fn(&mut dyn Write, &[T]) -> io::Result<()>,
        backend: &impl Backend,
    ) -> Result<()> {
        Self { json: false }.print_diagnostics(warnings);
        if items.is_empty() {
            self.print_note(&format!("There are no {key} in {}.", backend.location()));
        }
        self.print_result(&BTreeMap::from([(key, items)]), |out| {
            if items.is_empty() { Ok(()) } else { write_table(out, items) }
        })
    }

    /// Prints `value` as indented JSON, in either mode.
    pub(crate) fn print_json(self, value: &impl Serialize) -> Result<()> {
        write(terminal::stdout(), |out| {
            serde_json::to_writer_pretty(&mut *out, value)?;
            writeln!(out)
        })
    }

    /// Prints what `text` writes, without colour. Only a terminal gets its control characters escaped.
    pub(crate) fn print_plain(text: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        write(terminal::stdout(), text)
    }

    /// Prints `values` as JSON Lines.
    pub(crate) fn print_json_lines(
        self,
        values: impl Iterator<Item = impl Serialize>,
    ) -> Result<()> {
        write(terminal::stdout(), |out| {
            for value in values {
                serde_json::to_writer(&mut *out, &value)?;
                writeln!(out)?;
            }
            Ok(())
        })
    }

    /// Prints and flushes model output. Control characters are escaped for a terminal but not for a pipe.
    pub(crate) fn print_verbatim(text: &str) -> io::Result<()> {
        let mut out = io::stdout().lock();
        let text = if out.is_terminal() { display::escape_controls(text) } else { text.into() };
        out.write_all(text.as_bytes()).and_then(|()| out.flush())
    }

    /// Prints diagnostics to standard error, except in JSON mode, where the result includes them.
    pub(crate) fn print_diagnostics(self, diagnostics: &[Diagnostic]) {
        self.write_stderr(|out| {
            for diagnostic in diagnostics {
                display::diagnostic(out, diagnostic)?;
            }
            Ok(())
        });
    }

    /// Prints a line to standard error, except in JSON mode.
    pub(crate) fn print_note(self, text: &str) {
        self.write_stderr(|out| writeln!(out, "{text}"));
    }

    /// Prints `error` to standard output in JSON mode, and otherwise to standard error.
    pub(crate) fn print_error(self, error: &Error) {
        if !self.json || self.print_json(error).is_err() {
            Self { json: false }.print_diagnostics(error.diagnostics());
        }
    }

    /// Prints what `text` writes to standard error, except in JSON mode.
    pub(crate) fn write_stderr(self, text: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        if !self.json {
            // If standard error cannot be written, there is nowhere to report the failure.
            drop(write(anstream::stderr().lock(), text));
        }
    }
}

fn write(stream: impl Write, text: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, stream);
    check_write(text(&mut out).and_then(|()| out.flush()))
}

/// Converts the outcome of writing to standard output into the command's result.
pub(crate) fn check_write(outcome: io::Result<()>) -> Result<()> {
    match outcome {
        // A broken pipe is not an error: a reader such as `head` has read all that it needs.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(Code::Io, format!("cannot write the output: {error}")).into())
        }
        _ => Ok(()),
    }
}
