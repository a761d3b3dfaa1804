//! Reports the result of packing: the manifest entries, or an error that explains what did not fit.

use cuecard_core::{Code, Diagnostic, format_count};

use super::fixed::FixedPart;
use super::packer::ManifestBuilder;
use super::{Entry, RequestPacker};
use crate::ir::{ContextItem, PromptIdentity, Reason, SectionSummary, Status};
use crate::load::section::SectionPlan;

/// The maximum number of sections whose sizes an error lists.
const MAX_LISTED_SECTIONS: usize = 12;

/// Returns the error for required content that exceeds its section's `max_tokens`.
pub(super) fn max_tokens_error(plan: &SectionPlan, what: &str) -> Diagnostic {
    Diagnostic::error(Code::BudgetRequired, format!("required context exceeds budget: {what}"))
        .hint("raise `max_tokens`, give the section a priority, or set `overflow: truncate`")
        .at(plan.anchor.start())
}

impl RequestPacker<'_> {
    /// Returns the error for required content of `needed` tokens that exceeds the token budget.
    pub(super) fn budget_error(&self, needed: usize) -> Diagnostic {
        let sections = self
            .entries
            .iter()
            .filter_map(|entry| Some((entry.id.clone(), entry.packer.tokens()?, Some(entry))));
        let fixed = self.fixed.parts(self.delimiting(), &self.counter).into_iter();
        let mut sizes: Vec<_> =
            sections.chain(fixed.map(|part| (part.id, part.tokens, None))).collect();
        sizes.sort_by_key(|(_, tokens, _)| std::cmp::Reverse(*tokens));
        let mut listed: Vec<_> = sizes
            .iter()
            .take(MAX_LISTED_SECTIONS)
            .map(|(id, tokens, _)| format!("{id} {}", format_count(*tokens)))
            .collect();
        let rest = needed.saturating_sub(
            sizes.iter().take(MAX_LISTED_SECTIONS).map(|(_, tokens, _)| tokens).sum(),
        );
        listed.push(format!(
            "{} {}",
            if sizes.len() > MAX_LISTED_SECTIONS { "the rest" } else { "framing" },
            format_count(rest)
        ));
        let message = format!(
            "required context exceeds budget: {} tokens needed, {} available ({})",
            format_count(needed),
            format_count(self.token_budget.tokens()),
            listed.join(", ")
        );
        let largest = sizes.first().map(|(id, tokens, entry)| {
            (id, format_count(*tokens), entry.and_then(|entry| entry.plan))
        });
        let remedy = match &largest {
            Some((id, tokens, Some(plan)))
                if plan.priority.is_some() && plan.source_input().is_some() =>
            {
                format!("shorten the required turns of `{id}` ({tokens} tokens),")
            }
            Some((id, tokens, Some(_))) => {
                format!("shorten `{id}` ({tokens} tokens), give it a priority,")
            }
            Some((id, tokens, None)) => format!("shorten `{id}` ({tokens} tokens),"),
            None => String::new(),
        };
        let hint = format!(
            "{remedy} raise `window`, or lower `reserve` from {}",
            format_count(self.token_budget.reserve)
        );
        let location = largest.and_then(|(.., plan)| plan?.anchor.start());
        Diagnostic::error(Code::BudgetRequired, message).hint(hint.trim_start()).at(location)
    }

    /// Builds the manifest entries. Fails if a section kept fewer items than it requires.
    pub(crate) fn report(
        &self,
        prompt: &PromptIdentity,
    ) -> Result<(Vec<SectionSummary>, ManifestBuilder), Diagnostic> {
        let mut summaries = Vec::new();
        let mut builder = ManifestBuilder::default();
        let fixed = self.fixed.parts(self.delimiting(), &self.counter);
        let (last, first): (Vec<_>, Vec<_>) = fixed.into_iter().partition(|part| part.is_last);
        let report_fixed = |part: FixedPart, builder: &mut ManifestBuilder| {
            let item = ContextItem::of(&part.id, &prompt.name, Some(&prompt.checksum));
            builder.push_sent(item.sent(part.tokens, None), &part.scan_result);
            SectionSummary {
                id: part.id,
                role: part.role,
                priority: None,
                tokens: part.tokens,
                kept: 1,
                dropped: 0,
            }
        };
        summaries.extend(first.into_iter().map(|part| report_fixed(part, &mut builder)));
        for entry in &self.entries {
            summaries.push(entry.report(&mut builder)?);
        }
        summaries.extend(last.into_iter().map(|part| report_fixed(part, &mut builder)));
        Ok((summaries, builder))
    }
}

impl Entry<'_> {
    /// Returns an error if the section's required items exceed its `max_tokens`.
    pub(super) fn check_max_tokens(&self) -> Option<Diagnostic> {
        let tokens = self.packer.tokens()?;
        if tokens <= self.max_tokens() {
            return None;
        }
        let plan = self.plan?;
        let tokens = format_count(tokens);
        let max_tokens = format_count(self.max_tokens());
        let what =
            format!("`{}` needs {tokens} tokens, and its `max_tokens` is {max_tokens}", self.id);
        Some(match plan.source_input() {
            Some(_) => max_tokens_error(plan, &what).hint("raise `max_tokens`"),
            None => max_tokens_error(plan, &what),
        })
    }

    fn report(&self, builder: &mut ManifestBuilder) -> Result<SectionSummary, Diagnostic> {
        let first = builder.items.len();
        self.packer.report(builder);
        let count = |dropped: bool| {
            let items = builder.items[first..].iter();
            items
                .filter(|item| !item.is_derived && (item.status == Status::Dropped) == dropped)
                .map(|item| item.count)
                .sum()
        };
        let kept: usize = count(false);
        let dropped: usize = count(true);
        let hit_max_tokens =
            builder.items[first..].iter().any(|item| item.reason == Some(Reason::MaxTokens));
        if let Some(plan) = self.plan
            && plan.priority.is_none()
            && kept == 0
            && hit_max_tokens
        {
            let id = &self.id;
            let max_tokens = format_count(self.max_tokens());
            let what = format!("no item of `{id}` fits in its `max_tokens` of {max_tokens}");
            return Err(max_tokens_error(plan, &what));
        }
        let in_other_requests =
            builder.items[first..].iter().filter(|item| item.reason == Some(Reason::Split));
        let kept_in_all_requests = kept + in_other_requests.map(|item| item.count).sum::<usize>();
        if let Some(plan) = self.plan
            && self.is_active
            && kept_in_all_requests < plan.min_pieces
        {
            let reason = builder.items[first..].iter().find_map(|item| item.reason);
            let why = reason.map_or("no more are available", |reason| reason.describe());
            let message = format!(
                "`{}` keeps {kept_in_all_requests} items, but its `min_pieces` is {} ({why})",
                self.id, plan.min_pieces
            );
            let hint = "check its inputs, or give it more tokens with `priority`, `max_tokens` or `window`";
            return Err(Diagnostic::error(Code::MinPieces, message)
                .hint(hint)
                .at(plan.anchor.start()));
        }
        let id = self.id.clone();
        let role = self.placement.role();
        let priority = self.plan.and_then(|plan| plan.priority);
        Ok(SectionSummary {
            id,
            role,
            priority,
            tokens: self.packer.tokens().unwrap_or(0),
            kept,
            dropped,
        })
    }
}
