//! Static checks of a loaded prompt: whether its required text fits the token budget, and whether
//! its section order prevents prefix caching.

use cuecard_core::{Code, Diagnostic, Role, format_count};
use cuecard_tokens::{Bpe, Encoder as _};

use crate::budget::{Candidate, Entry, FixedContent, RequestPacker, TextPacker, TokenBudget};
use crate::env::Context;
use crate::guard::GuardContext;
use crate::ir::Text;
use crate::load::section::{SectionKind, SectionPlan};
use crate::load::{ChangeRate, Prompt};
use crate::template::Template;

/// The minimum tokens of stable text, outside the system message, that are worth reordering for the
/// cache.
const WORTH_CACHING: usize = 64;

/// A size in bytes that is larger than any context window.
const LONGEST_SECTION: usize = 16 << 20;

/// Returns all warnings and errors for `prompt`. Its size is checked only if there is a `context`.
pub fn check(prompt: &Prompt, context: Option<&Context<'_>>) -> Vec<Diagnostic> {
    let mut diagnostics = prompt.warnings.clone();
    let sections = fixed_sections(prompt);
    if let Some(context) = context {
        let result = GuardContext::new(prompt, context).and_then(|guard_context| {
            Ok(check_size(prompt, &sections, context, &guard_context, &mut diagnostics)?)
        });
        if let Err(error) = result {
            diagnostics.extend_from_slice(error.diagnostics());
        }
    }
    diagnostics.extend(check_rules(prompt).chain(check_order(prompt, &sections)));
    diagnostics
}

fn is_unconditional(plan: &SectionPlan) -> bool {
    let has_default = plan.alternatives().iter().any(|alternative| alternative.when.is_empty());
    plan.when.is_empty() && plan.requires.is_empty() && has_default
}

/// Returns, for each section, the least text that `{{ sections.ID }}` inserts into a later section:
/// the fixed text (the part that does not depend on inputs) of its shortest alternative.
fn fixed_sections(prompt: &Prompt) -> Vec<String> {
    let mut sections = Vec::new();
    for plan in prompt.plans.iter() {
        // A section that can be skipped or truncated guarantees no text, so it counts as empty. So
        // does one that no later section refers to, since its text is never looked up.
        let is_inserted_whole = plan.is_read && plan.max_tokens.is_none() && is_unconditional(plan);
        let texts = plan
            .alternatives()
            .iter()
            .map(|alternative| alternative.template.fixed_text(0, &sections));
        let mut shortest = if is_inserted_whole {
            texts.min_by_key(String::len).unwrap_or_default()
        } else {
            String::new()
        };
        // Limit the size, which would grow exponentially if each section read the previous one
        // twice.
        shortest.truncate(shortest.floor_char_boundary(LONGEST_SECTION));
        sections.push(shortest);
    }
    sections
}

/// Checks that the text sent on every call fits the token budget.
fn check_size(
    prompt: &Prompt,
    sections: &[String],
    context: &Context<'_>,
    guard_context: &GuardContext<'_>,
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
    let entries = plans.filter(is_always_sent).map(entry).chain(prompt.tools_entry(
        "tools",
        &prompt.tools,
        context.counter,
    ));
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

/// Warns about safety rules that change on every call, since they start the request.
fn check_rules(prompt: &Prompt) -> impl Iterator<Item = Diagnostic> {
    let changes = |rule: &&Template| {
        rule.reads.inputs().any(|input| prompt.input_change_rate(input) == ChangeRate::Call)
    };
    prompt.safety.iter().filter(changes).map(|rule| {
        let message = "a safety rule changes between calls and starts the request, which prevents prefix caching"; Diagnostic::warning(Code::CacheOrder, message).hint("move the changing value to a later section").at(rule.location())
    })
}

/// Warns about sections that change between calls and come before more stable content.
fn check_order(prompt: &Prompt, sections: &[String]) -> Vec<Diagnostic> {
    // Counts the tokens of a section's fixed text, from the offset that `start` finds in each
    // template.
    let tokens = |plan: &SectionPlan, start: &dyn Fn(&Template) -> Option<usize>| {
        let templates = plan.alternatives().iter().map(|alternative| &alternative.template);
        let texts =
            templates.filter_map(|template| Some(template.fixed_text(start(template)?, sections)));
        texts.map(|text| Bpe::o200k_base().count(&text)).max().unwrap_or(0)
    };
    let plans = prompt.sent_plans().into_iter().map(|(_, plan)| (plan, prompt.change_rate(plan)));
    let plans: Vec<_> =
        plans.filter(|(plan, _)| !matches!(plan.kind, SectionKind::Tools { .. })).collect();
    let mut diagnostics = Vec::new();
    for (index, &(plan, rate)) in
        plans.iter().enumerate().filter(|(_, (_, change_rate))| *change_rate > ChangeRate::Never)
    {
        let loses_caching = |(later, change_rate): &&(&SectionPlan, ChangeRate)| match later.kind {
            _ if *change_rate >= rate => false,
            SectionKind::Text(_) => {
                tokens(later, &|_| Some(0)) >= WORTH_CACHING
                    || (later.role == Role::System && rate > ChangeRate::Conversation)
            }
            // Warn about later files only if this section changes on every call and the files are
            // not ranked by the question. Files after ranked chunks get no warning, because they
            // are usually specific to the call, such as a photo.
            SectionKind::Files(_) => {
                rate == ChangeRate::Call && *change_rate < ChangeRate::Question
            }
            _ => true,
        };
        let trailing_tokens = tokens(plan, &|template| {
            template.first_read(|input| prompt.input_change_rate(input) == ChangeRate::Call)
        });
        let (what, hint) = match plans[index + 1..].iter().find(loses_caching) {
            Some((later, _)) => {
                (format!("the more stable `{}`", later.id), format!("move it after `{}`", later.id))
            }
            None if trailing_tokens >= WORTH_CACHING => (
                format!("{} tokens of its own fixed text", format_count(trailing_tokens)),
                "print the changing value last".to_owned(),
            ),
            None => continue,
        };
        let message = format!(
            "`{}` changes between calls and comes before {what}, which prevents prefix caching",
            plan.id
        );
        diagnostics.push(
            Diagnostic::warning(Code::CacheOrder, message).hint(hint).at(plan.anchor.start()),
        );
    }
    diagnostics
}
