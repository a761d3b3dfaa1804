//! Estimates how often each part of a request changes, to decide where a provider's prefix cache is
//! useful.

use std::sync::Arc;

use super::section::{SectionKind, SectionPlan};
use super::section_spec::Cache;
use super::{InputType, Prompt};
use crate::ir::Trust;

/// How often content changes. For good caching, stable content should come first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ChangeRate {
    /// The same on every call.
    Never,
    /// Changes with the user or the conversation, like a name or a document. A history is in this
    /// class because it only grows.
    Conversation,
    /// Changes with the question, like the selection of ranked chunks.
    Question,
    /// Changes on every call, like the question itself or the time.
    Call,
}

impl Prompt {
    /// Estimates how often the input at index `input` changes, from its type and trust.
    pub(crate) fn input_change_rate(&self, input: usize) -> ChangeRate {
        let input = &self.inputs[input];
        match (input.kind, input.trust) {
            (InputType::Datetime, _) => ChangeRate::Call,
            (InputType::Chunks | InputType::Vector, _) => ChangeRate::Question,
            (InputType::Messages | InputType::Files, _) => ChangeRate::Conversation,
            (InputType::Tools | InputType::Boolean, _) | (_, Trust::Trusted) => ChangeRate::Never,
            (InputType::Text, _) => ChangeRate::Call,
            // An input without a declared type can only be recognized as a time by its name.
            (InputType::Json, _) if matches!(&*input.name, "now" | "time" | "timestamp") => {
                ChangeRate::Call
            }
            _ => ChangeRate::Conversation,
        }
    }

    /// Returns the rate of the section's most frequently changing input.
    pub(crate) fn change_rate(&self, plan: &SectionPlan) -> ChangeRate {
        let fastest = plan.inputs().into_iter().map(|input| self.input_change_rate(input)).max();
        match &plan.kind {
            // A ranked history sends its recalled turns after its cache breakpoint.
            SectionKind::History(_) if plan.when.is_empty() => ChangeRate::Conversation,
            _ if !plan.rank_by.is_empty() => ChangeRate::Question,
            _ => fastest.unwrap_or(ChangeRate::Never),
        }
    }

    /// Adds the default cache breakpoints: at the end of the text that never changes, and after a
    /// history that is preceded only by constant or per-conversation content. A breakpoint costs
    /// 25% more on a cache miss, so none is added where the next call is unlikely to hit it.
    pub(super) fn plan_cache_breakpoints(&mut self) {
        let in_rules = self.safety.iter().flat_map(|rule| rule.reads.inputs());
        let mut so_far =
            in_rules.map(|input| self.input_change_rate(input)).max().unwrap_or(ChangeRate::Never);
        let sent =
            self.sent_plans().into_iter().map(|(index, plan)| (index, self.change_rate(plan)));
        let sent: Vec<_> = sent.collect();
        for (index, change_rate) in sent {
            let plan = Arc::get_mut(&mut self.plans[index])
                .expect("a prompt is not shared while it is loaded");
            if plan.cache == Some(Cache::Off) {
                return;
            }
            if !matches!(plan.kind, SectionKind::Tools { .. }) {
                plan.ends_stable_prefix =
                    so_far == ChangeRate::Never && change_rate > ChangeRate::Never;
                so_far = so_far.max(change_rate);
            }
            if matches!(plan.kind, SectionKind::History(_)) && so_far <= ChangeRate::Conversation {
                plan.cache.get_or_insert(Cache::Minutes);
            }
        }
    }
}
