//! A text section: one piece, chosen among its alternatives and truncated if it may be.

use cuecard_core::{CUT, Code, Diagnostic};

use super::packer::{ManifestBuilder, SectionPacker, TokenLimit};
use super::report::max_tokens_error;
use crate::emit::Draft;
use crate::guard::{BudgetContext, SanitizedText};
use crate::ir::{ContextItem, Delimiting, Reason, Text};
use crate::load::Overflow;
use crate::load::section::SectionPlan;
use crate::shorten::{longest_prefix, with_slack};

/// An alternative of a section.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub(crate) item: ContextItem,
    /// Its text, or the reason why it has none to offer.
    pub(crate) text: Result<Text, Reason>,
}

pub(crate) struct TextPacker<'a> {
    plan: &'a SectionPlan,
    context: BudgetContext<'a>,
    candidates: Vec<Candidate>,
    /// The smallest alternative of a required section, which is sent unless an earlier one fits.
    fallback: Option<Choice>,
    preferred: Option<Choice>,
    drop_reason: Reason,
}

struct Choice {
    index: usize,
    sealed: SanitizedText,
    tokens: usize,
    cut: Option<Reason>,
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

    fn offered(&self) -> impl DoubleEndedIterator<Item = (usize, &Text)> {
        let texts = self.candidates.iter().map(|candidate| candidate.text.as_ref().ok());
        texts.enumerate().filter_map(|(index, text)| Some((index, text?)))
    }

    fn whole(
        &self,
        (index, text): (usize, &Text),
        token_limit: TokenLimit,
    ) -> Result<Choice, Reason> {
        let (bare, (ceiling, reason)) =
            (text.render_unsanitized(self.context), token_limit.ceiling(Delimiting::None));
        if !self.context.could_fit(&bare.text, ceiling) {
            return Err(reason);
        }
        let sealed = text.sanitize(self.context, None);
        let (ceiling, reason) = token_limit.ceiling(sealed.delimiting);
        let tokens = self.context.counter.text_within(&sealed.text, ceiling).ok_or(reason)?;
        Ok(Choice { index, sealed, tokens, cut: None })
    }

    /// The last alternative, cut to fit, if the section allows that.
    fn truncated(&self, token_limit: TokenLimit) -> Option<Choice> {
        with_slack(|slack| {
            let (index, start) = self.prefix_that_fits(token_limit, slack)?;
            let sealed = start.sanitize(self.context, None);
            let (tokens, (ceiling, reason)) =
                (self.context.counter.text(&sealed.text), token_limit.ceiling(sealed.delimiting));
            Some((
                Choice { index, sealed, tokens, cut: Some(reason) },
                tokens.saturating_sub(ceiling),
            ))
        })
    }

    fn prefix_that_fits(&self, token_limit: TokenLimit, slack: usize) -> Option<(usize, Text)> {
        let (index, text) =
            self.offered().next_back().filter(|_| self.plan.overflow == Overflow::Truncate)?;
        let fits = |bytes| self.fits_unsanitized(&text.start(bytes, CUT), token_limit, slack);
        Some((index, text.start(longest_prefix(&text.plain(), fits)?, CUT)))
    }

    fn fits_unsanitized(&self, text: &Text, token_limit: TokenLimit, slack: usize) -> bool {
        let bare = text.render_unsanitized(self.context);
        let limit = token_limit.ceiling(bare.delimiting).0.checked_sub(slack);
        limit.is_some_and(|limit| self.context.counter.text_within(&bare.text, limit).is_some())
    }

    /// What other sections read as `sections.ID`: the first text within the section's own cap. The
    /// room plays no part, since it is not yet shared out.
    pub(crate) fn result(&self, warnings: &mut Vec<Diagnostic>) -> Result<Text, Diagnostic> {
        let token_limit = self.plan.max_tokens.map(TokenLimit::capped);
        let fits = |(_, text): &(_, &Text)| {
            token_limit.is_none_or(|within| self.fits_unsanitized(text, within, 0))
        };
        if let Some((_, text)) = self.offered().find(fits) {
            return Ok(text.clone());
        }
        let Some(token_limit) = token_limit.filter(|_| self.offered().next().is_some()) else {
            return Ok(Text::default());
        };
        let start = self.prefix_that_fits(token_limit, 0).map(|(_, start)| start);
        let id = &self.plan.id;
        let what = format!("`sections.{id}` is over its `max_tokens`, and is not read whole");
        if start.is_none() && self.plan.priority.is_none() {
            return Err(max_tokens_error(self.plan, &what));
        }
        warnings.push(Diagnostic::warning(Code::SectionCut, what));
        Ok(start.unwrap_or_default())
    }
}

impl SectionPacker for TextPacker<'_> {
    fn require(&mut self, is_required: bool, token_limit: TokenLimit) {
        let smallest = |token_limit| {
            let fitting =
                self.offered().filter_map(|alternative| self.whole(alternative, token_limit).ok());
            fitting.min_by_key(|choice| choice.tokens)
        };
        if is_required {
            // What is over its cap is still taken: the budget then refuses it, with its size.
            let uncapped = TokenLimit { cap: usize::MAX, ..token_limit };
            self.fallback = smallest(token_limit)
                .or_else(|| self.truncated(token_limit))
                .or_else(|| smallest(uncapped));
        }
    }

    fn pin(&mut self) {}

    fn add_next(&mut self, token_limit: TokenLimit) -> bool {
        let end = self.fallback.as_ref().map_or(usize::MAX, |fallback| fallback.index);
        let mut drop_reason = self.drop_reason;
        let mut earlier = self.offered().take_while(|(index, _)| *index < end);
        let whole = earlier.find_map(|alternative| {
            self.whole(alternative, token_limit).map_err(|why| drop_reason = why).ok()
        });
        drop(earlier);
        self.preferred =
            whole.or_else(|| self.fallback.is_none().then(|| self.truncated(token_limit))?);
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
        self.choice().map_or(Delimiting::None, |choice| choice.sealed.delimiting)
    }

    fn write(&self, draft: &mut Draft) {
        if let Some(choice) = self.choice() {
            draft.text(self.plan.role, &self.plan.separator, &choice.sealed.text);
        }
    }

    fn report(&self, builder: &mut ManifestBuilder) {
        for (index, Candidate { item, text }) in self.candidates.iter().enumerate() {
            if let Some(choice) = self.choice().filter(|choice| choice.index == index) {
                // The alternatives after the one that is sent were never in question.
                return builder.push_sent(
                    item.clone().sent(choice.tokens, choice.cut),
                    &choice.sealed.scan_result,
                );
            }
            let reason = text.as_ref().err().copied().unwrap_or(self.drop_reason);
            builder.items.push(item.clone().dropped(reason, 1));
        }
    }
}
