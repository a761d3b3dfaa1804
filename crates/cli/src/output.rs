//! Where results and diagnostics go, as JSON or as text that is coloured only on a terminal.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, IsTerminal as _, Write};

use cuecard::store::Page;
use cuecard::{Code, Diagnostic, Engine, Error, Result};
use serde::Serialize;

use crate::{display, terminal};

#[derive(Clone, Copy)]
pub(crate) struct Output {
    pub(crate) json: bool,
}

impl Output {
    /// Prints `value` as JSON, or else what `text` writes.
    pub(crate) fn result(
        self,
        value: &impl Serialize,
        text: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        if self.json { self.json(value) } else { write(anstream::stdout().lock(), text) }
    }

    /// Prints `items` as JSON under `key`, or as their `table`. Without any, it says where it looked.
    pub(crate) fn list<T: Serialize>(
        self,
        key: &str,
        items: &[T],
        table: fn(&mut dyn Write, &[T]) -> io::Result<()>,
        engine: &Engine,
    ) -> Result<()> {
        if items.is_empty() {
            self.note(&format!("There are no {key} in {}.", engine.settings().store));
        }
        self.result(&BTreeMap::from([(key, items)]), |out| {
            if items.is_empty() { Ok(()) } else { table(out, items) }
        })
    }

    /// The like of [`Self::list`], after a warning for each record that was left out.
    pub(crate) fn page<T: Serialize>(
        self,
        key: &str,
        page: &Page<T>,
        table: fn(&mut dyn Write, &[T]) -> io::Result<()>,
        engine: &Engine,
    ) -> Result<()> {
        Self { json: false }.diagnostics(&page.warnings);
        self.list(key, &page.items, table, engine)
    }

    pub(crate) fn json(self, value: &impl Serialize) -> Result<()> {
        write(terminal::stdout(), |out| {
            serde_json::to_writer_pretty(&mut *out, value)?;
            writeln!(out)
        })
    }

    /// Prints what `text` writes, without colour. Only a terminal gets its control characters escaped.
    pub(crate) fn plain(text: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        write(terminal::stdout(), text)
    }

    /// Prints each of `values` as JSON on a line of its own.
    pub(crate) fn lines(self, mut values: impl Iterator<Item = impl Serialize>) -> Result<()> {
        write(terminal::stdout(), |out| {
            values.try_for_each(|value| {
                serde_json::to_writer(&mut *out, &value)?;
                writeln!(out)
            })
        })
    }

    /// Prints a model's `text` at once: as it is into a pipe, and so that it cannot drive a terminal.
    pub(crate) fn verbatim(text: &str) -> io::Result<()> {
        let mut out = io::stdout().lock();
        let text = if out.is_terminal() { display::inert(text) } else { text.into() };
        out.write_all(text.as_bytes()).and_then(|()| out.flush())
    }

    /// Prints warnings, which JSON results hold themselves.
    pub(crate) fn diagnostics(self, diagnostics: &[Diagnostic]) {
        self.aside(|out| diagnostics.iter().try_for_each(|one| display::diagnostic(out, one)));
    }

    pub(crate) fn note(self, text: &str) {
        self.aside(|out| writeln!(out, "{text}"));
    }

    pub(crate) fn error(self, error: &Error) {
        if !self.json || self.json(error).is_err() {
            Self { json: false }.diagnostics(error.diagnostics());
        }
    }

    pub(crate) fn aside(self, text: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
        if !self.json {
            // If standard error cannot be written, there is nowhere left to say so.
            drop(write(anstream::stderr().lock(), text));
        }
    }
}

fn write(stream: impl Write, text: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, stream);
    written(text(&mut out).and_then(|()| out.flush()))
}

pub(crate) fn written(outcome: io::Result<()>) -> Result<()> {
    match outcome {
        // A reader such as `head` has had all that it wants.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Diagnostic::error(Code::Io, format!("cannot write the output: {error}")).into())
        }
        _ => Ok(()),
    }
}
