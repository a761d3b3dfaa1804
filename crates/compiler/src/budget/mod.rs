//! The sixth stage: decides what is sent.
//!
//! 1. Each section takes what it must, and that request is counted. If it is too large, there is none.
//! 2. Optional sections take pieces by falling priority, each piece counted on its own, and only
//!    when its turn comes. Sections of one priority take turns: the one that has used least goes next.
//! 3. The final text is counted. Pieces counted alone need not add up to it, so if it is over, the
//!    last pieces taken are given back until it is not.

mod files;
mod fixed;
mod history;
mod packer;
mod parameters;
mod report;
mod text;
mod token_budget;
mod tools;
mod turn;

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::sync::Arc;

use cuecard_core::{Diagnostic, Error, Role};
use cuecard_tokens::Counter;

pub(crate) use self::files::{FileCandidates, FilePacker};
pub(crate) use self::fixed::FixedContent;
pub(crate) use self::history::{HistoryOptions, HistoryPacker};
pub(crate) use self::packer::SectionPacker;
use self::packer::TokenLimit;
pub(crate) use self::text::{Candidate, TextPacker};
pub(crate) use self::token_budget::TokenBudget;
pub(crate) use self::tools::ToolPacker;
use crate::emit::{Draft, Packed};
use crate::env::Environment;
use crate::ir::Delimiting;
use crate::load::section::{Kind, SectionPlan};
use crate::load::{Cache, Overflow};

/// A section as the budget sees it.
pub(crate) struct Entry<'a> {
    id: Arc<str>,
    /// None for the prompt's own `tools`.
    plan: Option<&'a SectionPlan>,
    place: Placement,
    /// False for a section that its `when` or `requires` leaves out.
    is_active: bool,
    packer: Box<dyn SectionPacker + 'a>,
}

/// Where in the request a section's pieces go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Placement {
    /// Into a message of this role, which neighbours of that role share.
    Joined(Role),
    /// Into messages of their own, whose framing they count themselves.
    Turns,
    /// Beside the messages.
    Tools,
}

impl Placement {
    fn role(self) -> Option<Role> {
        if let Self::Joined(role) = self { Some(role) } else { None }
    }
}

impl<'a> Entry<'a> {
    pub(crate) fn section(
        plan: &'a SectionPlan,
        is_active: bool,
        packer: Box<dyn SectionPacker + 'a>,
    ) -> Self {
        let place = match plan.kind {
            Kind::Text(_) | Kind::Files(_) => Placement::Joined(plan.role),
            Kind::History(_) => Placement::Turns,
            Kind::Tools { .. } => Placement::Tools,
        };
        Self { id: plan.id.clone(), plan: Some(plan), place, is_active, packer }
    }

    pub(crate) fn tools(id: Arc<str>, packer: ToolPacker<'a>) -> Self {
        Self { id, plan: None, place: Placement::Tools, is_active: true, packer: Box::new(packer) }
    }

    fn priority(&self) -> Option<i64> {
        let plan = self.plan?;
        // What is split cannot be sent whole, so it takes the room that is left, before all else does.
        plan.priority.or((plan.overflow == Overflow::Split).then_some(i64::MAX))
    }

    fn cap(&self) -> usize {
        self.plan.and_then(|plan| plan.max_tokens).unwrap_or(usize::MAX)
    }

    /// Whether it has a use for room once the required parts are in. A required text has, if it
    /// has settled for a smaller alternative.
    fn can_grow(&self) -> bool {
        self.priority().is_some() || self.plan.is_some_and(|plan| plan.alternatives().len() > 1)
    }

    /// Writes its pieces, and the cache marks around them.
    fn write(&self, draft: &mut Draft) {
        if self.plan.is_some_and(|plan| plan.ends_stable_prefix) {
            draft.add_breakpoint(Cache::Minutes);
        }
        self.packer.write(draft);
        match self.plan.and_then(|plan| plan.cache).filter(|_| self.packer.tokens().is_some()) {
            None | Some(Cache::Off) => {}
            Some(ttl) if self.place == Placement::Tools => draft.add_tools_breakpoint(ttl),
            Some(ttl) => draft.add_breakpoint(ttl),
        }
    }
}

pub(crate) struct RequestPacker<'a> {
    counter: Counter<'a>,
    token_budget: TokenBudget,
    fixed: FixedContent<'a>,
    /// In the order of sending.
    entries: Vec<Entry<'a>>,
}

impl<'a> RequestPacker<'a> {
    pub(crate) fn new(
        counter: Counter<'a>,
        token_budget: TokenBudget,
        fixed: FixedContent<'a>,
        entries: Vec<Entry<'a>>,
    ) -> Self {
        Self { counter, token_budget, fixed, entries }
    }

    /// Takes the required parts alone, and gives the request that they make.
    pub(crate) fn require(&mut self) -> Result<Packed, Diagnostic> {
        for entry in &mut self.entries {
            entry.packer.require(entry.priority().is_none(), TokenLimit::capped(entry.cap()));
        }
        if let Some(error) = self.entries.iter().find_map(Entry::check_max_tokens) {
            return Err(error);
        }
        let packed = self.pack();
        if packed.used > self.token_budget.tokens() {
            Err(self.budget_error(packed.used))
        } else {
            Ok(packed)
        }
    }

    /// Takes all that fits, and gives the request that it makes.
    pub(crate) fn fill(&mut self, environment: &dyn Environment) -> Result<Packed, Error> {
        let packed = self.fit()?;
        let changed =
            Error::gather(self.entries.iter_mut().map(|entry| entry.packer.finish(environment)))?;
        Ok(if changed.contains(&true) { self.pack() } else { packed })
    }

    fn fit(&mut self) -> Result<Packed, Diagnostic> {
        let required = self.require()?;
        if !self.entries.iter().any(Entry::can_grow) {
            return Ok(required);
        }
        let mut turns = self.share(self.token_budget.tokens() - required.used);
        loop {
            let packed = self.pack();
            let mut excess = packed.used.saturating_sub(self.token_budget.tokens());
            if excess == 0 {
                return Ok(packed);
            }
            if turns.is_empty() {
                return Err(self.budget_error(packed.used));
            }
            while let Some(&index) = turns.last().filter(|_| excess > 0) {
                let packer = &mut self.entries[index].packer;
                let before = packer.tokens().unwrap_or(0);
                if packer.remove_last() {
                    excess = excess
                        .saturating_sub(before.saturating_sub(packer.tokens().unwrap_or(0)).max(1));
                } else {
                    turns.pop();
                }
            }
        }
    }

    /// Shares `left` tokens out among the optional pieces. Gives the sections in order of taking.
    fn share(&mut self, mut left: usize) -> Vec<usize> {
        let mut explanation_tokens = match self.delimiting() {
            Delimiting::None => self.fixed.explanation_tokens(&self.draft(), &self.counter),
            _ => 0,
        };
        let has_messages =
            |entry: &Entry<'_>| entry.place != Placement::Tools && entry.packer.tokens().is_some();
        let mut present: BTreeSet<usize> =
            (0..self.entries.len()).filter(|&i| has_messages(&self.entries[i])).collect();
        // Required before optional, then by priority, then the least used, then in order of sending.
        let rank = |entry: &Entry<'_>, index| {
            let used = entry.priority().and(entry.packer.tokens()).unwrap_or(0);
            (entry.priority().is_none(), entry.priority(), Reverse(used), Reverse(index))
        };
        let wanting = self.entries.iter().zip(0..).filter(|(entry, _)| entry.can_grow());
        let mut queue: BinaryHeap<_> = wanting.map(|(entry, index)| rank(entry, index)).collect();
        let mut turns = Vec::new();
        while let Some((.., Reverse(index))) = queue.pop() {
            let opening =
                if present.contains(&index) { 0 } else { self.opening_cost(index, &present) };
            let entry = &mut self.entries[index];
            let before = entry.packer.tokens();
            let held = left + before.unwrap_or(0);
            let token_limit = TokenLimit {
                available_tokens: held.saturating_sub(opening),
                cap: entry.cap(),
                explanation_tokens,
            };
            let has_more = entry.packer.add_next(token_limit);
            if let Some(after) = entry.packer.tokens().filter(|&after| Some(after) != before) {
                let is_delimited = entry.packer.delimiting() != Delimiting::None;
                let fee = if is_delimited { std::mem::take(&mut explanation_tokens) } else { 0 };
                left = held.saturating_sub(after + opening + fee);
                present.extend(has_messages(entry).then_some(index));
                turns.push(index);
            }
            queue.extend(has_more.then(|| rank(entry, index)));
        }
        turns
    }

    /// What the framing grows by when the entry at `index` joins those that are `present`.
    fn opening_cost(&self, index: usize, present: &BTreeSet<usize>) -> usize {
        let joint = |before: Option<Placement>, entry: &Entry<'_>| match (entry.place, entry.plan) {
            (place, Some(plan)) if before == Some(place) && place.role().is_some() => {
                self.counter.text(&plan.separator)
            }
            (Placement::Joined(role), _) => self.counter.frame(role),
            _ => 0,
        };
        let entry = &self.entries[index];
        let rules = self.fixed.has_opening().then_some(Placement::Joined(Role::System));
        let before = present.range(..index).next_back().map(|&i| self.entries[i].place).or(rules);
        match present.range(index..).next().map(|&i| &self.entries[i]) {
            _ if entry.place == Placement::Tools => 0,
            Some(after) => (joint(before, entry) + joint(Some(entry.place), after))
                .saturating_sub(joint(before, after)),
            None => joint(before, entry),
        }
    }

    fn delimiting(&self) -> Delimiting {
        self.entries
            .iter()
            .map(|entry| entry.packer.delimiting())
            .fold(self.fixed.delimiting(), Delimiting::max)
    }

    fn draft(&self) -> Draft {
        self.fixed.draft(self.delimiting(), |draft| {
            self.entries.iter().for_each(|entry| entry.write(draft));
        })
    }

    fn pack(&self) -> Packed {
        let mut packed = self.draft().finish(&self.counter, self.fixed.template_variables());
        packed.used += self.fixed.tokens_outside_messages();
        packed
    }
}
