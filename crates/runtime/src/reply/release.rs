//! Lets a streamed reply out piece by piece: each only once it is restored, and known not to leak.

use cuecard_core::Diagnostic;
use cuecard_guard::LeakWatch;

use super::Checks;

pub(crate) struct Release<'a> {
    checks: &'a Checks<'a>,
    watch: LeakWatch<'a>,
    /// All that has come, as the model wrote it.
    written: String,
    /// How many of those bytes are out.
    given: usize,
    /// What went out for them.
    shown: String,
}

impl<'a> Release<'a> {
    pub fn new(checks: &'a Checks<'a>) -> Self {
        Self {
            checks,
            watch: LeakWatch::new(&checks.leaks),
            written: String::new(),
            given: 0,
            shown: String::new(),
        }
    }

    /// What may go out now that `piece` has come, or the leak that must end the reply.
    pub(crate) fn take(&mut self, piece: &str) -> Result<&str, Diagnostic> {
        self.written += piece;
        let mut leaks =
            self.watch.look(&self.written).into_iter().map(|kind| self.checks.leak(kind));
        leaks.find(Diagnostic::is_error).map_or(Ok(()), Err)?;
        let (masks, start) = (self.checks.compiled.masks(), self.shown.len());
        // JSON is restored by its keys, and a fence may yet open around it.
        if masks.is_empty() || self.checks.prompt.json_output().is_none() {
            let end = self.watch.cleared(&self.written);
            let next;
            (next, self.given) = masks.restore_next(&self.written[..end], self.given);
            self.shown += &next;
        }
        Ok(&self.shown[start..])
    }

    /// What is left of the whole restored `text`.
    pub(crate) fn rest<'t>(&'t self, text: &'t str) -> &'t str {
        text.strip_prefix(&self.shown).unwrap_or(&self.written[self.given..])
    }
}
