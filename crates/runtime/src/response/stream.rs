//! Passes streamed text on to the caller only after it has been checked for leaks and untrusted links, and its masked
//! values have been restored.

use cuecard_core::Diagnostic;
use cuecard_guard::{LinkFilter, StreamingLeakCheck};

use super::ResponseChecker;

/// Holds back the text of one streamed response until it is safe to emit.
pub(crate) struct StreamFilter<'a> {
    checker: &'a ResponseChecker<'a>,
    leak_check: StreamingLeakCheck<'a>,
    links: LinkFilter<'a>,
    /// All text received so far, as the model wrote it.
    received: String,
    /// How many bytes of `received` have passed the leak check.
    checked_bytes: usize,
    /// Those bytes without the links that are removed or may yet be.
    filtered: String,
    /// How many bytes of `filtered` have been emitted.
    consumed_bytes: usize,
    /// The restored text that was emitted for those bytes.
    emitted: String,
}

impl<'a> StreamFilter<'a> {
    pub(crate) fn new(checker: &'a ResponseChecker<'a>) -> Self {
        Self {
            checker,
            leak_check: StreamingLeakCheck::new(&checker.leaks),
            links: checker.link_filter(),

            received: String::new(),
            checked_bytes: 0,
            filtered: String::new(),
            consumed_bytes: 0,
            emitted: String::new(),
        }
    }

    /// Adds the next `delta` of the stream, and returns the text that is now safe to emit. Fails on a leak or a link
    /// that must end the response.
    pub(crate) fn push(&mut self, delta: &str) -> Result<&str, Diagnostic> {
        self.received += delta;
        for kind in self.leak_check.check_new_text(&self.received) {
            let leak = self.checker.leak_diagnostic(kind);
            if leak.is_error() {
                return Err(leak);
            }
        }
        let masks = self.checker.compiled.masks();
        let expects_json = self.checker.prompt.json_output().is_some();
        // JSON output with masked values is held back until it is complete. Restoring it depends on its keys, and
        // it may still turn out to be inside a code fence.
        if expects_json && !masks.is_empty() {
            return Ok("");
        }
        let end = self.leak_check.safe_length(&self.received).max(self.checked_bytes);
        let checked = &self.received[std::mem::replace(&mut self.checked_bytes, end)..end];
        if !self.checker.provenance.may_withhold_links() {
            self.filtered += checked;
        } else {
            self.filtered += &self.links.push(checked, false);
        }
        if let Some(blocked) = self.links.findings().iter().find(|link| link.is_blocked()) {
            return Err(blocked.to_error());
        }
        let (restored, consumed_bytes) = masks.restore_next(&self.filtered, self.consumed_bytes);
        self.consumed_bytes = consumed_bytes;
        let start = self.emitted.len();
        self.emitted += &restored;
        Ok(&self.emitted[start..])
    }

    /// Returns the part of the complete, restored `text` that has not been emitted yet.
    pub(crate) fn remainder<'t>(&self, text: &'t str) -> &'t str {
        text.strip_prefix(&self.emitted)
            .unwrap_or(&text[text.ceil_char_boundary(self.emitted.len())..])
    }
}
