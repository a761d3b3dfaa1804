//! Chooses where a history is cut.
//!
//! Filling the budget completely would drop one old turn on every call. No request would then share
//! a prefix with the previous one, and the provider's prefix cache would never hit. So the history
//! is only cut at anchors: the first turn past each multiple of a step, measured in bytes from the
//! start of the history. Anchors do not move as the history grows, and finding them needs no
//! tokenizer and no state.

use super::groups::Place;
use super::selection::{Candidates, Selection};
use crate::budget::packer::TokenLimit;
use crate::ir::Reason;

/// An approximation for both English and Chinese. Only the step size depends on it.
const BYTES_PER_TOKEN: usize = 4;

/// The default step, as a percentage of the available tokens. It is slightly less than the 25% that
/// may go unused, since an anchor can be up to one exchange past its multiple.
const STEP_PERCENT: usize = 22;

/// The minimum percentage of the available tokens that a history fills. The default step is halved
/// as needed to reach it.
const FILL_PERCENT: usize = 75;

impl Candidates<'_> {
    /// Drops old groups from `selection`, whose next group did not fit `token_limit`, until it starts at an anchor.
    /// The first `protected` groups stay. The default step derives from `budget`.
    pub(super) fn align_to_anchor(
        &self,
        selection: &mut Selection<'_>,
        protected: usize,
        budget: usize,
        token_limit: TokenLimit,
    ) {
        // An explicit step always applies. The default one shrinks to fill the budget and is ignored at a `limit`.
        let is_default = self.step.is_none();
        if is_default && selection.drop_reason == Reason::Limit {
            return;
        }
        let mut offsets = Vec::with_capacity(self.turns.messages.len());
        let mut offset = 0;
        for index in 0..self.turns.messages.len() {
            offsets.push(offset);
            offset += self.turns.bytes(index, BYTES_PER_TOKEN, selection.caps);
        }
        let step = self.step.unwrap_or(budget.saturating_mul(STEP_PERCENT) / 100);
        let mut step = step.saturating_mul(BYTES_PER_TOKEN).max(1);
        let (ceiling, _) = token_limit.ceiling(selection.total().delimiting);
        let min_tokens =
            if is_default { ceiling.saturating_mul(FILL_PERCENT).div_ceil(100) } else { 0 };
        let added = &selection.added;
        let groups = &self.groups.all;
        let cuts = (protected.max(self.groups.required).max(1)..=added.len())
            .rev()
            .take_while(|&kept| added[kept - 1].total.tokens >= min_tokens)
            .map(|kept| (kept, added[kept - 1].group))
            .filter(|&(_, oldest)| {
                groups[oldest].place != Place::Pinned && oldest + 1 < groups.len()
            });
        let (kept, oldest) = loop {
            let step_number = |group: usize| offsets[groups[group].turns.start] / step;
            match cuts.clone().find(|&(_, oldest)| step_number(oldest) != step_number(oldest + 1)) {
                Some(cut) => break cut,
                None if is_default && step > 1 => step /= 2,
                None => return,
            }
        };
        let dropped = added.len() - kept;
        selection.truncate(kept);
        selection.dropped_for_anchor = oldest + 1..oldest + 1 + dropped;
    }
}
