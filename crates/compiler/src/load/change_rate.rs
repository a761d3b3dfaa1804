//! How often each part of a request changes, and so where a provider's prefix cache can hold.

use super::section::{Kind, SectionPlan};
use super::section_spec::Cache;
use super::{InputType, Prompt};
use crate::ir::Trust;

/// How often content changes. It should never change less often than what is ahead of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ChangeRate {
    Never,
    /// With the user or the conversation: a name, a document. A history only grows, so it is here.
    Conversation,
    /// With the question, as the choice of ranked chunks does.
    Question,
    /// With every call: the question itself, the time.
    Call,
}

impl Prompt {
    pub(crate) fn input_change_rate(&self, input: usize) -> ChangeRate {
        let input = &self.inputs[input];
        match (input.kind, input.trust) {
            (InputType::Datetime, _) => ChangeRate::Call,
            (InputType::Chunks | InputType::Vector, _) => ChangeRate::Question,
            (InputType::Messages | InputType::Files, _) => ChangeRate::Conversation,
            (InputType::Tools | InputType::Boolean, _) | (_, Trust::Trusted) => ChangeRate::Never,
            (InputType::Text, _) => ChangeRate::Call,
            // Without a declared type, only its name says that an input is the time.
            (InputType::Json, _) if matches!(&*input.name, "now" | "time" | "timestamp") => {
                ChangeRate::Call
            }
            _ => ChangeRate::Conversation,
        }
    }

    pub(crate) fn change_rate(&self, plan: &SectionPlan) -> ChangeRate {
        let fastest = plan.inputs().into_iter().map(|input| self.input_change_rate(input)).max();
        match &plan.kind {
            Kind::Files(files) if !files.rank_by.is_empty() => ChangeRate::Question,
            _ => fastest.unwrap_or(ChangeRate::Never),
        }
    }

    /// Plans the cache marks that nobody asked for: where the text that never changes ends, and after
    /// a history that only such text, or the conversation's own, is ahead of. A mark costs a quarter more
    /// on a miss, so none goes where the next call is unlikely to hit it.
    pub(super) fn plan_cache_breakpoints(&mut self) {
        let in_rules = self.safety.iter().flat_map(|rule| rule.reads.inputs());
        let mut so_far =
            in_rules.map(|input| self.input_change_rate(input)).max().unwrap_or(ChangeRate::Never);
        let sent =
            self.sent_plans().into_iter().map(|(index, plan)| (index, self.change_rate(plan)));
        for (index, change_rate) in sent.collect::<Vec<_>>() {
            let plan = &mut self.plans[index];
            if plan.cache == Some(Cache::Off) {
                return;
            }
            if !matches!(plan.kind, Kind::Tools { .. }) {
                plan.ends_stable_prefix =
                    so_far == ChangeRate::Never && change_rate > ChangeRate::Never;
                so_far = so_far.max(change_rate);
            }
            if matches!(plan.kind, Kind::History(_)) && so_far <= ChangeRate::Conversation {
                plan.cache.get_or_insert(Cache::Minutes);
            }
        }
    }
}
