//! The turns of a history that may be sent, and a selection of them.

use std::ops::Range;

use super::groups::{Groups, Place};
use super::notes::{GivenSummary, Notes};
use super::turn::{ResultCaps, Turn, Turns};
use crate::budget::packer::TokenLimit;
use crate::env::Environment;
use crate::ir::{Delimiting, Reason};
use crate::rank::Query;

/// A history, with the options that decide what is sent of it.
pub(super) struct Candidates<'a> {
    pub(super) turns: Turns<'a>,
    pub(super) groups: Groups,
    pub(super) has_results: bool,
    /// The most tokens that the history could have. Unlike the tokens that are left for it, this is the same on
    /// every call, so sizes that derive from it do not disturb the provider's prefix cache.
    pub(super) budget: usize,
    pub(super) turn_limit: usize,
    pub(super) step: Option<usize>,
    pub(super) query: Option<Query<'a>>,
    pub(super) environment: &'a dyn Environment,
    /// Whether the section has `summarize`.
    pub(super) is_summarized: bool,
    pub(super) summary: Option<GivenSummary>,
    pub(super) summary_end: usize,
}

/// The combined size of some groups.
#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub(super) tokens: usize,
    pub(super) turns: usize,
    pub(super) delimiting: Delimiting,
}

/// A group that is sent.
pub(super) struct Added<'a> {
    /// The group's index in [`Groups::all`].
    pub(super) group: usize,
    pub(super) turns: Vec<Turn<'a>>,
    /// The position in the order of relevance, if the group was recalled.
    pub(super) rank: Option<usize>,
    /// The totals of this group and those that were added before it, including the reserve.
    pub(super) total: Totals,
}

/// The groups that are sent, and why the others are not.
pub(super) struct Selection<'a> {
    /// The groups in the order of adding.
    pub(super) added: Vec<Added<'a>>,
    pub(super) caps: ResultCaps,
    /// What is set aside for the notes.
    pub(super) reserve: Totals,
    pub(super) notes: Option<Notes>,
    /// The tokens of the notes that are sent.
    pub(super) note_tokens: usize,
    pub(super) drop_reason: Reason,
    /// The groups that fit but were dropped to reach an anchor.
    pub(super) dropped_for_anchor: Range<usize>,
    /// The groups that are below `min_score`.
    pub(super) irrelevant: Vec<usize>,
}

impl Selection<'_> {
    pub(super) fn new(caps: ResultCaps) -> Self {
        Self {
            added: Vec::new(),
            caps,
            reserve: Totals::default(),
            notes: None,
            note_tokens: 0,
            drop_reason: Reason::Budget,
            dropped_for_anchor: 0..0,
            irrelevant: Vec::new(),
        }
    }

    pub(super) fn total(&self) -> Totals {
        self.added.last().map_or(self.reserve, |last| last.total)
    }

    /// Returns the tokens of the turns and notes that are sent.
    pub(super) fn tokens(&self) -> usize {
        self.total().tokens - self.reserve.tokens + self.note_tokens
    }

    /// Returns how many more tokens `token_limit` allows, or `None` if it is exceeded.
    pub(super) fn spare_tokens(&self, token_limit: TokenLimit) -> Option<usize> {
        let total = self.total();
        token_limit.ceiling(total.delimiting).0.checked_sub(total.tokens)
    }

    /// Keeps the `count` groups that were added first.
    pub(super) fn truncate(&mut self, count: usize) {
        self.added.truncate(count);
        self.dropped_for_anchor = 0..0;
    }

    /// Returns whether each of `groups` is sent in its place, rather than dropped or recalled.
    pub(super) fn in_place(&self, groups: &Groups) -> Vec<bool> {
        let mut in_place = vec![false; groups.all.len()];
        for added in &self.added {
            in_place[added.group] = added.rank.is_none();
        }
        in_place
    }
}

impl<'a> Candidates<'a> {
    /// Returns whether the newest turns that fit are all there is to send.
    pub(super) fn is_plain_chat(&self) -> bool {
        let is_pinned = self.groups.all[..self.groups.required]
            .iter()
            .any(|group| group.place == Place::Pinned);
        !self.has_results && !is_pinned && self.query.is_none() && !self.is_summarized
    }

    /// Adds the required groups to the empty `selection`, whatever their size.
    pub(super) fn required(&self, mut selection: Selection<'a>) -> Selection<'a> {
        for group in 0..self.groups.required {
            let added = self.add(&mut selection, group, TokenLimit::from_available(usize::MAX));
            debug_assert!(added.is_ok(), "required turns have no limit");
        }
        selection
    }

    /// Adds the group at the index `group`. If it does not fit, returns the reason.
    pub(super) fn add(
        &self,
        selection: &mut Selection<'a>,
        group: usize,
        token_limit: TokenLimit,
    ) -> Result<(), Reason> {
        let indices = self.groups.all[group].turns.clone();
        let mut total = selection.total();
        total.turns += indices.len();
        if total.turns > self.turn_limit && group >= self.groups.required {
            return Err(Reason::Limit);
        }
        total.delimiting = indices
            .clone()
            .map(|index| self.turns.delimiting(index))
            .fold(total.delimiting, Delimiting::max);
        let (ceiling, reason) = token_limit.ceiling(total.delimiting);
        let prepare = |index| {
            let turn =
                self.turns.prepare(index, ceiling.checked_sub(total.tokens)?, selection.caps)?;
            total.tokens += turn.tokens;
            total.delimiting = total.delimiting.max(turn.delimiting);
            Some(turn)
        };
        let turns = indices.map(prepare).collect::<Option<_>>().ok_or(reason)?;
        selection.added.push(Added { group, turns, rank: None, total });
        Ok(())
    }

    /// Adds `groups` in order until one does not fit. Returns whether they all did.
    pub(super) fn fill(
        &self,
        selection: &mut Selection<'a>,
        mut groups: Range<usize>,
        token_limit: TokenLimit,
    ) -> bool {
        let miss = groups.find_map(|group| self.add(selection, group, token_limit).err());
        selection.drop_reason = miss.unwrap_or(selection.drop_reason);
        miss.is_none()
    }
}
