//! What the budget asks of a section, whatever its pieces are.

use cuecard_core::Diagnostic;

use crate::emit::Draft;
use crate::env::Environment;
use crate::guard::ScanResult;
use crate::ir::{ContextItem, Delimiting, Finding, Reason};

/// After this many pieces in a row have not fitted, a section stops trying. It bounds the text that
/// is counted in vain, and by then little room is left to fill.
pub(super) const MAX_MISSES: usize = 16;

/// The size that a section may grow to.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TokenLimit {
    /// By the room that is left.
    pub(super) available_tokens: usize,
    /// By its `max_tokens`.
    pub(super) cap: usize,
    /// What explaining fences would take from the room, until some section has paid for that.
    pub(super) explanation_tokens: usize,
}

impl TokenLimit {
    /// With all the room there is, so that only `cap` holds the section back.
    pub(super) fn capped(cap: usize) -> Self {
        Self { available_tokens: usize::MAX, cap, explanation_tokens: 0 }
    }

    /// The most tokens for a section with such fences, and the reason for a piece that passes that.
    pub(super) fn ceiling(self, delimiting: Delimiting) -> (usize, Reason) {
        let fee = if delimiting == Delimiting::None { 0 } else { self.explanation_tokens };
        match self.available_tokens.saturating_sub(fee) {
            available_tokens if available_tokens < self.cap => (available_tokens, Reason::Budget),
            _ => (self.cap, Reason::MaxTokens),
        }
    }
}

/// A section's pieces, which it takes one at a time in its own order of worth.
pub(crate) trait SectionPacker {
    /// Takes what must be sent however little room there is: all that is within `token_limit` if the
    /// section `is_required`. What is taken here is never given back.
    fn require(&mut self, is_required: bool, token_limit: TokenLimit) {
        while is_required && self.add_next(token_limit) {}
        self.pin();
    }

    /// Marks all that has been taken as never to be given back.
    fn pin(&mut self);

    /// Tries the next piece, and says whether there is any point in asking again.
    fn add_next(&mut self, token_limit: TokenLimit) -> bool;

    /// Gives back the last piece taken, and says whether there was one to give.
    fn remove_last(&mut self) -> bool;

    /// Does what was put off until its pieces were sure, and says whether that changes what it writes.
    fn finish(&mut self, _world: &dyn Environment) -> Result<bool, Diagnostic> {
        Ok(false)
    }

    /// The tokens of what it has taken; none while it has nothing to send.
    fn tokens(&self) -> Option<usize>;

    fn delimiting(&self) -> Delimiting;

    fn write(&self, draft: &mut Draft);

    fn report(&self, builder: &mut ManifestBuilder);
}

/// The entries of a manifest, as sections add them.
#[derive(Default)]
pub(crate) struct ManifestBuilder {
    pub(crate) items: Vec<ContextItem>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl ManifestBuilder {
    /// Adds a piece that was sent, and what was found in it.
    pub(super) fn push_sent(&mut self, item: ContextItem, scan_result: &ScanResult) {
        self.findings.extend(scan_result.findings(&item));
        self.items.push(item);
    }
}
