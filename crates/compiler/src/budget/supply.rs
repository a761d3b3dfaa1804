//! What the budget asks of a section, whatever its pieces are.

use cuecard_core::Diagnostic;

use crate::emit::Draft;
use crate::env::Environment;
use crate::guard::Marks;
use crate::ir::{ContextItem, Fencing, Finding, Reason};

/// After this many pieces in a row have not fitted, a section stops trying. It bounds the text that
/// is counted in vain, and by then little room is left to fill.
pub(super) const MAX_MISSES: usize = 16;

/// The size that a section may grow to.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Allowance {
    /// By the room that is left.
    pub(super) room: usize,
    /// By its `max_tokens`.
    pub(super) cap: usize,
    /// What explaining fences would take from the room, until some section has paid for that.
    pub(super) fence_fee: usize,
}

impl Allowance {
    /// With all the room there is, so that only `cap` holds the section back.
    pub(super) fn capped(cap: usize) -> Self {
        Self { room: usize::MAX, cap, fence_fee: 0 }
    }

    /// The most tokens for a section with such fences, and the reason for a piece that passes that.
    pub(super) fn ceiling(self, fencing: Fencing) -> (usize, Reason) {
        let fee = if fencing == Fencing::None { 0 } else { self.fence_fee };
        match self.room.saturating_sub(fee) {
            room if room < self.cap => (room, Reason::Budget),
            _ => (self.cap, Reason::MaxTokens),
        }
    }
}

/// A section's pieces, which it takes one at a time in its own order of worth.
pub(crate) trait Supply {
    /// Takes what must be sent however little room there is: all that is within `allowance` if the
    /// section `is_required`. What is taken here is never given back.
    fn require(&mut self, is_required: bool, allowance: Allowance) {
        while is_required && self.advance(allowance) {}
        self.pin();
    }

    /// Marks all that has been taken as never to be given back.
    fn pin(&mut self);

    /// Tries the next piece, and says whether there is any point in asking again.
    fn advance(&mut self, allowance: Allowance) -> bool;

    /// Gives back the last piece taken, and says whether there was one to give.
    fn retreat(&mut self) -> bool;

    /// Does what was put off until its pieces were sure, and says whether that changes what it writes.
    fn finish(&mut self, _world: &dyn Environment) -> Result<bool, Diagnostic> {
        Ok(false)
    }

    /// The tokens of what it has taken; none while it has nothing to send.
    fn tokens(&self) -> Option<usize>;

    fn fencing(&self) -> Fencing;

    fn write(&self, draft: &mut Draft);

    fn account(&self, ledger: &mut Ledger);
}

/// The entries of a manifest, as sections add them.
#[derive(Default)]
pub(crate) struct Ledger {
    pub(crate) pieces: Vec<ContextItem>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl Ledger {
    /// Adds a piece that was sent, and what was found in it.
    pub(super) fn push_sent(&mut self, piece: ContextItem, marks: &Marks) {
        self.findings.extend(marks.findings(&piece));
        self.pieces.push(piece);
    }
}
