//! The reading of one file: its limits, its clock, and findings that each name it.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cuecard_core::{Code, Diagnostic, Limits, Locator, Reservation, SourceLocation, format_count};

#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) file: String,
    pub(crate) limits: Limits,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) unread_pages: Vec<usize>,
    /// The sheet or table that warnings are about, if not the whole file.
    pub(crate) within: Option<Locator>,
    /// Released once the last thread that works on the file has ended.
    memory: Arc<Reservation>,
    started: Instant,
    made: u64,
}

impl Job {
    pub(crate) fn new(file: &str, limits: &Limits) -> Self {
        Self {
            file: file.to_owned(),
            limits: *limits,
            warnings: Vec::new(),
            unread_pages: Vec::new(),
            within: None,
            memory: Arc::default(),
            started: Instant::now(),
            made: 0,
        }
    }

    pub(crate) fn warn(&mut self, code: Code, what: impl Display) {
        let within = self.within.as_ref().map(|place| format!("#{place}")).unwrap_or_default();
        self.warnings.push(Diagnostic::warning(code, format!("{}{within}: {what}", self.file)));
    }

    /// Warns of `things` that the file holds and its chunks do not, if there are any.
    pub(crate) fn left_out(&mut self, count: usize, things: &str) {
        if count > 0 {
            self.warn(Code::LeftOut, format!("{things} left out: {}", format_count(count)));
        }
    }

    pub(crate) fn refusal(&self, code: Code, line: usize, column: usize, what: &str) -> Diagnostic {
        let place = SourceLocation { file: self.file.clone(), line, column, excerpt: None };
        Diagnostic::error(code, format!("{}, line {line}: {what}", self.file)).at(Some(place))
    }

    pub(crate) fn damaged(&self, cause: impl Display) -> Diagnostic {
        Diagnostic::error(Code::FileDamaged, format!("{} is damaged: {cause}", self.file))
            .hint("fetch it again, or open it in the program that made it and save a copy")
    }

    pub(crate) fn encrypted(&self) -> Diagnostic {
        Diagnostic::error(Code::FileEncrypted, format!("{} is encrypted", self.file))
            .hint("open it with its password, and save a copy without one")
    }

    pub(crate) fn too_large(&self) -> Diagnostic {
        let (file, limit) = (&self.file, format_count(self.limits.unzipped_bytes as usize));
        Diagnostic::error(
            Code::FileTooLarge,
            format!("{file} unpacks to over the limit of {limit} bytes"),
        )
        .hint("split the file, or raise `limits.unzipped_bytes` in cuecard.yaml")
    }

    pub(crate) fn too_slow(&self) -> Diagnostic {
        let (file, limit) = (&self.file, self.limits.parse_seconds);
        Diagnostic::error(
            Code::ParseTimeout,
            format!("{file} takes over the limit of {limit} seconds to parse"),
        )
        .hint("split the file, or raise `limits.parse_seconds` in cuecard.yaml")
    }

    pub(crate) fn time_left(&self) -> Duration {
        Duration::from_secs(self.limits.parse_seconds).saturating_sub(self.started.elapsed())
    }

    pub(crate) fn check_time(&self) -> Result<(), Diagnostic> {
        if self.time_left().is_zero() { Err(self.too_slow()) } else { Ok(()) }
    }

    /// Reserves `bytes` more of the process's memory budget until the file has been read.
    pub(crate) fn reserve(&self, bytes: usize) -> Result<(), Diagnostic> {
        self.memory.grow(bytes, &self.file)
    }

    /// Reserves what a thread with a stack of `bytes` takes.
    pub(crate) fn reserve_stack(&self, bytes: usize) -> Result<(), Diagnostic> {
        self.reserve(self.memory.stack_cost(bytes))
    }

    /// Accounts for `bytes` more of content. A few bytes of a file can stand for very many, as a
    /// repeated cell or a shared string does, so the file's own size is no bound.
    pub(crate) fn spend(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        let before = self.made;
        self.made = before.saturating_add(bytes as u64);
        // A table's offsets are 32 bits wide.
        if self.made > self.limits.unzipped_bytes.min(u32::MAX.into()) {
            return Err(self.too_large());
        }
        // Once a megabyte, since reading the clock costs more than a cell does.
        let megabytes = (self.made >> 20) - (before >> 20);
        if megabytes == 0 {
            return Ok(());
        }
        // A vector that has just grown is half empty, and the old one is still there while it is copied.
        self.reserve(3 * ((megabytes as usize) << 20))?;
        self.check_time()
    }
}
