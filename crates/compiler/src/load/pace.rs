//! How often each part of a request changes, and so where a provider's prefix cache can hold.

use super::section::{Kind, Plan};
use super::section_spec::Cache;
use super::{InputType, Prompt};
use crate::ir::Trust;

/// How often content changes. It should never change less often than what is ahead of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pace {
    Never,
    /// With the user or the conversation: a name, a document. A history only grows, so it is here.
    Conversation,
    /// With the question, as the choice of ranked chunks does.
    Question,
    /// With every call: the question itself, the time.
    Call,
}

impl Prompt {
    pub(crate) fn input_pace(&self, input: usize) -> Pace {
        let input = &self.inputs[input];
        match (input.kind, input.trust) {
            (InputType::Datetime, _) => Pace::Call,
            (InputType::Chunks | InputType::Vector, _) => Pace::Question,
            (InputType::Messages | InputType::Files, _) => Pace::Conversation,
            (InputType::Tools | InputType::Boolean, _) | (_, Trust::Trusted) => Pace::Never,
            (InputType::Text, _) => Pace::Call,
            // Without a declared type, only its name says that an input is the time.
            (InputType::Json, _) if matches!(&*input.name, "now" | "time" | "timestamp") => {
                Pace::Call
            }
            _ => Pace::Conversation,
        }
    }

    pub(crate) fn pace(&self, plan: &Plan) -> Pace {
        let fastest = plan.inputs().into_iter().map(|input| self.input_pace(input)).max();
        match &plan.kind {
            Kind::Files(files) if !files.rank_by.is_empty() => Pace::Question,
            _ => fastest.unwrap_or(Pace::Never),
        }
    }

    /// Plans the cache marks that nobody asked for: where the text that never changes ends, and after
    /// a history that only such text, or the conversation's own, is ahead of. A mark costs a quarter more
    /// on a miss, so none goes where the next call is unlikely to hit it.
    pub(super) fn plan_cache_marks(&mut self) {
        let in_rules = self.safety.iter().flat_map(|rule| rule.reads.inputs());
        let mut so_far = in_rules.map(|input| self.input_pace(input)).max().unwrap_or(Pace::Never);
        let sent = self.sent_plans().into_iter().map(|(index, plan)| (index, self.pace(plan)));
        for (index, pace) in sent.collect::<Vec<_>>() {
            let plan = &mut self.plans[index];
            if plan.cache == Some(Cache::Off) {
                return;
            }
            if !matches!(plan.kind, Kind::Tools { .. }) {
                plan.ends_stable_prefix = so_far == Pace::Never && pace > Pace::Never;
                so_far = so_far.max(pace);
            }
            if matches!(plan.kind, Kind::History(_)) && so_far <= Pace::Conversation {
                plan.cache.get_or_insert(Cache::Minutes);
            }
        }
    }
}
