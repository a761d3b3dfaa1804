//! Renders each section of a call, or determines why it is excluded.

use cuecard_core::{Diagnostic, Error};

use crate::budget::{Candidate, TextPacker};
use crate::guard::BudgetContext;
use crate::ir::{Reason, Text};
use crate::load::Prompt;
use crate::load::section::{Alternative, SectionPlan};
use crate::template::{Condition, Scope};

/// A section's rendered alternatives, or the reason why it is excluded.
pub(crate) type Rendered = Result<Vec<Candidate>, Reason>;

/// Renders the sections in file order, so that each can read those before it.
pub(crate) fn render(
    prompt: &Prompt,
    scope: &mut Scope<'_>,
    grants: &[String],
    pending_inputs: &[usize],
    budget_context: BudgetContext<'_>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Rendered>, Error> {
    Error::gather(prompt.plans.iter().enumerate().map(|(index, plan)| {
        let is_pending = !pending_inputs.is_empty()
            && plan.inputs().iter().any(|input| pending_inputs.contains(input));
        let rendered = if is_pending {
            Ok(certain_part(prompt, plan))
        } else {
            render_section(prompt, plan, scope, grants)
        };
        let result = match &rendered {
            Ok(Ok(candidates)) if plan.is_read => {
                TextPacker::new(plan, budget_context, candidates.clone())
                    .text_for_other_sections(warnings)
            }
            _ => Ok(Text::default()),
        };
        // Store a result even on failure, so that later sections still render and report their
        // errors.
        scope.sections.push(Text::default());
        scope.sections[index] = result?;
        rendered
    }))
}

/// Returns the text that a section is sent with, whatever its inputs are.
fn certain_part(prompt: &Prompt, plan: &SectionPlan) -> Rendered {
    match plan.alternatives() {
        [only] if plan.when.is_empty() && only.when.is_empty() && plan.requires.is_empty() => {
            let mut text = Text::default();
            text.push_authored(
                &only.template.fixed_text(0, &vec![String::new(); prompt.plans.len()]),
            );
            Ok(vec![Candidate { item: prompt.context_item(plan, Some(only)), text: Ok(text) }])
        }
        _ => Err(Reason::When),
    }
}

fn render_section(
    prompt: &Prompt,
    plan: &SectionPlan,
    scope: &Scope<'_>,
    grants: &[String],
) -> Result<Rendered, Diagnostic> {
    if !plan.is_granted(grants) {
        return Ok(Err(Reason::Scope));
    }
    if !Condition::all_hold(&plan.when, scope)? {
        return Ok(Err(Reason::When));
    }
    let mut candidates: Vec<Candidate> = Vec::new();
    for (alternative, number) in plan.alternatives().iter().zip(1..) {
        let text = render_alternative(alternative, scope).or_else(|error| {
            // A fallback may need an input that is missing when an earlier alternative applies, so
            // its failure is not an error.
            let is_fallback = candidates.iter().any(|earlier| earlier.text.is_ok());
            if is_fallback { Ok(Err(Reason::Unrenderable)) } else { Err(error) }
        })?;
        let item = prompt.context_item(plan, Some(alternative));
        let item =
            if plan.alternatives().len() > 1 { item.at(format!("first:{number}")) } else { item };
        candidates.push(Candidate { item, text });
    }
    Ok(Ok(candidates))
}

fn render_alternative(
    alternative: &Alternative,
    scope: &Scope<'_>,
) -> Result<Result<Text, Reason>, Diagnostic> {
    if !Condition::all_hold(&alternative.when, scope)? {
        return Ok(Err(Reason::When));
    }
    let text = alternative.template.render(scope)?;
    Ok(if text.is_blank() { Err(Reason::Empty) } else { Ok(text) })
}
