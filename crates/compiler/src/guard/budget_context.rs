//! The shared state that sections need to sanitize and count their text.

use cuecard_tokens::Counter;

use super::GuardContext;
use crate::env::Context;
use crate::ir::{ControlTokenEscaper, Locale};
use crate::load::Prompt;
use crate::memos::Memos;

/// The token counter, locale and sanitizers of one call.
#[derive(Clone, Copy)]
pub(crate) struct BudgetContext<'a> {
    pub(crate) counter: Counter<'a>,
    pub(crate) locale: Locale,
    pub(crate) escaper: ControlTokenEscaper<'a>,
    pub(crate) guard_context: &'a GuardContext<'a>,
    pub(crate) memos: &'a Memos,
    /// The call's parameters, which override the prompt's.
    pub(crate) parameters: &'a serde_json::Map<String, serde_json::Value>,
}

impl BudgetContext<'_> {
    /// Returns whether `text` fits in `limit` tokens before sanitizing. Text that does not is never
    /// scanned.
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
            memos: self.memos,
            parameters: self.parameters,
            counter: self.counter,
            locale: prompt.locale,
            escaper: ControlTokenEscaper::new(&self.counter),
        }
    }
}
