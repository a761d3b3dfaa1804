//! Decides what fits in the token budget.
//!
//! 1. Each section adds its required content, and the request is counted. If it is too large even
//!    after its tool results are shortened, compilation fails.
//! 2. Optional sections add items in order of descending priority. Each item is counted separately,
//!    and only when it is tried. Among sections of equal priority, the one that has used the fewest
//!    tokens goes next.
//! 3. The final text is counted, since the separate counts may not add up to it. If it is over the
//!    budget, the most recently added items are removed until it fits.

mod files;
mod fixed;
mod history;
mod packer;
mod parameters;
mod report;
mod text;
mod token_budget;
mod tools;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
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
pub(crate) use self::tools::{ToolOrder, ToolPacker};
use crate::emit::{Draft, Packed};
use crate::env::Environment;
use crate::ir::Delimiting;
use crate::load::section::{SectionKind, SectionPlan};
use crate::load::{Cache, Overflow};

/// A section together with its packer.
pub(crate) struct Entry<'a> {
    id: Arc<str>,
    /// `None` for the tools that the prompt itself defines.
    plan: Option<&'a SectionPlan>,
    placement: Placement,
    /// False if `when` or `requires` excludes the section.
    is_active: bool,
    packer: Box<dyn SectionPacker + 'a>,
}

/// Where a section's items go in the request.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Placement {
    /// In a message with this role, shared with adjacent sections of the same role.
    Joined(Role),
    /// In separate messages. The section counts their framing tokens itself.
    Turns,
    /// In the request's list of tools.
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
        let placement = match plan.kind {
            SectionKind::Text(_) | SectionKind::Files(_) => Placement::Joined(plan.role),
            SectionKind::History(_) => Placement::Turns,
            SectionKind::Tools { .. } => Placement::Tools,
        };
        Self { id: plan.id.clone(), plan: Some(plan), placement, is_active, packer }
    }

    pub(crate) fn tools(id: Arc<str>, packer: ToolPacker<'a>) -> Self {
        Self {
            id,
            plan: None,
            placement: Placement::Tools,
            is_active: true,
            packer: Box::new(packer),
        }
    }

    fn priority(&self) -> Option<i64> {
        let plan = self.plan?;
        // A split section is not sent whole, so it acts as an optional section with the highest
        // priority.
        plan.priority.or((plan.overflow == Overflow::Split).then_some(i64::MAX))
    }

    fn max_tokens(&self) -> usize {
        self.plan.and_then(|plan| plan.max_tokens).unwrap_or(usize::MAX)
    }

    /// Returns whether the section can use more tokens after the required content is added. A
    /// required text can if it has larger alternatives.
    fn can_grow(&self) -> bool {
        self.priority().is_some() || self.plan.is_some_and(|plan| plan.alternatives().len() > 1)
    }

    /// Writes the section's items and its cache breakpoints.
    fn write(&self, draft: &mut Draft) {
        if self.plan.is_some_and(|plan| plan.ends_stable_prefix) {
            draft.add_breakpoint(Cache::Minutes);
        }
        self.packer.write(draft);
        if self.packer.tokens().is_none() || !self.packer.has_cacheable_end() {
            return;
        }
        match self.plan.and_then(|plan| plan.cache) {
            None | Some(Cache::Off) => {}
            Some(ttl) if self.placement == Placement::Tools => draft.add_tools_breakpoint(ttl),
            Some(ttl) => draft.add_breakpoint(ttl),
        }
    }
}

/// Fits the sections of one request into its token budget.
pub(crate) struct RequestPacker<'a> {
    counter: Counter<'a>,
    token_budget: TokenBudget,
    fixed: FixedContent<'a>,
    /// The sections in request order.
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

    /// Adds only the required content, and returns the resulting request.
    pub(crate) fn require(&mut self) -> Result<Packed, Diagnostic> {
        for entry in &mut self.entries {
            entry.packer.require(
                entry.priority().is_none(),
                TokenLimit::from_max_tokens(entry.max_tokens()),
            );
        }
        if let Some(error) = self.entries.iter().find_map(Entry::check_max_tokens) {
            return Err(error);
        }
        loop {
            let packed = self.pack();
            let excess = packed.used.saturating_sub(self.token_budget.tokens());
            if excess == 0 {
                return Ok(packed);
            }
            if !self.entries.iter_mut().any(|entry| entry.packer.shrink_required(excess)) {
                return Err(self.budget_error(packed.used));
            }
        }
    }

    /// Adds everything that fits, and returns the resulting request.
    pub(crate) fn fill(&mut self, environment: &dyn Environment) -> Result<Packed, Error> {
        let packed = self.fit()?;
        let changed =
            Error::gather(self.entries.iter_mut().map(|entry| entry.packer.finish(environment)))?;
        Ok(if changed.contains(&true) { self.pack() } else { packed })
    }

    /// Runs the three steps that the module's documentation describes.
    fn fit(&mut self) -> Result<Packed, Diagnostic> {
        let required = self.require()?;
        if !self.entries.iter().any(Entry::can_grow) {
            return Ok(required);
        }
        let mut growth_order = self.distribute(self.token_budget.tokens() - required.used);
        loop {
            let packed = self.pack();
            let mut excess = packed.used.saturating_sub(self.token_budget.tokens());
            if excess == 0 {
                return Ok(packed);
            }
            if growth_order.is_empty() {
                return Err(self.budget_error(packed.used));
            }
            while excess > 0
                && let Some(&index) = growth_order.last()
            {
                let packer = &mut self.entries[index].packer;
                let before = packer.tokens().unwrap_or(0);
                if packer.remove_last() {
                    let freed = before.saturating_sub(packer.tokens().unwrap_or(0));
                    excess = excess.saturating_sub(freed.max(1));
                } else {
                    growth_order.pop();
                }
            }
        }
    }

    /// Distributes the `remaining` tokens among optional items. Returns the index of the section
    /// that grew at each step.
    fn distribute(&mut self, mut remaining: usize) -> Vec<usize> {
        let mut explanation_tokens = match self.delimiting() {
            Delimiting::None => self.fixed.explanation_tokens(&self.draft(), &self.counter),
            _ => 0,
        };
        let has_messages = |entry: &Entry<'_>| {
            entry.placement != Placement::Tools && entry.packer.tokens().is_some()
        };
        let mut present: BTreeSet<usize> =
            (0..self.entries.len()).filter(|&i| has_messages(&self.entries[i])).collect();
        // Order by required first, then higher priority, then fewer tokens used, then request
        // order.
        let rank = |entry: &Entry<'_>, index| {
            let used = match entry.priority() {
                _ if entry.packer.waits_for_peers() => usize::MAX,
                Some(_) => entry.packer.tokens().unwrap_or(0),
                None => 0,
            };
            (entry.priority().is_none(), entry.priority(), Reverse(used), Reverse(index))
        };
        let growable = self.entries.iter().zip(0..).filter(|(entry, _)| entry.can_grow());
        let mut queue: BinaryHeap<_> = growable.map(|(entry, index)| rank(entry, index)).collect();
        let mut growth_order = Vec::new();
        let mut growing_by_priority = BTreeMap::<_, usize>::new();
        for (_, priority, ..) in &queue {
            *growing_by_priority.entry(*priority).or_default() += 1;
        }
        while let Some((_, priority, _, Reverse(index))) = queue.pop() {
            let growing = growing_by_priority.entry(priority).or_default();
            let framing =
                if present.contains(&index) { 0 } else { self.framing_cost(index, &present) };
            let entry = &mut self.entries[index];
            let before = entry.packer.tokens();
            let section_budget = remaining + before.unwrap_or(0);
            let token_limit = TokenLimit {
                available_tokens: section_budget.saturating_sub(framing),
                max_tokens: entry.max_tokens(),
                explanation_tokens,
                peers: *growing - 1,
            };
            let has_more = entry.packer.add_next(token_limit);
            if let Some(after) = entry.packer.tokens()
                && before != Some(after)
            {
                let is_delimited = entry.packer.delimiting() != Delimiting::None;
                let explanation_cost =
                    if is_delimited { std::mem::take(&mut explanation_tokens) } else { 0 };
                remaining = section_budget.saturating_sub(after + framing + explanation_cost);
                if has_messages(entry) {
                    present.insert(index);
                }
                growth_order.push(index);
            }
            if has_more {
                queue.push(rank(entry, index));
            } else {
                *growing -= 1;
            }
        }
        growth_order
    }

    /// Returns the framing tokens that are added when the entry at `index` joins the `present`
    /// ones.
    fn framing_cost(&self, index: usize, present: &BTreeSet<usize>) -> usize {
        let join_cost =
            |before: Option<Placement>, entry: &Entry<'_>| match (entry.placement, entry.plan) {
                (placement, Some(plan))
                    if before == Some(placement) && placement.role().is_some() =>
                {
                    self.counter.text(&plan.separator)
                }
                (Placement::Joined(role), _) => self.counter.framing_tokens(role),
                _ => 0,
            };
        let entry = &self.entries[index];
        let rules = self.fixed.has_opening_rules().then_some(Placement::Joined(Role::System));
        let before =
            present.range(..index).next_back().map(|&i| self.entries[i].placement).or(rules);
        match present.range(index..).next().map(|&i| &self.entries[i]) {
            _ if entry.placement == Placement::Tools => 0,
            Some(after) => (join_cost(before, entry) + join_cost(Some(entry.placement), after))
                .saturating_sub(join_cost(before, after)),
            None => join_cost(before, entry),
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
            for entry in &self.entries {
                entry.write(draft);
            }
        })
    }

    /// Assembles and counts the request with the items that have been added so far.
    fn pack(&self) -> Packed {
        let mut packed = self.draft().finish(&self.counter, self.fixed.template_variables());
        packed.used += self.fixed.tokens_outside_messages();
        packed
    }
}
