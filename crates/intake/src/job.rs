//! The state of parsing one file: its resource limits, its deadline and its warnings.

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cuecard_core::{Code, Diagnostic, Limits, Locator, Reservation, SourceLocation, format_count};

/// Tracks the time and memory used to parse one file, and builds diagnostics that name the file.
#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) file: String,
    pub(crate) limits: Limits,
    pub(crate) warnings: Vec<Diagnostic>,
    /// The pages or slides that show content but have no text layer.
    pub(crate) unread_pages: Vec<usize>,
    /// The sheet or table that new warnings refer to, or `None` for the whole file.
    pub(crate) within: Option<Locator>,
    /// The reserved memory, which is released when the last thread working on the file ends.
    memory: Arc<Reservation>,
    started: Instant,
    /// The number of bytes of content produced so far.
    produced_bytes: u64,
    /// How many e-mails the file is attached within.
    #[cfg(feature = "email")]
    pub(crate) depth: usize,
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
            produced_bytes: 0,
            #[cfg(feature = "email")]
            depth: 0,
        }
    }

    /// Returns the job for an attachment called `name`. It shares this job's deadline and memory.
    #[cfg(feature = "email")]
    pub(crate) fn for_attachment(&self, name: String) -> Self {
        Self {
            file: name,
            warnings: Vec::new(),
            unread_pages: Vec::new(),
            within: None,
            depth: self.depth + 1,
            memory: self.memory.clone(),
            ..*self
        }
    }

    /// Records the `numbers` of the pages that show content but have no text. `noun` is what the
    /// format calls a page.
    #[cfg(any(feature = "office", feature = "pdf"))]
    pub(crate) fn report_unread(&mut self, noun: &str, numbers: Vec<usize>) {
        if !numbers.is_empty() {
            let message = format!(
                "{}: there is no text layer on {noun} {}",
                self.file,
                cuecard_core::format_list(&numbers)
            );
            let hint = if noun == "page" {
                "a model that takes images is sent those pages as images; for other models, run OCR on the file"
            } else {
                "run OCR on it, or attach those pages as images"
            };
            self.warnings.push(Diagnostic::warning(Code::NoTextLayer, message).hint(hint));
        }
        self.unread_pages = numbers;
    }

    pub(crate) fn warn(&mut self, code: Code, what: impl Display) {
        let within =
            self.within.as_ref().map(|location| format!("#{location}")).unwrap_or_default();
        self.warnings.push(Diagnostic::warning(code, format!("{}{within}: {what}", self.file)));
    }

    /// Warns that `count` items in the file were omitted from its chunks, unless `count` is zero.
    pub(crate) fn warn_omitted(&mut self, count: usize, things: &str) {
        if count > 0 {
            self.warn(Code::LeftOut, format!("{things} left out: {}", format_count(count)));
        }
    }

    /// Builds an error that points to a line and column of the file.
    pub(crate) fn error_at(
        &self,
        code: Code,
        line: usize,
        column: usize,
        what: &str,
    ) -> Diagnostic {
        let location = SourceLocation { file: self.file.clone(), line, column, excerpt: None };
        Diagnostic::error(code, format!("{}, line {line}: {what}", self.file)).at(Some(location))
    }

    pub(crate) fn damaged(&self, cause: impl Display) -> Diagnostic {
        Diagnostic::error(Code::FileDamaged, format!("{} is damaged: {cause}", self.file))
            .hint("fetch it again, or open it in the program that made it and save a copy")
    }

    #[cfg(any(feature = "office", feature = "pdf"))]
    pub(crate) fn encrypted(&self) -> Diagnostic {
        Diagnostic::error(Code::FileEncrypted, format!("{} is encrypted", self.file))
            .hint("open it with its password, and save a copy without one")
    }

    pub(crate) fn too_large(&self) -> Diagnostic {
        let file = &self.file;
        let limit = format_count(self.limits.unzipped_bytes as usize);
        Diagnostic::error(
            Code::FileTooLarge,
            format!("{file} unpacks to over the limit of {limit} bytes"),
        )
        .hint("split the file, or raise `limits.unzipped_bytes` in cuecard.yaml")
    }

    pub(crate) fn too_slow(&self) -> Diagnostic {
        let file = &self.file;
        let limit = self.limits.parse_seconds;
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
        self.memory.acquire(bytes, &self.file)
    }

    /// Reserves the memory for a thread with a stack of `bytes`.
    pub(crate) fn reserve_stack(&self, bytes: usize) -> Result<(), Diagnostic> {
        self.reserve(self.memory.stack_cost(bytes))
    }

    /// Counts `bytes` more of produced content against the size, memory and time limits.
    ///
    /// The file's size does not bound its content, because a repeated cell or a shared string can
    /// expand a few bytes into very many.
    pub(crate) fn charge_bytes(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        let before = self.produced_bytes;
        self.produced_bytes = before.saturating_add(bytes as u64);
        // A table's offsets are 32 bits wide.
        if self.produced_bytes > self.limits.unzipped_bytes.min(u32::MAX.into()) {
            return Err(self.too_large());
        }
        // Check only once per megabyte, because reading the clock costs more than parsing a cell.
        let megabytes = (self.produced_bytes >> 20) - (before >> 20);
        if megabytes == 0 {
            return Ok(());
        }
        // Reserve three times the size: a vector that has just grown is half empty, and its old
        // buffer still exists during the copy.
        self.reserve(3 * ((megabytes as usize) << 20))?;
        self.check_time()
    }
}
