//! What a section needs to sanitize and count its text.

use cuecard_tokens::Counter;

use super::Watch;
use crate::env::Context;
use crate::ir::{Locale, Shield};
use crate::load::Prompt;

/// What every section needs to word and count its pieces.
#[derive(Clone, Copy)]
pub(crate) struct Meter<'a> {
    pub(crate) counter: Counter<'a>,
    pub(crate) locale: Locale,
    pub(crate) shield: Shield<'a>,
    pub(crate) watch: &'a Watch<'a>,
    /// The call's own, over the prompt's.
    pub(crate) parameters: &'a serde_json::Map<String, serde_json::Value>,
}

impl Meter<'_> {
    /// Whether `text` is within `limit` as it stands. If it is not, it is not scanned either.
    pub(crate) fn could_fit(&self, text: &str, limit: usize) -> bool {
        text.len() <= limit || self.counter.text_within(text, limit).is_some()
    }
}

impl<'a> Context<'a> {
    pub(crate) fn meter(&self, prompt: &Prompt, watch: &'a Watch<'a>) -> Meter<'a> {
        Meter {
            watch,
            parameters: self.parameters,
            counter: self.counter,
            locale: prompt.locale,
            shield: Shield::new(&self.counter),
        }
    }
}
