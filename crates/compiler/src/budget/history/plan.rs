//! Plans a history that does not fit whole. Each of these steps is taken only if the one before is not enough:
//!
//! 1. The tool results that the model has seen are shortened to a common cap.
//! 2. The new tool results are shortened too.
//! 3. Old turns are dropped. With `rank_by`, the most relevant of them are recalled.

use cuecard_core::conversation::Message;
use cuecard_core::{Diagnostic, Role};

use super::groups::Place;
use super::selection::{Candidates, Selection, Totals};
use super::turn::ResultCaps;
use crate::budget::packer::{MAX_MISSES, TokenLimit};
use crate::ir::{Delimiting, Reason};
use crate::rank::{Query, exchange_scores};

/// The lowest cap on an old result. It holds a marker and a dozen identifiers.
const MIN_OLD_RESULT_TOKENS: usize = 96;

/// The lowest cap on a new result. With fewer tokens the model could not use it, and an error is better.
const MIN_NEW_RESULT_TOKENS: usize = 32;

/// The cap moves in steps of this many percent, so that it stays the same for several calls.
const CAP_STEP_PERCENT: usize = 30;

/// Once turns are dropped anyway, an old result may have this fraction of the budget.
const OLD_RESULTS_PER_BUDGET: usize = 64;

/// The newest exchanges of a ranked history that stay even if they exceed their share.
const MIN_RECENT_EXCHANGES: usize = 2;

/// Recalled turns are never in the provider's cache, so their share grows slowly beyond this many tokens.
const BASE_RECALL_TOKENS: usize = 2000;

/// Returns how much of `budget` goes to recent turns in a ranked history.
fn recent_share(budget: usize, query: &Query<'_>) -> usize {
    let small_share = budget / 100 * 15;
    let recent = small_share.max(budget.saturating_sub(BASE_RECALL_TOKENS + small_share));
    // A relevance floor is meant to leave a large context window unfilled.
    if query.has_min_score() { recent.min(BASE_RECALL_TOKENS) } else { recent }
}

impl<'a> Candidates<'a> {
    /// Returns the best selection within `token_limit`, or `None` if the required turns leave no tokens for a note.
    pub(super) fn plan(
        &self,
        token_limit: TokenLimit,
    ) -> Result<Option<Selection<'a>>, Diagnostic> {
        let (_, reason) = token_limit.ceiling(Delimiting::Declared);
        let whole = ResultCaps { reason, ..ResultCaps::NONE };
        let reduced = ResultCaps { new: self.new_result_cap(), ..whole };
        let old = MIN_OLD_RESULT_TOKENS.max(self.budget / OLD_RESULTS_PER_BUDGET);
        let mut all = self.keep_all(whole, token_limit);
        if all.is_none() && self.turns.new_results > 0 {
            all = self.keep_all(reduced, token_limit);
        }
        let caps = all.as_ref().map_or(ResultCaps { old, ..reduced }, |all| all.caps);
        let is_complete = |all: &Selection<'_>| {
            all.added.len() == self.groups.all.len()
                && !self.query.as_ref().is_some_and(Query::has_min_score)
        };
        let selection = match all.filter(is_complete) {
            Some(all) => Some(all),
            None => self.drop_turns(caps, token_limit)?,
        };
        Ok(selection
            .map(|selection| self.with_notes(self.with_longer_new_results(selection, token_limit))))
    }

    /// Returns the required turns, with their tool results shortened to take well under `ceiling` tokens if possible.
    pub(super) fn shortened_required(&self, ceiling: usize) -> Selection<'a> {
        let caps = ResultCaps { old: MIN_OLD_RESULT_TOKENS, new: 0, ..ResultCaps::NONE };
        let spare = ceiling.saturating_sub(self.required(Selection::new(caps)).tokens());
        let new = (spare / 2 / self.turns.new_results.max(1))
            .min(self.new_result_cap())
            .max(MIN_NEW_RESULT_TOKENS);
        self.required(Selection::new(ResultCaps { new, ..caps }))
    }

    /// Returns the cap on each new result while the other turns are chosen. Any tokens that they leave are added later.
    fn new_result_cap(&self) -> usize {
        (self.budget / 5 * 2 / self.turns.large_new_results()).max(MIN_NEW_RESULT_TOKENS)
    }

    /// Finds the highest cap on old results with which no turn is dropped for lack of tokens.
    fn keep_all(&self, caps: ResultCaps, token_limit: TokenLimit) -> Option<Selection<'a>> {
        let reserve =
            if self.summary.is_some() { self.note_reserve(false, 0) } else { Totals::default() };
        let with_cap = |old| {
            let mut selection =
                self.required(Selection { reserve, ..Selection::new(ResultCaps { old, ..caps }) });
            selection.spare_tokens(token_limit)?;
            let fits =
                self.fill(&mut selection, self.groups.required..self.groups.all.len(), token_limit);
            (fits || selection.drop_reason == Reason::Limit).then_some(selection)
        };
        let seen = &self.turns.messages[..self.turns.messages.len() - self.turns.new_results];
        let largest = seen
            .iter()
            .filter(|turn| turn.role == Role::Tool)
            .map(Message::text_bytes)
            .max()
            .unwrap_or(0);
        if largest <= MIN_OLD_RESULT_TOKENS {
            return with_cap(usize::MAX);
        }
        let mut best = with_cap(MIN_OLD_RESULT_TOKENS)?;
        let next_cap = |cap: &usize| {
            (*cap < usize::MAX).then(|| {
                if *cap < self.budget.min(largest) {
                    cap + cap * CAP_STEP_PERCENT / 100
                } else {
                    usize::MAX
                }
            })
        };
        let all_caps: Vec<usize> =
            std::iter::successors(Some(MIN_OLD_RESULT_TOKENS), next_cap).collect();
        let mut untried = &all_caps[1..];
        while !untried.is_empty() {
            let middle = untried.len() / 2;
            match with_cap(untried[middle]) {
                Some(selection) => (best, untried) = (selection, &untried[middle + 1..]),
                None => untried = &untried[..middle],
            }
        }
        Some(best)
    }

    fn drop_turns(
        &self,
        caps: ResultCaps,
        token_limit: TokenLimit,
    ) -> Result<Option<Selection<'a>>, Diagnostic> {
        let max_list_tokens =
            self.max_identifier_tokens(token_limit.ceiling(Delimiting::Declared).0);
        let mut selection = self.keep_recent(caps, max_list_tokens, token_limit);
        // The list of identifiers is often short, and then more turns fit.
        let needed = selection
            .as_ref()
            .map_or(0, |selection| self.identifier_list(selection, max_list_tokens).1);
        if needed < max_list_tokens / 2 {
            selection = self.keep_recent(caps, needed, token_limit).or(selection);
        }
        if let Some((selection, query)) = selection.as_mut().zip(self.query.as_ref()) {
            self.recall(selection, query, token_limit)?;
        }
        Ok(selection)
    }

    /// Selects the pinned and the newest turns, and leaves tokens for notes with `list_tokens` of identifiers.
    fn keep_recent(
        &self,
        mut caps: ResultCaps,
        list_tokens: usize,
        token_limit: TokenLimit,
    ) -> Option<Selection<'a>> {
        let reserve = self.note_reserve(true, list_tokens);
        let start = |caps| self.required(Selection { reserve, ..Selection::new(caps) });
        let mut selection = start(caps);
        if selection.spare_tokens(token_limit).is_none() {
            let spare = start(ResultCaps { new: 0, ..caps }).spare_tokens(token_limit)?;
            caps.new = spare
                .checked_div(self.turns.new_results)
                .filter(|&cap| cap >= MIN_NEW_RESULT_TOKENS)?;
            selection = start(caps);
        }
        let spare = selection.spare_tokens(token_limit)?;
        let groups = &self.groups.all;
        let mut next = self.groups.required;
        if groups.get(next).is_some_and(|group| group.place == Place::Pinned) {
            // A very long first task would crowd out the work that has been done on it.
            self.fill(&mut selection, next..next + 1, token_limit.reduced_by(spare / 4));
            next += 1;
        }
        let (protected, budget, recent_limit) = match &self.query {
            Some(query) => {
                // A small `limit` has to leave turns for recall.
                let exchanges = (self.turn_limit / 6).clamp(1, MIN_RECENT_EXCHANGES);
                let current =
                    groups[next..].iter().take_while(|group| group.place == Place::Current).count();
                let ceiling = token_limit.ceiling(reserve.delimiting).0;
                let recent = TokenLimit::from_available(
                    ceiling.min(reserve.tokens + recent_share(ceiling.min(self.budget), query)),
                );
                (
                    (next + current + exchanges).min(groups.len()),
                    recent_share(self.budget, query),
                    recent,
                )
            }
            None => (groups.len(), self.budget, token_limit),
        };
        if !self.fill(&mut selection, next..protected, token_limit) {
            self.align_to_anchor(&mut selection, 0, self.budget, token_limit);
            return Some(selection);
        }
        // Half of a `limit` is left for recalled turns.
        let mut turns = selection.total().turns;
        let within_limit = groups[protected..].iter().take_while(|group| {
            turns += group.turns.len();
            turns <= self.turn_limit / 2
        });
        let protected_count = selection.added.len();
        if !self.fill(&mut selection, protected..protected + within_limit.count(), recent_limit) {
            self.align_to_anchor(&mut selection, protected_count, budget, recent_limit);
        }
        Some(selection)
    }

    /// Fills the rest of `token_limit` with the earlier exchanges that match `query` best.
    fn recall(
        &self,
        selection: &mut Selection<'a>,
        query: &Query<'_>,
        token_limit: TokenLimit,
    ) -> Result<(), Diagnostic> {
        let mut earlier = self.groups.chronological();
        earlier.retain(|&group| self.groups.all[group].place == Place::Earlier);
        let in_place = selection.in_place(&self.groups);
        if earlier.iter().all(|&group| in_place[group]) {
            return Ok(());
        }
        let exchanges: Vec<_> =
            earlier.iter().map(|&group| self.groups.all[group].turns.clone()).collect();
        let scores = exchange_scores(
            self.turns.messages,
            &exchanges,
            query,
            self.environment,
            self.turns.context.memos,
        )?;
        let mut ranked = Vec::new();
        for (&group, score) in
            earlier.iter().zip(scores).rev().filter(|(group, _)| !in_place[**group])
        {
            match score {
                Some(score) => ranked.push((score, group)),
                None => selection.irrelevant.push(group),
            }
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));

        let separator_tokens = self.separator_tokens();
        let mut is_recalled = vec![false; self.groups.all.len() + 1];
        let mut separators = 0;
        let mut misses = 0;
        for ((_, group), rank) in ranked.into_iter().zip(1..) {
            let is_apart = !is_recalled[group + 1] && !is_recalled[group.saturating_sub(1)];
            let limit =
                token_limit.reduced_by((separators + usize::from(is_apart)) * separator_tokens);
            is_recalled[group] = self.add(selection, group, limit).is_ok();
            if let Some(added) = selection.added.last_mut().filter(|_| is_recalled[group]) {
                added.rank = Some(rank);
                separators += usize::from(is_apart);
                misses = 0;
            } else if misses == MAX_MISSES {
                break;
            } else {
                misses += 1;
            }
        }
        selection.drop_reason = Reason::Relevance;
        selection.dropped_for_anchor = 0..0;
        Ok(())
    }

    /// Gives the tokens that `selection` leaves unused to its new tool results, if they were shortened.
    fn with_longer_new_results(
        &self,
        selection: Selection<'a>,
        token_limit: TokenLimit,
    ) -> Selection<'a> {
        let first_new = self.turns.messages.len() - self.turns.new_results;
        let mut turns = selection.added.iter().flat_map(|added| &added.turns);
        let is_shortened = turns
            .any(|turn| turn.index >= first_new && turn.truncation == Some(selection.caps.reason));
        if !is_shortened || selection.added.iter().any(|added| added.rank.is_some()) {
            return selection;
        }
        let spare =
            selection.spare_tokens(token_limit).unwrap_or(0) / self.turns.large_new_results();
        let longer = [spare, spare / 2].into_iter().find_map(|more| {
            let caps =
                ResultCaps { new: selection.caps.new.saturating_add(more), ..selection.caps };
            let mut longer = Selection { reserve: selection.reserve, ..Selection::new(caps) };
            let fits = selection
                .added
                .iter()
                .all(|added| self.add(&mut longer, added.group, token_limit).is_ok());
            fits.then_some(longer)
        });
        match longer {
            Some(Selection { added, caps, .. }) => Selection { added, caps, ..selection },
            None => selection,
        }
    }
}
