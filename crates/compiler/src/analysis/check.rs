//! What can be said of a loaded prompt without inputs: whether its required text can fit, and
//! whether its order spoils the provider's prefix cache.

use cuecard_core::{Code, Diagnostic, Error, Role, format_count};
use cuecard_tokens::{Bpe, Encoder as _};

use crate::budget::{Candidate, Entry, FixedContent, RequestPacker, TextPacker, TokenBudget};
use crate::env::Context;
use crate::guard::GuardContext;
use crate::ir::Text;
use crate::load::section::{Kind, SectionPlan};
use crate::load::{ChangeRate, Prompt};
use crate::template::Template;

/// Less stable text than this, outside the system message, is not worth moving for the cache.
const WORTH_CACHING: usize = 64;

/// More bytes than any window holds.
const LONGEST_SECTION: usize = 16 << 20;

/// Everything worth saying about `prompt`. Without a `context`, its size is not checked.
pub fn check(prompt: &Prompt, context: Option<&Context<'_>>) -> Vec<Diagnostic> {
    let mut found = prompt.warnings.clone();
    let sections = fixed_sections(prompt);
    if let Some(context) = context {
        let guard_context = GuardContext::new(prompt, context);
        let checked = guard_context.and_then(|guard_context| {
            Ok(check_size(prompt, &sections, (context, &guard_context), &mut found)?)
        });
        found.extend(checked.err().iter().flat_map(Error::diagnostics).cloned());
    }
    found.extend(check_rules(prompt).chain(check_order(prompt, &sections)));
    found
}

fn is_unconditional(plan: &SectionPlan) -> bool {
    let has_default = plan.alternatives().iter().any(|alternative| alternative.when.is_empty());
    plan.when.is_empty() && plan.requires.is_empty() && has_default
}

/// The least that each section gives to those which read it.
fn fixed_sections(prompt: &Prompt) -> Vec<String> {
    let mut sections = Vec::new();
    for plan in &prompt.plans {
        let is_certain = plan.is_read && plan.max_tokens.is_none() && is_unconditional(plan);
        let texts = plan
            .alternatives()
            .iter()
            .filter(|_| is_certain)
            .map(|one| one.template.fixed_text(0, &sections));
        let mut least = texts.min_by_key(String::len).unwrap_or_default();
        // Sections that each read the last one twice would double without end.
        least.truncate(least.floor_char_boundary(LONGEST_SECTION));
        sections.push(least);
    }
    sections
}

/// Puts the text that every call sends through the real budget.
fn check_size(
    prompt: &Prompt,
    sections: &[String],
    (context, guard_context): (&Context<'_>, &GuardContext<'_>),
    warnings: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let budget_context = context.budget_context(prompt, guard_context);
    let fixed_text = |template: &Template| {
        let mut text = Text::default();
        text.push_authored(&template.fixed_text(0, sections));
        text
    };
    let is_always_sent = |plan: &&SectionPlan| plan.priority.is_none() && is_unconditional(plan);
    let entry = |plan| {
        let candidate = |template| Candidate {
            item: prompt.context_item(plan, None),
            text: Ok(fixed_text(template)),
        };
        let candidates =
            plan.alternatives().iter().map(|alternative| candidate(&alternative.template));
        Entry::section(
            plan,
            true,
            Box::new(TextPacker::new(plan, budget_context, candidates.collect())),
        )
    };
    let plans = prompt.sent_plans().into_iter().map(|(_, plan)| plan);
    let entries =
        plans.filter(is_always_sent).map(entry).chain(prompt.tools_entry(context.counter));
    let rules: Vec<Text> = prompt.safety.iter().map(fixed_text).collect();
    let token_budget = TokenBudget::new(prompt, context, warnings)?;
    RequestPacker::new(
        context.counter,
        token_budget,
        FixedContent::new(prompt, &rules, budget_context),
        entries.collect(),
    )
    .require()
    .map(drop)
}

/// The safety rules open the request, so nothing in them should change with every call.
fn check_rules(prompt: &Prompt) -> impl Iterator<Item = Diagnostic> {
    let changes = |rule: &&Template| {
        rule.reads.inputs().any(|input| prompt.input_change_rate(input) == ChangeRate::Call)
    };
    prompt.safety.iter().filter(changes).map(|rule| {
        let message = "a safety rule changes between calls and opens the request, which spoils prefix caching";
        Diagnostic::warning(Code::CacheOrder, message).hint("print the changing value in a late section").at(rule.place())
    })
}

fn check_order(prompt: &Prompt, sections: &[String]) -> Vec<Diagnostic> {
    // The tokens of a section's fixed text, from the offset that `start` finds in each template.
    let tokens = |plan: &SectionPlan, start: &dyn Fn(&Template) -> Option<usize>| {
        let templates = plan.alternatives().iter().map(|one| &one.template);
        let texts =
            templates.filter_map(|template| Some(template.fixed_text(start(template)?, sections)));
        texts.map(|text| Bpe::o200k_base().count(&text)).max().unwrap_or(0)
    };
    let plans = prompt.sent_plans().into_iter().map(|(_, plan)| (plan, prompt.change_rate(plan)));
    let plans: Vec<_> =
        plans.filter(|(plan, _)| !matches!(plan.kind, Kind::Tools { .. })).collect();
    let mut found = Vec::new();
    for (index, &(plan, own)) in
        plans.iter().enumerate().filter(|(_, (_, change_rate))| *change_rate > ChangeRate::Never)
    {
        let is_spoilt = |(later, change_rate): &&(&SectionPlan, ChangeRate)| match later.kind {
            _ if *change_rate >= own => false,
            Kind::Text(_) => {
                tokens(later, &|_| Some(0)) >= WORTH_CACHING
                    || (later.role == Role::System && own > ChangeRate::Conversation)
            }
            // Files that follow ranked chunks are mostly this call's own, such as a photo.
            Kind::Files(_) => own == ChangeRate::Call && *change_rate < ChangeRate::Question,
            _ => true,
        };
        let behind = tokens(plan, &|template| {
            template.first_read(|input| prompt.input_change_rate(input) == ChangeRate::Call)
        });
        let (what, hint) = match plans[index + 1..].iter().find(is_spoilt) {
            Some((later, _)) => {
                (format!("the more stable `{}`", later.id), format!("move it after `{}`", later.id))
            }
            None if behind >= WORTH_CACHING => (
                format!("{} tokens of its own fixed text", format_count(behind)),
                "print the changing value last".to_owned(),
            ),
            None => continue,
        };
        let message = format!(
            "`{}` changes between calls and is ahead of {what}, which spoils prefix caching",
            plan.id
        );
        found.push(Diagnostic::warning(Code::CacheOrder, message).hint(hint).at(plan.site.start()));
    }
    found
}
