//! Packs a text section. It chooses one of the section's alternatives, and truncates it if that is
//! allowed.

use cuecard_core::{Code, Diagnostic, OMISSION_MARKER};

use super::packer::{ManifestBuilder, SectionPacker, TokenLimit};
use super::report::max_tokens_error;
use crate::emit::Draft;
use crate::guard::{BudgetContext, SanitizedText};
use crate::ir::{ContextItem, Delimiting, Reason, Text};
use crate::load::Overflow;
use crate::load::section::SectionPlan;
use crate::shorten::{longest_prefix, shrink_until_it_fits};

/// An alternative of a section.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub(crate) item: ContextItem,
    /// The rendered text, or the reason why there is none.
    pub(crate) text: Result<Text, Reason>,
}

/// Chooses the first alternative of a text section that fits.
pub(crate) struct TextPacker<'a> {
    plan: &'a SectionPlan,
    context: BudgetContext<'a>,
    candidates: Vec<Candidate>,
    /// The smallest alternative of a required section. It is sent unless an earlier one fits.
    fallback: Option<Choice>,
    /// The alternative that was chosen from the remaining budget. It replaces `fallback`.
    preferred: Option<Choice>,
    drop_reason: Reason,
}

/// An alternative in the form in which it is sent.
struct Choice {
    index: usize,
    sanitized: SanitizedText,
    tokens: usize,
    truncation: Option<Reason>,
}

impl<'a> TextPacker<'a> {
    pub(crate) fn new(
        plan: &'a SectionPlan,
        context: BudgetContext<'a>,
        candidates: Vec<Candidate>,
    ) -> Self {
        Self {
            plan,
            context,
            candidates,
            fallback: None,
            preferred: None,
            drop_reason: Reason::Budget,
        }
    }

    fn choice(&self) -> Option<&Choice> {
        self.preferred.as_ref().or(self.fallback.as_ref())
    }

    fn rendered_alternatives(&self) -> impl DoubleEndedIterator<Item = (usize, &Text)> {
        let texts = self.candidates.iter().map(|candidate| candidate.text.as_ref().ok());
        texts.enumerate().filter_map(|(index, text)| Some((index, text?)))
    }

    /// Prepares an alternative without truncating it, or returns the limit that it exceeds.
    fn whole(
        &self,
        (index, text): (usize, &Text),
        token_limit: TokenLimit,
    ) -> Result<Choice, Reason> {
        let unsanitized = text.render_unsanitized(self.context);
        let (ceiling, reason) = token_limit.ceiling(Delimiting::None);
        if !self.context.could_fit(&unsanitized.text, ceiling) {
            return Err(reason);
        }
        let sanitized = text.sanitize(self.context, None);
        let (ceiling, reason) = token_limit.ceiling(sanitized.delimiting);
        let tokens = self.context.counter.text_within(&sanitized.text, ceiling).ok_or(reason)?;
        Ok(Choice { index, sanitized, tokens, truncation: None })
    }

    /// Truncates the last alternative to fit, if the section allows that.
    fn truncated(&self, token_limit: TokenLimit) -> Option<Choice> {
        shrink_until_it_fits(|spare_tokens| {
            let (index, prefix) = self.prefix_that_fits(token_limit, spare_tokens)?;
            let sanitized = prefix.sanitize(self.context, None);
            let tokens = self.context.counter.text(&sanitized.text);
            let (ceiling, reason) = token_limit.ceiling(sanitized.delimiting);
            Some((
                Choice { index, sanitized, tokens, truncation: Some(reason) },
                tokens.saturating_sub(ceiling),
            ))
        })
    }

    /// Returns the index and the longest prefix of the last alternative that leaves `spare_tokens`
    /// unused.
    fn prefix_that_fits(
        &self,
        token_limit: TokenLimit,
        spare_tokens: usize,
    ) -> Option<(usize, Text)> {
        if self.plan.overflow != Overflow::Truncate {
            return None;
        }
        let (index, text) = self.rendered_alternatives().next_back()?;
        let fits = |bytes| {
            self.fits_unsanitized(
                &text.truncated(bytes, OMISSION_MARKER),
                token_limit,
                spare_tokens,
            )
        };
        Some((index, text.truncated(longest_prefix(&text.plain(), fits)?, OMISSION_MARKER)))
    }

    fn fits_unsanitized(&self, text: &Text, token_limit: TokenLimit, spare_tokens: usize) -> bool {
        let unsanitized = text.render_unsanitized(self.context);
        let limit = token_limit.ceiling(unsanitized.delimiting).0.checked_sub(spare_tokens);
        limit.is_some_and(|limit| {
            self.context.counter.text_within(&unsanitized.text, limit).is_some()
        })
    }

    /// Returns the text that other sections read as `sections.ID`: the first alternative within the
    /// section's `max_tokens`. The token budget is ignored, since it has not been distributed yet.
    pub(crate) fn text_for_other_sections(
        &self,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Text, Diagnostic> {
        let token_limit = self.plan.max_tokens.map(TokenLimit::from_max_tokens);
        let fits = |(_, text): &(_, &Text)| {
            token_limit.is_none_or(|within| self.fits_unsanitized(text, within, 0))
        };
        if let Some((_, text)) = self.rendered_alternatives().find(fits) {
            return Ok(text.clone());
        }
        if self.rendered_alternatives().next().is_none() {
            return Ok(Text::default());
        }
        let Some(token_limit) = token_limit else {
            return Ok(Text::default());
        };
        let prefix = self.prefix_that_fits(token_limit, 0).map(|(_, prefix)| prefix);
        let id = &self.plan.id;
        let what = format!("`sections.{id}` exceeds its `max_tokens`, so it is not read in full");
        if prefix.is_none() && self.plan.priority.is_none() {
            return Err(max_tokens_error(self.plan, &what));
        }
        warnings.push(Diagnostic::warning(Code::SectionCut, what));
        Ok(prefix.unwrap_or_default())
    }
}

impl SectionPacker for TextPacker<'_> {
    fn require(&mut self, is_required: bool, token_limit: TokenLimit) {
        let smallest = |token_limit| {
            let fitting = self
                .rendered_alternatives()
                .filter_map(|alternative| self.whole(alternative, token_limit).ok());
            fitting.min_by_key(|choice| choice.tokens)
        };
        if is_required {
            // Add the text even if it exceeds `max_tokens`, so that the error can report its size.
            let without_max_tokens = TokenLimit { max_tokens: usize::MAX, ..token_limit };
            self.fallback = smallest(token_limit)
                .or_else(|| self.truncated(token_limit))
                .or_else(|| smallest(without_max_tokens));
        }
    }

    fn pin(&mut self) {}

    fn add_next(&mut self, token_limit: TokenLimit) -> bool {
        let end = self.fallback.as_ref().map_or(usize::MAX, |fallback| fallback.index);
        let mut drop_reason = self.drop_reason;
        let mut preferred = None;
        for alternative in self.rendered_alternatives().take_while(|(index, _)| *index < end) {
            match self.whole(alternative, token_limit) {
                Ok(choice) => {
                    preferred = Some(choice);
                    break;
                }
                Err(reason) => drop_reason = reason,
            }
        }
        if preferred.is_none() && self.fallback.is_none() {
            preferred = self.truncated(token_limit);
        }
        self.preferred = preferred;
        self.drop_reason = drop_reason;
        false
    }

    fn remove_last(&mut self) -> bool {
        self.drop_reason = Reason::Budget;
        self.preferred.take().is_some()
    }

    fn tokens(&self) -> Option<usize> {
        self.choice().map(|choice| choice.tokens)
    }

    fn delimiting(&self) -> Delimiting {
        self.choice().map_or(Delimiting::None, |choice| choice.sanitized.delimiting)
    }

    fn write(&self, draft: &mut Draft) {
        if let Some(choice) = self.choice() {
            draft.push_text(self.plan.role, &self.plan.separator, &choice.sanitized.text);
        }
    }

    fn report(&self, builder: &mut ManifestBuilder) {
        for (index, Candidate { item, text }) in self.candidates.iter().enumerate() {
            if let Some(choice) = self.choice().filter(|choice| choice.index == index) {
                // Later alternatives were never considered, so they are not listed.
                return builder.push_sent(
                    item.clone().sent(choice.tokens, choice.truncation),
                    &choice.sanitized.scan_result,
                );
            }
            let reason = text.as_ref().err().copied().unwrap_or(self.drop_reason);
            builder.items.push(item.clone().dropped(reason, 1));
        }
    }
}
