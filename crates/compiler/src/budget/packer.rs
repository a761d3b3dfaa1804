//! The interface through which each kind of section is fitted into the token budget.

use crate::tool_results::WholeResults;
use std::sync::Arc;

use cuecard_core::Diagnostic;
use cuecard_guard::Provenance;

use crate::emit::Draft;
use crate::env::Environment;
use crate::guard::ScanResult;
use crate::ir::{ContextItem, Delimiting, Finding, Reason};

/// A section stops trying after this many consecutive items do not fit. This limits wasted
/// counting, and by then few tokens remain.
pub(super) const MAX_MISSES: usize = 16;

/// The limits on the size of a section.
#[derive(Debug, Clone, Copy)]
pub(crate) struct TokenLimit {
    /// The limit set by the remaining token budget.
    pub(super) available_tokens: usize,
    /// The section's `max_tokens`.
    pub(super) max_tokens: usize,
    /// The cost of explaining delimiter tags. It is zero once any section has been charged for it.
    pub(super) explanation_tokens: usize,
    /// The number of other sections with the same priority that are still adding items.
    pub(super) peers: usize,
}

impl TokenLimit {
    /// Creates a limit that depends only on `max_tokens`.
    pub(super) fn from_max_tokens(max_tokens: usize) -> Self {
        Self { available_tokens: usize::MAX, max_tokens, explanation_tokens: 0, peers: 0 }
    }

    /// Creates a limit that depends only on the remaining token budget.
    pub(super) fn from_available(available_tokens: usize) -> Self {
        Self { available_tokens, ..Self::from_max_tokens(usize::MAX) }
    }

    pub(super) fn reduced_by(self, tokens: usize) -> Self {
        Self {
            available_tokens: self.available_tokens.saturating_sub(tokens),
            max_tokens: self.max_tokens.saturating_sub(tokens),
            ..self
        }
    }

    /// Returns the limit for a section that has `used` some tokens and shares the rest equally with its peers.
    pub(super) fn fair_share(self, used: usize) -> Self {
        let share = self.available_tokens.saturating_sub(used) / (self.peers + 1);
        Self { available_tokens: self.available_tokens.min(used + share), ..self }
    }

    /// Returns the maximum tokens for a section with this use of delimiters, and the reason to
    /// report for an item that exceeds it.
    pub(super) fn ceiling(self, delimiting: Delimiting) -> (usize, Reason) {
        let explanation_cost =
            if delimiting == Delimiting::None { 0 } else { self.explanation_tokens };
        match self.available_tokens.saturating_sub(explanation_cost) {
            available_tokens if available_tokens < self.max_tokens => {
                (available_tokens, Reason::Budget)
            }
            _ => (self.max_tokens, Reason::MaxTokens),
        }
    }
}

/// Adds a section's items to the request one at a time, most important first.
pub(crate) trait SectionPacker {
    /// Adds the items that must be sent regardless of the token budget. If the section
    /// `is_required`, that is everything within `token_limit`. These items are never removed.
    fn require(&mut self, is_required: bool, token_limit: TokenLimit) {
        while is_required && self.add_next(token_limit) {}
        self.pin();
    }

    /// Shortens the required items, which exceed the token budget by `excess`. Returns whether they became shorter.
    fn shrink_required(&mut self, _excess: usize) -> bool {
        false
    }

    /// Marks every item added so far as not removable.
    fn pin(&mut self);

    /// Tries to add the next item. Returns whether to call this again.
    fn add_next(&mut self, token_limit: TokenLimit) -> bool;

    /// Returns whether the section should add its next item only after the others of its priority have finished.
    fn waits_for_peers(&self) -> bool {
        false
    }

    /// Removes the most recently added item. Returns whether there was one to remove.
    fn remove_last(&mut self) -> bool;

    /// Does work that was deferred until the selection was final. Returns whether the output
    /// changed.
    fn finish(&mut self, _environment: &dyn Environment) -> Result<bool, Diagnostic> {
        Ok(false)
    }

    /// Returns the tokens of the added items, or `None` if there is nothing to send.
    fn tokens(&self) -> Option<usize>;

    /// Returns whether the added items use delimiter tags, and why.
    fn delimiting(&self) -> Delimiting;

    /// Writes the added items to `draft`.
    fn write(&self, draft: &mut Draft);

    /// Returns whether a later request could start with everything up to the end of this section.
    fn has_cacheable_end(&self) -> bool {
        true
    }

    /// Records every item, sent or dropped, in the manifest.
    fn report(&self, builder: &mut ManifestBuilder);
}

/// Collects manifest entries from the sections.
#[derive(Default)]
pub(crate) struct ManifestBuilder {
    pub(crate) items: Vec<ContextItem>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) warnings: Vec<Diagnostic>,
    /// The ID of each section with `summarize` that drops turns, and how many of its first turns a summary must cover.
    pub(crate) summary_ends: Vec<(Arc<str>, usize)>,
    pub(crate) has_shortened_result: bool,
    pub(crate) whole_results: WholeResults,
    /// The chunks that are sent, before masking.
    pub(crate) provenance: Provenance,
}

impl ManifestBuilder {
    /// Records an item that was sent, with its findings.
    pub(super) fn push_sent(&mut self, item: ContextItem, scan_result: &ScanResult) {
        self.findings.extend(scan_result.findings(&item));
        self.items.push(item);
    }
}
