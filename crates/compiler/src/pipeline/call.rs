//! One call on its way through the stages.

use cuecard_core::{
    Code, Diagnostic, Digest, Error, Role, format_count, format_list, truncate_text,
};
use cuecard_tokens::{Estimated, Templated};

use super::Compiled;
use super::sections::{self, Rendered};
use crate::budget::{
    Candidate, Entry, FileCandidates, FilePacker, FixedContent, HistoryOptions, HistoryPacker,
    RequestPacker, SectionPacker, TextPacker, TokenBudget, ToolPacker,
};
use crate::emit::{Request, keep_replayed};
use crate::env::Context;
use crate::guard::{self, GuardContext};
use crate::index::{Selection, Selections};
use crate::inputs::bind;
use crate::intake::{self, SourceNames};
use crate::ir::{ContextItem, Inputs, Manifest, Text, Tokens, Trust};
use crate::load::section::{Kind, SectionPlan};
use crate::load::{InputType, Overflow, Prompt};
use crate::template::{BoundValue, Scope};

/// Runs the stages before the budget, which the requests of a split share.
pub(crate) fn with_call<T>(
    prompt: &Prompt,
    inputs: &Inputs,
    context: &Context<'_>,
    work: impl FnOnce(&Call<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    let guard_context = GuardContext::new(prompt, context)?;
    run_stages(prompt, inputs, context, &guard_context, work)
        .map_err(|error| error.map(|one| guard_context.redact(one)))
}

fn run_stages<T>(
    prompt: &Prompt,
    inputs: &Inputs,
    context: &Context<'_>,
    guard_context: &GuardContext<'_>,
    work: impl FnOnce(&Call<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut warnings = prompt.warnings.clone();
    let token_budget = TokenBudget::new(prompt, context, &mut warnings)?;
    let mut bound = bind(prompt, inputs, context, &mut warnings)?;
    for input in &mut bound {
        if let BoundValue::Messages(history) = input {
            guard_context.masks.recall(history);
            warnings.extend(keep_replayed(history, context.counter.model()));
        }
    }
    let mut scope = Scope::new(&bound);
    let rules = Error::gather(prompt.safety.iter().map(|rule| rule.render(&scope)))?;
    let rendered = sections::render(
        prompt,
        &mut scope,
        context.grants,
        context.budget_context(prompt, guard_context),
        &mut warnings,
    )?;
    let names = SourceNames::new(&bound);
    let select = |(plan, rendered): (&SectionPlan, &Rendered)| {
        let files = plan.files().filter(|_| rendered.is_ok());
        files
            .map(|files| {
                intake::select((plan, files), &bound, &names, &scope, (context, guard_context))
            })
            .transpose()
    };
    let local_selections = Selections::default();
    let Selections(kept) = context.selections.unwrap_or(&local_selections);
    let selections = match kept.get() {
        Some(selections) => selections,
        None => {
            let selections = Error::gather(prompt.plans.iter().zip(&rendered).map(select))?;
            kept.get_or_init(|| selections)
        }
    };
    work(&Call {
        prompt,
        context,
        guard_context,
        token_budget,
        bound: &bound,
        scope: &scope,
        rules,
        rendered,
        selections,
        warnings,
    })
}

pub(crate) struct Call<'a> {
    prompt: &'a Prompt,
    context: &'a Context<'a>,
    guard_context: &'a GuardContext<'a>,
    token_budget: TokenBudget,
    bound: &'a [BoundValue<'a>],
    scope: &'a Scope<'a>,
    rules: Vec<Text>,
    /// For each section, in file order.
    rendered: Vec<Rendered>,
    selections: &'a [Option<Selection>],
    warnings: Vec<Diagnostic>,
}

impl Call<'_> {
    /// The section that is split, if it is in the call.
    pub(crate) fn split(&self) -> Option<(&SectionPlan, &Selection)> {
        let (plan, selection) = self
            .prompt
            .plans
            .iter()
            .zip(self.selections)
            .find(|(plan, _)| plan.overflow == Overflow::Split)?;
        Some((plan, selection.as_ref()?))
    }

    /// The request after those that `sent` so many chunks of a split; and, unless it is the last, how
    /// many have been sent with it.
    pub(crate) fn request(&self, sent: usize) -> Result<(Compiled, Option<usize>), Error> {
        let mut compiled = self.compile(sent)?;
        // A value that was masked in one place may stand bare in another. Each round learns a new one.
        while self.guard_context.masks.learn_from(&compiled.request.messages) {
            compiled = self.compile(sent)?;
        }
        let next = self
            .split()
            .map(|(plan, selection)| progress(plan, selection, sent, &compiled.manifest));
        let next = next.transpose()?.flatten();
        compiled.request.check(&compiled.manifest.pieces)?;
        if next.is_some() {
            // Every request of a split repeats the other sections, and all are held until the call ends.
            let bytes =
                4096 + 8 * compiled.manifest.tokens.used + 256 * compiled.manifest.pieces.len();
            self.context.world.reserve(bytes, "the split")?;
        }
        Ok((compiled, next))
    }

    fn compile(&self, sent: usize) -> Result<Compiled, Error> {
        let Self { prompt, context, guard_context, token_budget, .. } = *self;
        let (budget_context, model) =
            (context.budget_context(prompt, guard_context), context.counter.model());
        let mut fixed = FixedContent::new(prompt, &self.rules, budget_context)
            .repairing(context.repair, budget_context);
        let has_schema = fixed.format.schema_tokens > 0;
        let (format, parameters) = (fixed.format.field.take(), fixed.parameters.clone());
        let mut budget =
            RequestPacker::new(context.counter, token_budget, fixed, self.entries(sent));
        let mut packed = budget.fill(context.world)?;
        let (sections, builder) = budget.report(&prompt.identity)?;
        guard::check_blocked(&builder.findings)?;
        let (used, templated) = (packed.used, packed.templated.take());
        let mut request = Request::new(model, packed, format, token_budget.reserve, parameters);

        let is_framed_exactly = matches!(templated, Some(Ok(Templated { is_exact: true, .. })));
        let mut estimated =
            context.counter.estimates(&request.messages, &request.tools, is_framed_exactly);
        estimated.extend(has_schema.then_some(Estimated::OutputSchema));
        let margin = model.margin.filter(|_| !context.counter.is_exact());
        let unsent = request
            .fit(model)
            .into_iter()
            .chain(templated.and_then(|outcome| template_warning(&model.id, outcome)));
        let warnings = self.warnings.iter().cloned().chain(builder.warnings).chain(unsent);
        let warnings = warnings.map(|one| guard_context.redact(one));
        let warnings = warnings.chain(guard::warnings(&builder.findings)).collect();
        let manifest = Manifest {
            prompt: prompt.identity.clone(),
            model: model.id.clone(),
            split: None,
            tokens: Tokens {
                window: token_budget.window,
                reserve: token_budget.reserve,
                used,
                exact: estimated.is_empty(),
                estimated,
                margin_percent: margin.map(|margin| ((margin - 1.0) * 100.0).round() as u32),
            },
            sections,
            pieces: builder.items,
            findings: builder.findings,
            warnings,
        };
        Ok(Compiled {
            request,
            manifest,
            masks: guard_context.masks.clone(),
            quotable: self.quotable(),
        })
    }

    /// The untrusted values that a system section may have printed inline.
    fn quotable(&self) -> Vec<String> {
        // A shorter one makes no leak, and taking it out would break up the text around it.
        const BYTES: std::ops::Range<usize> = 30..1000;
        let system = self
            .prompt
            .plans
            .iter()
            .filter(|plan| plan.role == Role::System)
            .flat_map(SectionPlan::inputs);
        let untrusted = system.filter(|&input| self.prompt.inputs[input].trust != Trust::Trusted);
        let texts = untrusted.flat_map(|input| self.bound[input].texts());
        texts.filter(|text| BYTES.contains(&text.len())).map(Into::into).collect()
    }

    /// The sections as the budget sees them, in the order of sending.
    fn entries(&self, sent: usize) -> Vec<Entry<'_>> {
        let plans = self.prompt.sent_plans();
        // The question is a `text` input, or a section that is nothing but a value.
        let asks = |&(index, plan): &(usize, &SectionPlan)| {
            let reads_text = || {
                plan.inputs().iter().any(|&input| self.prompt.inputs[input].kind == InputType::Text)
            };
            let mut texts =
                self.rendered[index].iter().flatten().flat_map(|candidate| &candidate.text);
            plan.role == Role::User
                && plan.priority.is_none()
                && texts.any(|text| reads_text() || !text.has_authored_text())
        };
        let question = plans.iter().rposition(asks);
        let is_spoken = |&(index, plan): &(usize, &SectionPlan)| {
            let mut texts =
                self.rendered[index].iter().flatten().flat_map(|candidate| &candidate.text);
            plan.role == Role::User && texts.any(Text::has_untrusted_text)
        };
        let spoken = plans.iter().rposition(is_spoken).max(question);
        let sections = plans.into_iter().enumerate().map(|(position, (index, plan))| {
            let packer =
                self.packer(index, sent, [question, spoken].map(|last| last > Some(position)));
            Entry::section(plan, self.rendered[index].is_ok(), packer)
        });
        self.prompt.tools_entry(self.context.counter).into_iter().chain(sections).collect()
    }

    fn packer(
        &self,
        index: usize,
        sent: usize,
        [question_follows, is_followed]: [bool; 2],
    ) -> Box<dyn SectionPacker + '_> {
        let (plan, budget_context) = (
            &self.prompt.plans[index],
            self.context.budget_context(self.prompt, self.guard_context),
        );
        let item = self.prompt.context_item(plan, plan.alternatives().first());
        let candidates = match &self.rendered[index] {
            Ok(candidates) => candidates,
            Err(reason) => {
                let left_out = vec![Candidate { item, text: Err(*reason) }];
                return Box::new(TextPacker::new(plan, budget_context, left_out));
            }
        };
        let trust = |input: usize| self.prompt.inputs[input].trust;
        match (&plan.kind, plan.from().map(|input| &self.bound[input])) {
            (Kind::Files(files), _) if let Some(selection) = &self.selections[index] => {
                let sent = if plan.overflow == Overflow::Split { sent } else { 0 };
                let candidates = FileCandidates {
                    selection,
                    sent,
                    trust: trust(files.input),
                    scope: self.scope,
                };
                Box::new(FilePacker::new((plan, files), budget_context, candidates))
            }
            (Kind::History(history), Some(BoundValue::Messages(messages))) => {
                let options = HistoryOptions {
                    trust: trust(history.input),
                    available_tokens: self.token_budget.tokens(),
                    holds_question: !question_follows,
                    is_followed,
                };
                Box::new(HistoryPacker::new(
                    plan,
                    history,
                    budget_context,
                    messages,
                    &options,
                    item,
                ))
            }
            (Kind::Tools { input }, Some(BoundValue::Tools(tools))) => {
                let version = Digest::of(serde_json::to_string(tools).unwrap_or_default()).into();
                let (escaper, item) = (
                    budget_context.escaper.for_trust(trust(*input)),
                    ContextItem { version: Some(version), ..item },
                );
                Box::new(ToolPacker::new(
                    budget_context.counter,
                    Some((escaper, self.guard_context.scanner_for(&[*input]))),
                    tools,
                    plan.limit,
                    item,
                ))
            }
            _ => Box::new(TextPacker::new(plan, budget_context, candidates.clone())),
        }
    }
}

/// What is worth saying of the `outcome` of the chat template of `model`.
fn template_warning(model: &str, outcome: Result<Templated, String>) -> Option<Diagnostic> {
    let what = match outcome {
        Ok(Templated { omits_tools: false, .. }) => return None,
        Ok(_) => "has no place for tools, so the model will not see them".to_owned(),
        Err(why) => {
            format!("refuses this request, and the server may too: {}", truncate_text(&why, 200))
        }
    };
    Some(Diagnostic::warning(Code::ChatTemplate, format!("the chat template of {model} {what}")))
}

/// How many chunks of a split have been sent with the request of `manifest`, unless that is all of them.
fn progress(
    plan: &SectionPlan,
    selection: &Selection,
    sent: usize,
    manifest: &Manifest,
) -> Result<Option<usize>, Diagnostic> {
    let own = manifest.sections.iter().find(|section| section.id == plan.id);
    let kept = own.map_or(0, |section| section.kept);
    let Some(&(source_index, chunk)) = selection.ranked.get(sent + kept) else { return Ok(None) };
    if kept > 0 {
        return Ok(Some(sent + kept));
    }
    let source = selection.filtered_sources[source_index as usize].source();
    let (name, locator) = (&source.name, source.item(chunk as usize).locator());
    let others = manifest.sections.iter().filter(|section| section.tokens > 0);
    let others: Vec<_> =
        others.map(|section| format!("{} {}", section.id, format_count(section.tokens))).collect();
    let beside =
        if others.is_empty() { String::new() } else { format!(" beside {}", format_list(&others)) };
    let token_budget = format_count(manifest.tokens.room());
    let message = format!(
        "required context exceeds budget: {name}#{locator} does not fit{beside} in {token_budget} tokens of room"
    );
    let hint = format!(
        "raise `window`, cap the other sections, or raise the `max_tokens` or `priority` of `{}`",
        plan.id
    );
    Err(Diagnostic::error(Code::BudgetRequired, message).hint(hint).at(plan.site.start()))
}
