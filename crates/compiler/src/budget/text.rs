//! A text section: one piece, chosen among its alternatives and truncated if it may be.

use cuecard_core::{CUT, Code, Diagnostic};

use super::report::past_cap;
use super::supply::{Allowance, Ledger, Supply};
use crate::emit::Draft;
use crate::guard::{Meter, Sealed};
use crate::ir::{ContextItem, Fencing, Reason, Text};
use crate::load::Overflow;
use crate::load::section::Plan;
use crate::shorten::{longest_start, with_slack};

/// An alternative of a section.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub(crate) piece: ContextItem,
    /// Its text, or the reason why it has none to offer.
    pub(crate) text: Result<Text, Reason>,
}

pub(crate) struct TextSupply<'a> {
    plan: &'a Plan,
    meter: Meter<'a>,
    candidates: Vec<Candidate>,
    /// The smallest alternative of a required section, which is sent unless an earlier one fits.
    fallback: Option<Choice>,
    preferred: Option<Choice>,
    refusal: Reason,
}

struct Choice {
    index: usize,
    sealed: Sealed,
    tokens: usize,
    cut: Option<Reason>,
}

impl<'a> TextSupply<'a> {
    pub(crate) fn new(plan: &'a Plan, meter: Meter<'a>, candidates: Vec<Candidate>) -> Self {
        Self { plan, meter, candidates, fallback: None, preferred: None, refusal: Reason::Budget }
    }

    fn choice(&self) -> Option<&Choice> {
        self.preferred.as_ref().or(self.fallback.as_ref())
    }

    fn offered(&self) -> impl DoubleEndedIterator<Item = (usize, &Text)> {
        let texts = self.candidates.iter().map(|candidate| candidate.text.as_ref().ok());
        texts.enumerate().filter_map(|(index, text)| Some((index, text?)))
    }

    fn whole(&self, (index, text): (usize, &Text), allowance: Allowance) -> Result<Choice, Reason> {
        let (bare, (ceiling, reason)) =
            (text.unscreened(self.meter), allowance.ceiling(Fencing::None));
        if !self.meter.could_fit(&bare.text, ceiling) {
            return Err(reason);
        }
        let sealed = text.seal(self.meter, None);
        let (ceiling, reason) = allowance.ceiling(sealed.fencing);
        let tokens = self.meter.counter.text_within(&sealed.text, ceiling).ok_or(reason)?;
        Ok(Choice { index, sealed, tokens, cut: None })
    }

    /// The last alternative, cut to fit, if the section allows that.
    fn truncated(&self, allowance: Allowance) -> Option<Choice> {
        with_slack(|slack| {
            let (index, start) = self.start_that_fits(allowance, slack)?;
            let sealed = start.seal(self.meter, None);
            let (tokens, (ceiling, reason)) =
                (self.meter.counter.text(&sealed.text), allowance.ceiling(sealed.fencing));
            Some((
                Choice { index, sealed, tokens, cut: Some(reason) },
                tokens.saturating_sub(ceiling),
            ))
        })
    }

    fn start_that_fits(&self, allowance: Allowance, slack: usize) -> Option<(usize, Text)> {
        let (index, text) =
            self.offered().next_back().filter(|_| self.plan.overflow == Overflow::Truncate)?;
        let fits = |bytes| self.fits_unscreened(&text.start(bytes, CUT), allowance, slack);
        Some((index, text.start(longest_start(&text.plain(), fits)?, CUT)))
    }

    fn fits_unscreened(&self, text: &Text, allowance: Allowance, slack: usize) -> bool {
        let bare = text.unscreened(self.meter);
        let limit = allowance.ceiling(bare.fencing).0.checked_sub(slack);
        limit.is_some_and(|limit| self.meter.counter.text_within(&bare.text, limit).is_some())
    }

    /// What other sections read as `sections.ID`: the first text within the section's own cap. The
    /// room plays no part, since it is not yet shared out.
    pub(crate) fn result(&self, warnings: &mut Vec<Diagnostic>) -> Result<Text, Diagnostic> {
        let allowance = self.plan.max_tokens.map(Allowance::capped);
        let fits = |(_, text): &(_, &Text)| {
            allowance.is_none_or(|within| self.fits_unscreened(text, within, 0))
        };
        if let Some((_, text)) = self.offered().find(fits) {
            return Ok(text.clone());
        }
        let Some(allowance) = allowance.filter(|_| self.offered().next().is_some()) else {
            return Ok(Text::default());
        };
        let start = self.start_that_fits(allowance, 0).map(|(_, start)| start);
        let id = &self.plan.id;
        let what = format!("`sections.{id}` is over its `max_tokens`, and is not read whole");
        if start.is_none() && self.plan.priority.is_none() {
            return Err(past_cap(self.plan, &what));
        }
        warnings.push(Diagnostic::warning(Code::SectionCut, what));
        Ok(start.unwrap_or_default())
    }
}

impl Supply for TextSupply<'_> {
    fn require(&mut self, is_required: bool, allowance: Allowance) {
        let smallest = |allowance| {
            let fitting = self.offered().filter_map(|offer| self.whole(offer, allowance).ok());
            fitting.min_by_key(|choice| choice.tokens)
        };
        if is_required {
            // What is over its cap is still taken: the budget then refuses it, with its size.
            let uncapped = Allowance { cap: usize::MAX, ..allowance };
            self.fallback = smallest(allowance)
                .or_else(|| self.truncated(allowance))
                .or_else(|| smallest(uncapped));
        }
    }

    fn pin(&mut self) {}

    fn advance(&mut self, allowance: Allowance) -> bool {
        let end = self.fallback.as_ref().map_or(usize::MAX, |fallback| fallback.index);
        let mut refusal = self.refusal;
        let mut earlier = self.offered().take_while(|(index, _)| *index < end);
        let whole = earlier
            .find_map(|offer| self.whole(offer, allowance).map_err(|why| refusal = why).ok());
        drop(earlier);
        self.preferred =
            whole.or_else(|| self.fallback.is_none().then(|| self.truncated(allowance))?);
        self.refusal = refusal;
        false
    }

    fn retreat(&mut self) -> bool {
        self.refusal = Reason::Budget;
        self.preferred.take().is_some()
    }

    fn tokens(&self) -> Option<usize> {
        self.choice().map(|choice| choice.tokens)
    }

    fn fencing(&self) -> Fencing {
        self.choice().map_or(Fencing::None, |choice| choice.sealed.fencing)
    }

    fn write(&self, draft: &mut Draft) {
        if let Some(choice) = self.choice() {
            draft.text(self.plan.role, &self.plan.separator, &choice.sealed.text);
        }
    }

    fn account(&self, ledger: &mut Ledger) {
        for (index, Candidate { piece, text }) in self.candidates.iter().enumerate() {
            if let Some(choice) = self.choice().filter(|choice| choice.index == index) {
                // The alternatives after the one that is sent were never in question.
                return ledger.push_sent(
                    piece.clone().sent(choice.tokens, choice.cut),
                    &choice.sealed.marks,
                );
            }
            let reason = text.as_ref().err().copied().unwrap_or(self.refusal);
            ledger.pieces.push(piece.clone().dropped(reason, 1));
        }
    }
}
