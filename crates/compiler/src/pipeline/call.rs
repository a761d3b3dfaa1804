//! Runs one call through the stages of compilation.

use crate::tool_results::reader_tool;
use cuecard_core::Tool;
use cuecard_core::conversation::Message;
use cuecard_core::{Code, Diagnostic, Error, Role, format_count, format_list, truncate_text};
use cuecard_tokens::{Estimated, TemplateCount};
use std::ops::Range;
use std::sync::Arc;
use tracing::debug_span;

use super::Compiled;
use super::sections::{self, Rendered};
use crate::budget::{FixedContent, RequestPacker, TokenBudget};
use crate::emit::{Request, replay_provider_data};
use crate::env::Context;
use crate::guard::{self, GuardContext};
use crate::index::{Selection, Selections};
use crate::inputs::bind;
use crate::intake::{self, SourceNames};
use crate::ir::{Inputs, Manifest, Text, Tokens, Trust};
use crate::load::section::SectionPlan;
use crate::load::{Overflow, Prompt};
use crate::template::{BoundValue, Scope};

/// Runs the stages that come before packing, then calls `work`. All requests of a split share these
/// results.
pub(crate) fn with_call<T>(
    prompt: &Prompt,
    inputs: &Inputs,
    context: &Context<'_>,
    work: impl FnOnce(&Call<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    let model = &context.counter.model().id;
    let _span = debug_span!("compile", prompt = &*prompt.identity.name, model).entered();
    let guard_context = GuardContext::new(prompt, context)?;
    run_stages(prompt, inputs, context, &guard_context, work)
        .map_err(|error| error.map(|diagnostic| guard_context.redact(diagnostic)))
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
    let mut bound =
        debug_span!("bind").in_scope(|| bind(prompt, inputs, context, &mut warnings))?;
    for input in &mut bound {
        if let BoundValue::Messages(history) = input {
            warnings.extend(replay_provider_data(
                history,
                context.counter.model(),
                &guard_context.masks,
            ));
        }
    }
    let mut scope = Scope::new(&bound);
    let pending_inputs = Vec::from_iter(
        (0..prompt.inputs.len()).filter(|&input| inputs.is_pending(&prompt.inputs[input].name)),
    );
    let known_rules = prompt
        .safety
        .iter()
        .filter(|rule| !rule.reads.inputs().any(|input| pending_inputs.contains(&input)));
    let rules = Error::gather(known_rules.map(|rule| rule.render(&scope)))?;
    let budget_context = context.budget_context(prompt, guard_context);
    let rendered = debug_span!("render").in_scope(|| {
        sections::render(
            prompt,
            &mut scope,
            context.grants,
            &pending_inputs,
            budget_context,
            &mut warnings,
        )
    })?;
    let names = SourceNames::new(&bound);
    let select = |(plan, rendered): (&Arc<SectionPlan>, &Rendered)| match plan.files() {
        Some(files) if rendered.is_ok() => {
            intake::select(plan, files, &bound, &names, &scope, context, guard_context).map(Some)
        }
        _ => Ok(None),
    };
    let local_selections = Selections::default();
    let Selections(cached) = context.selections.unwrap_or(&local_selections);
    let selections = match cached.get() {
        Some(selections) => selections,
        None => {
            let _span = debug_span!("select").entered();
            let selections = Error::gather(prompt.plans.iter().zip(&rendered).map(select))?;
            cached.get_or_init(|| selections)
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

/// A call whose inputs are validated, whose sections are rendered and whose chunks are ranked.
pub(crate) struct Call<'a> {
    pub(super) prompt: &'a Prompt,
    pub(super) context: &'a Context<'a>,
    pub(super) guard_context: &'a GuardContext<'a>,
    pub(super) token_budget: TokenBudget,
    /// The value of each input, in declaration order.
    pub(super) bound: &'a [BoundValue<'a>],
    pub(super) scope: &'a Scope<'a>,
    /// The rendered safety rules.
    pub(super) rules: Vec<Text>,
    /// The result of rendering each section, in file order.
    pub(super) rendered: Vec<Rendered>,
    /// The ranked chunks of each active section of files, in file order.
    pub(super) selections: &'a [Option<Selection>],
    warnings: Vec<Diagnostic>,
}

impl Call<'_> {
    /// Returns the section with `overflow: split`, if it is active.
    pub(crate) fn split(&self) -> Option<(&SectionPlan, &Selection)> {
        let (plan, selection) = self
            .prompt
            .plans
            .iter()
            .zip(self.selections)
            .find(|(plan, _)| plan.overflow == Overflow::Split)?;
        Some((plan, selection.as_ref()?))
    }

    /// Compiles a request with as many of the ranked `chunks` of a split as fit. Also returns the position of the
    /// first that does not, if there is one.
    pub(crate) fn request(
        &self,
        chunks: &Range<usize>,
    ) -> Result<(Compiled, Option<usize>), Error> {
        let mut compiled = self.compile_masked(chunks, None)?;
        // The tool for reading a shortened result is left out if there are no tokens for it.
        if self.prompt.is_tool_loop && compiled.has_shortened_result {
            compiled = self
                .compile_masked(chunks, Some(&reader_tool(self.prompt.locale)))
                .unwrap_or(compiled);
        }
        let next = match self.split() {
            Some((plan, selection)) => split_progress(plan, selection, chunks, &compiled.manifest)?,
            None => None,
        };
        compiled.request.check(&compiled.manifest.pieces)?;
        if next.is_some() {
            // Every request of a split repeats the other sections, and all stay in memory until the
            // call ends.
            let bytes = estimated_memory(&compiled.manifest);
            self.context.environment.reserve(bytes, "the split")?;
        }
        Ok((compiled, next))
    }

    /// Packs one request. A value masked in one place may appear unmasked in another, so this repeats until no new
    /// value is found.
    fn compile_masked(
        &self,
        chunks: &Range<usize>,
        reader: Option<&Tool>,
    ) -> Result<Compiled, Error> {
        loop {
            let compiled = self.compile(chunks, reader)?;
            // The model may read any part of a shortened result, so all of it counts as sent.
            let readable = Vec::from_iter(
                compiled.whole_results.values().map(|text| Message::text(Role::User, &**text)),
            );
            let masks = &self.guard_context.masks;
            if !masks.mask_repeats_in(compiled.request.messages())
                && (readable.is_empty() || !masks.mask_repeats_in(&readable))
            {
                return Ok(compiled);
            }
        }
    }

    /// Packs one request, which offers the `reader` of shortened results if there is one.
    fn compile(&self, chunks: &Range<usize>, reader: Option<&Tool>) -> Result<Compiled, Error> {
        let _span = debug_span!("pack").entered();
        let Self { prompt, context, guard_context, token_budget, .. } = *self;
        let budget_context = context.budget_context(prompt, guard_context);
        let model = context.counter.model();
        let mut fixed = FixedContent::new(prompt, &self.rules, budget_context)
            .with_repair(context.repair, budget_context);
        let has_schema = fixed.format.schema_tokens > 0;
        let format = fixed.format.field.take();
        let parameters = fixed.parameters.clone();
        let mut budget =
            RequestPacker::new(context.counter, token_budget, fixed, self.entries(chunks, reader)?);
        let mut packed = budget.fill(context.environment)?;
        let (sections, mut builder) = budget.report(&prompt.identity)?;
        self.add_template_texts(&mut builder.provenance);
        guard::check_blocked(&builder.findings)?;
        let used = packed.used;
        let templated = packed.templated.take();
        let is_framed_exactly = matches!(templated, Some(Ok(TemplateCount { is_exact: true, .. })));
        let mut estimated =
            context.counter.estimated_parts(&packed.messages, &packed.tools, is_framed_exactly);
        if has_schema {
            estimated.push(Estimated::OutputSchema);
        }
        let margin = if context.counter.is_exact() { None } else { model.margin };
        let (request, changes) =
            Request::new(model, packed, format, token_budget.reserve, parameters);
        let mut warnings = self.warnings.clone();
        warnings.extend(builder.warnings);
        warnings.extend(changes);
        warnings.extend(templated.and_then(|outcome| template_warning(&model.id, outcome)));
        let redacted = warnings.into_iter().map(|warning| guard_context.redact(warning));
        let warnings = redacted.chain(guard::warnings(&builder.findings)).collect();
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
            summary_ends: builder.summary_ends,
            has_shortened_result: builder.has_shortened_result,
            whole_results: builder.whole_results,
            sources: builder.provenance.into(),
            step_sources: context.inherited.map(|outer| outer.sources.clone()).unwrap_or_default(),
        })
    }

    /// Returns the untrusted values that a system section may have printed inline.
    fn quotable(&self) -> Vec<String> {
        // A shorter value cannot count as a leak, and removing it would break up the surrounding
        // text.
        const BYTES: std::ops::Range<usize> = 30..1000;
        let system = self
            .prompt
            .plans
            .iter()
            .filter(|plan| plan.role == Role::System)
            .flat_map(|plan| plan.inputs());
        let untrusted = system.filter(|&input| self.prompt.inputs[input].trust != Trust::Trusted);
        let texts = untrusted.flat_map(|input| self.bound[input].texts());
        texts.filter(|text| BYTES.contains(&text.len())).map(Into::into).collect()
    }
}

/// Estimates the bytes of memory that a compiled request and its `manifest` use.
fn estimated_memory(manifest: &Manifest) -> usize {
    const BASE_BYTES: usize = 4096;
    const BYTES_PER_TOKEN: usize = 8;
    const BYTES_PER_ITEM: usize = 256;
    BASE_BYTES + BYTES_PER_TOKEN * manifest.tokens.used + BYTES_PER_ITEM * manifest.pieces.len()
}

/// Returns a warning if the model's chat template rejects the request or omits its tools.
fn template_warning(model: &str, outcome: Result<TemplateCount, String>) -> Option<Diagnostic> {
    let what = match outcome {
        Ok(TemplateCount { omits_tools: false, .. }) => return None,
        Ok(_) => "does not support tools, so the model will not see them".to_owned(),
        Err(why) => {
            format!("rejects this request, and the server may too: {}", truncate_text(&why, 200))
        }
    };
    Some(Diagnostic::warning(Code::ChatTemplate, format!("the chat template of {model} {what}")))
}

/// Returns the position of the first of `chunks` that the request of `manifest` lacks, or `None` if it has them all.
fn split_progress(
    plan: &SectionPlan,
    selection: &Selection,
    chunks: &Range<usize>,
    manifest: &Manifest,
) -> Result<Option<usize>, Diagnostic> {
    let summary = manifest.sections.iter().find(|section| section.id == plan.id);
    let kept = summary.map_or(0, |section| section.kept);
    let position = chunks.start + kept;
    let Some(&next) = selection.ranked.get(position).filter(|_| position < chunks.end) else {
        return Ok(None);
    };
    if kept > 0 {
        return Ok(Some(position));
    }
    let source = selection.filtered_sources[next.source()].source();
    let name = &source.name;
    let locator = source.item(next.chunk()).locator();
    let others = manifest.sections.iter().filter(|section| section.tokens > 0);
    let others: Vec<_> =
        others.map(|section| format!("{} {}", section.id, format_count(section.tokens))).collect();
    let beside =
        if others.is_empty() { String::new() } else { format!(" beside {}", format_list(&others)) };
    let available = format_count(manifest.tokens.available());
    let message = format!(
        "required context exceeds budget: {name}#{locator} does not fit{beside} in the {available} tokens available"
    );
    let hint = format!(
        "raise `window`, cap the other sections, or raise the `max_tokens` or `priority` of `{}`",
        plan.id
    );
    Err(Diagnostic::error(Code::BudgetRequired, message).hint(hint).at(plan.anchor.start()))
}
