//! Packs a chat history.
//!
//! Turns are added whole, newest first, for as long as they fit. A plain chat ends there. Any other history is then
//! planned again for the tokens that it can have: its tool results are shortened, relevant turns are recalled, and
//! notes tell the model what is missing.

mod anchors;
mod groups;
mod layout;
mod notes;
mod plan;
mod report;
mod selection;
mod turn;

use std::sync::Arc;

use cuecard_core::conversation::Message;
use cuecard_core::{Diagnostic, Role};

use self::groups::Groups;
use self::layout::Slot;
use self::notes::GivenSummary;
use self::selection::{Candidates, Selection};
use self::turn::{ResultCaps, Turns};
use super::packer::{ManifestBuilder, SectionPacker, TokenLimit};
use crate::emit::Draft;
use crate::env::Environment;
use crate::guard::BudgetContext;
use crate::ir::{ContextItem, Delimiting, Reason, Trust};
use crate::load::Cache;
use crate::load::section::{History, SectionPlan};
use crate::rank::Query;

/// The facts about a call that affect how its history is packed.
pub(crate) struct HistoryOptions<'a> {
    pub(crate) trust: Trust,
    /// The token budget of the whole request.
    pub(crate) available_tokens: usize,
    /// Whether a final user turn is the current question, because no later section contains one.
    pub(crate) contains_question: bool,
    /// Whether a later section contains user text, in which case no user turn in the history is
    /// new.
    pub(crate) user_text_follows: bool,
    /// The query, if the section has `rank_by`.
    pub(crate) query: Option<Query<'a>>,
    pub(crate) environment: &'a dyn Environment,
    /// The name and the value of the input with the summary, if the call has one.
    pub(crate) summary: Option<(Arc<str>, &'a str)>,
    /// How many of the first turns the summary covers. A caller's summary is taken to cover all that are dropped.
    pub(crate) summary_end: usize,
    /// The name of the history's input, if the model has the tool for reading what its results leave out.
    pub(crate) readable_as: Option<&'a str>,
}

/// Adds the turns of a history to the request.
pub(crate) struct HistoryPacker<'a> {
    candidates: Candidates<'a>,
    selection: Selection<'a>,
    stage: Stage,
    /// Whether the section is required and has no `max_tokens`, so that nothing in it may be shortened.
    is_sent_whole: bool,
    /// Whether the selection may no longer shrink, because the section is required.
    is_pinned: bool,
    cache: Option<Cache>,
    item: ContextItem,
    /// The error from ranking, which [`SectionPacker::finish`] returns.
    error: Option<Diagnostic>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    /// Whole turns are being added.
    Adding,
    /// The history has to be planned as a whole.
    Planning,
    /// It has taken its share, and waits for what the other sections of its priority leave.
    Waiting,
}

impl<'a> HistoryPacker<'a> {
    pub(crate) fn new(
        plan: &SectionPlan,
        history: &History,
        context: BudgetContext<'a>,
        messages: &'a [Message],
        options: HistoryOptions<'a>,
        item: ContextItem,
    ) -> Self {
        let budget = plan.max_tokens.unwrap_or(usize::MAX).min(options.available_tokens);
        let is_sent_whole = plan.priority.is_none() && plan.max_tokens.is_none();
        let keeps_greeting = is_sent_whole && plan.limit.is_none();
        let summary = (options.summary.as_ref().zip(history.summary.as_ref())).map(
            |((name, text), summary)| GivenSummary::new(name, text, summary.input, budget, context),
        );
        let stage = if summary.is_some() || plan.min_score.is_some() {
            Stage::Planning
        } else {
            Stage::Adding
        };
        let candidates = Candidates {
            turns: Turns::new(messages, context, history, &options),
            groups: Groups::new(
                messages,
                history.keep_first,
                options.contains_question,
                keeps_greeting,
            ),
            has_results: messages.iter().any(|message| message.role == Role::Tool),
            budget,
            turn_limit: plan.limit.unwrap_or(usize::MAX),
            step: history.step,
            query: options.query,
            environment: options.environment,
            is_summarized: history.summary.is_some(),
            summary,
            summary_end: options.summary_end,
        };
        Self {
            selection: Selection::new(ResultCaps::NONE),
            candidates,
            stage,
            is_sent_whole,
            is_pinned: false,
            cache: plan.cache.filter(|cache| *cache != Cache::Off),
            item,
            error: None,
        }
    }

    /// Plans the history for `token_limit`. If not even a note fits, only the required turns stay.
    fn replan(&mut self, token_limit: TokenLimit) {
        let planned = self.candidates.plan(token_limit).unwrap_or_else(|error| {
            self.error = Some(error);
            None
        });
        self.selection = planned.unwrap_or_else(|| {
            let mut required = self.candidates.required(Selection::new(self.selection.caps));
            required.drop_reason = token_limit.ceiling(Delimiting::None).1;
            required
        });
    }
}

impl SectionPacker for HistoryPacker<'_> {
    fn require(&mut self, is_required: bool, token_limit: TokenLimit) {
        // The turns are added even if they exceed `max_tokens`, so that the error can report their size.
        self.selection = self.candidates.required(Selection::new(ResultCaps::NONE));
        if let Some(excess @ 1..) =
            self.tokens().map(|tokens| tokens.saturating_sub(token_limit.max_tokens))
        {
            self.shrink_required(excess);
        }
        if is_required {
            while self.add_next(token_limit) {}
            self.pin();
        }
    }

    fn shrink_required(&mut self, excess: usize) -> bool {
        let tokens = self.tokens().unwrap_or(0);
        if self.is_sent_whole || !self.candidates.has_results {
            return false;
        }
        let smaller = self.candidates.shortened_required(tokens.saturating_sub(excess));
        let has_shrunk = smaller.tokens() < tokens;
        if has_shrunk {
            self.selection = smaller;
            self.stage = Stage::Planning;
            if self.is_pinned {
                self.replan(TokenLimit::from_available(tokens.saturating_sub(excess)));
            }
        }
        has_shrunk
    }

    fn pin(&mut self) {
        self.is_pinned = true;
    }

    fn add_next(&mut self, token_limit: TokenLimit) -> bool {
        if self.stage == Stage::Adding {
            let next = self.selection.added.len();
            if next == self.candidates.groups.all.len() {
                return false;
            }
            let Err(reason) = self.candidates.add(&mut self.selection, next, token_limit) else {
                return true;
            };
            if self.candidates.is_plain_chat() {
                self.selection.drop_reason = reason;
                self.candidates.align_to_anchor(
                    &mut self.selection,
                    0,
                    self.candidates.budget,
                    token_limit,
                );
                return false;
            }
        }
        let is_shared = token_limit.peers > 0 && self.stage != Stage::Waiting;
        self.stage = if is_shared { Stage::Waiting } else { Stage::Planning };
        self.replan(if is_shared {
            token_limit.fair_share(self.selection.tokens())
        } else {
            token_limit
        });
        is_shared
    }

    fn waits_for_peers(&self) -> bool {
        self.stage == Stage::Waiting
    }

    fn remove_last(&mut self) -> bool {
        let tokens = self.selection.tokens();
        if self.is_pinned || tokens == 0 {
            return false;
        }
        if self.candidates.is_plain_chat() {
            let count = self.selection.added.len() - 1;
            self.selection.truncate(count.max(self.candidates.groups.required));
            self.selection.drop_reason = Reason::Budget;
        } else {
            self.replan(TokenLimit::from_available(tokens - 1));
        }
        self.selection.tokens() < tokens
    }

    fn finish(&mut self, _environment: &dyn Environment) -> Result<bool, Diagnostic> {
        self.error.take().map_or(Ok(false), Err)
    }

    fn tokens(&self) -> Option<usize> {
        (!self.selection.added.is_empty() || self.selection.notes.is_some())
            .then(|| self.selection.tokens())
    }

    fn delimiting(&self) -> Delimiting {
        self.selection.total().delimiting
    }

    fn write(&self, draft: &mut Draft) {
        for slot in self.candidates.layout(&self.selection) {
            match slot {
                Slot::Turn(turn) => draft.push_turn(turn.message.clone().into_owned(), turn.tokens),
                Slot::Note(note) => draft.push_turn(note.message.clone(), note.tokens),
                Slot::EndOfStablePart => {
                    if let Some(ttl) = self.cache {
                        draft.add_breakpoint(ttl);
                    }
                }
            }
        }
    }

    fn has_cacheable_end(&self) -> bool {
        // The next question recalls other turns. The next call of an agent loop recalls the same ones.
        let is_agent_loop =
            self.candidates.turns.messages.last().is_some_and(|last| last.role == Role::Tool);
        is_agent_loop || self.selection.added.iter().all(|added| added.rank.is_none())
    }

    fn report(&self, builder: &mut ManifestBuilder) {
        report::report(&self.candidates, &self.selection, &self.item, builder);
    }
}
