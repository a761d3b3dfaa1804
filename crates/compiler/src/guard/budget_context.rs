//! What a section needs to sanitize and count its text.

use cuecard_tokens::Counter;

use super::GuardContext;
use crate::env::Context;
use crate::ir::{ControlTokenEscaper, Locale};
use crate::load::Prompt;

/// What every section needs to word and count its pieces.
#[derive(Clone, Copy)]
pub(crate) struct BudgetContext<'a> {
    pub(crate) counter: Counter<'a>,
    pub(crate) locale: Locale,
    pub(crate) escaper: ControlTokenEscaper<'a>,
    pub(crate) guard_context: &'a GuardContext<'a>,
    /// The call's own, over the prompt's.
    pub(crate) parameters: &'a serde_json::Map<String, serde_json::Value>,
}

impl BudgetContext<'_> {
    /// Whether `text` is within `limit` as it stands. If it is not, it is not scanned either.
    pub(crate) fn could_fit(&self, text: &str, limit: usize) -> bool {
        text.len() <= limit || self.counter.text_within(text, limit).is_some()
    }
}

impl<'a> Context<'a> {
    pub(crate) fn budget_context(
        &self,
        prompt: &Prompt,
        guard_context: &'a GuardContext<'a>,
    ) -> BudgetContext<'a> {
        BudgetContext {
            guard_context,
            parameters: self.parameters,
            counter: self.counter,
            locale: prompt.locale,
            escaper: ControlTokenEscaper::new(&self.counter),
        }
    }
}
