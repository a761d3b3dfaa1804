//! Runs the stages in order, for one call.

use std::sync::Arc;

use cuecard_core::{Diagnostic, Digest, Error, Role};
use cuecard_tokens::{Counter, Estimated};
use serde::Serialize;

use crate::budget::{
    Budget, Candidate, Entry, FileSupply, Fixed, HistorySupply, Meter, Packed, Room, Setting,
    Stock, Supply, TextSupply, ToolSupply,
};
use crate::emit::Request;
use crate::inputs::{Bound, Inputs, bind};
use crate::intake::{self, Selection, SourceNames};
use crate::load::section::{Alternative, Kind, Plan};
use crate::load::{InputType, Overflow, Prompt};
use crate::manifest::{Manifest, Piece, Portion, Tokens};
use crate::render::sections::{self, Rendered};
use crate::render::{Scope, Shield, Text};
use crate::world::World;

/// All that a compile depends on besides the prompt and the inputs.
pub struct Context<'a> {
    /// The model, and how its tokens are counted.
    pub counter: Counter<'a>,
    /// Overrides the prompt's window.
    pub window: Option<usize>,
    /// Overrides the prompt's reserve.
    pub reserve: Option<usize>,
    /// The scopes that the call is granted.
    pub grants: &'a [String],
    /// Where files, pixels and vectors come from.
    pub world: &'a dyn World,
}

impl<'a> Context<'a> {
    pub(crate) fn meter(&self, prompt: &Prompt) -> Meter<'a> {
        Meter {
            counter: self.counter,
            locale: prompt.locale,
            shield: Shield::new(self.counter.model()),
        }
    }
}

/// A request that fits, and the account of it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Compiled {
    /// What to send.
    pub request: Request,
    /// What went into it, and what did not.
    pub manifest: Manifest,
}

/// Compiles `prompt` with `inputs`. The same arguments always give the same bytes.
///
/// A prompt with `overflow: split` is refused if it needs several requests: see [`compile_all`].
pub fn compile(prompt: &Prompt, inputs: &Inputs, context: &Context<'_>) -> Result<Compiled, Error> {
    with_call(prompt, inputs, context, |call| {
        let (compiled, rest) = call.request(0)?;
        let Some((plan, _)) = call.split().filter(|_| rest.is_some()) else { return Ok(compiled) };
        let message =
            format!("`{}` does not fit in one request, and has `overflow: split`", plan.id);
        Err(Diagnostic::error("needs-split", message)
            .hint("call `compile_all`")
            .at(plan.site.start())
            .into())
    })
}

/// The requests that together send each chunk of the section with `overflow: split` once. Each has
/// all the other sections too. A prompt without such a section gives one.
pub fn compile_all(
    prompt: &Prompt,
    inputs: &Inputs,
    context: &Context<'_>,
) -> Result<Vec<Compiled>, Error> {
    with_call(prompt, inputs, context, |call| {
        let (mut all, mut next) = (Vec::new(), Some(0));
        while let Some(sent) = next {
            let compiled;
            (compiled, next) = call.request(sent)?;
            all.push(compiled);
        }
        let of = all.len();
        for (compiled, number) in all.iter_mut().zip(1..).filter(|_| prompt.is_split()) {
            compiled.manifest.split = Some(Portion { number, of });
        }
        Ok(all)
    })
}

/// Has the world read and index the files among `inputs` as the sections of `prompt` will ask for them.
pub fn prepare(prompt: &Prompt, inputs: &Inputs, context: &Context<'_>) -> Result<(), Error> {
    let given =
        prompt.inputs.iter().map(|input| Bound::Files(inputs.attachments(&input.name).into()));
    let bound: Vec<Bound<'_>> = given.collect();
    let names = SourceNames::new(&bound);
    let granted = prompt.plans.iter().filter(|plan| plan.is_granted(context.grants));
    let read = |plan| {
        let files = Plan::files(plan)?;
        Some(intake::read(plan, files, &names.of(files.input), context, &mut Vec::new()))
    };
    Error::gather(granted.filter_map(read).flatten()).map(drop)
}

/// Runs the stages before the budget, which the requests of a split share.
fn with_call<T>(
    prompt: &Prompt,
    inputs: &Inputs,
    context: &Context<'_>,
    work: impl FnOnce(&Call<'_>) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut warnings = prompt.warnings.clone();
    let room = Room::new(prompt, context, &mut warnings)?;
    let bound = bind(prompt, inputs, context, &mut warnings)?;
    let mut scope = Scope::new(&bound);
    let rules = Error::gather(prompt.safety.iter().map(|rule| rule.render(&scope)))?;
    let rendered = sections::render(prompt, &mut scope, context, &mut warnings)?;
    let names = SourceNames::new(&bound);
    let select = |(plan, rendered): (&Plan, &Rendered)| {
        let files = plan.files().filter(|_| rendered.is_ok());
        files
            .map(|files| intake::select((plan, files), &bound, &names, &scope, context))
            .transpose()
    };
    let selections = Error::gather(prompt.plans.iter().zip(&rendered).map(select))?;
    work(&Call {
        prompt,
        context,
        room,
        bound: &bound,
        scope: &scope,
        rules,
        rendered,
        selections,
        warnings,
    })
}

struct Call<'a> {
    prompt: &'a Prompt,
    context: &'a Context<'a>,
    room: Room,
    bound: &'a [Bound<'a>],
    scope: &'a Scope<'a>,
    rules: Vec<Text>,
    /// For each section, in file order.
    rendered: Vec<Rendered>,
    selections: Vec<Option<Selection>>,
    warnings: Vec<Diagnostic>,
}

impl Call<'_> {
    /// The section that is split, if it is in the call.
    fn split(&self) -> Option<(&Plan, &Selection)> {
        let (plan, selection) = self
            .prompt
            .plans
            .iter()
            .zip(&self.selections)
            .find(|(plan, _)| plan.overflow == Overflow::Split)?;
        Some((plan, selection.as_ref()?))
    }

    /// The request after those that `sent` so many chunks of a split; and, unless it is the last, how
    /// many have been sent with it.
    fn request(&self, sent: usize) -> Result<(Compiled, Option<usize>), Error> {
        let compiled = self.compile(sent)?;
        let Some((plan, selection)) = self.split() else { return Ok((compiled, None)) };
        let own = compiled.manifest.sections.iter().find(|section| section.id == plan.id);
        let kept = own.map_or(0, |section| section.kept);
        match selection.ranked.get(sent + kept) {
            Some(&(offer, chunk)) if kept == 0 => {
                let source = selection.offers[offer as usize].source();
                let (name, locator) = (&source.name, source.item(chunk as usize).locator());
                let message = format!(
                    "required context exceeds budget: {name}#{locator} does not fit in a request of its own"
                );
                let hint = format!(
                    "give `{}` more room with `window`, `max_tokens` or `priority`",
                    plan.id
                );
                Err(Diagnostic::error("budget-required", message)
                    .hint(hint)
                    .at(plan.site.start())
                    .into())
            }
            next => Ok((compiled, next.map(|_| sent + kept))),
        }
    }

    fn compile(&self, sent: usize) -> Result<Compiled, Error> {
        let Self { prompt, context, room, .. } = *self;
        let fixed = Fixed::new(prompt, &self.rules, context.meter(prompt));
        let has_schema = fixed.schema_tokens > 0;
        let mut budget = Budget::new(context.counter, room, fixed, self.entries(sent));
        let Packed { messages, tools, used } = budget.fill(context.world)?;
        let (sections, ledger) = budget.account(&prompt.identity)?;
        let request = Request::new(prompt, context.counter.model(), room.reserve, messages, tools);
        request.check(&ledger.pieces)?;

        let model = context.counter.model();
        let mut estimated = context.counter.estimates(&request.messages, &request.tools);
        estimated.extend(has_schema.then_some(Estimated::OutputSchema));
        let margin = model.margin.filter(|_| !context.counter.is_exact());
        let mut warnings = [&self.warnings[..], &ledger.warnings].concat();
        if let defused @ 1.. = ledger.findings.iter().map(|finding| finding.count).sum::<usize>() {
            let message = format!(
                "control tokens in untrusted text were made harmless with a backslash: {defused}"
            );
            warnings.push(Diagnostic::warning("control-token", message));
        }
        let manifest = Manifest {
            prompt: prompt.identity.clone(),
            model: model.id.clone(),
            split: None,
            tokens: Tokens {
                window: room.window,
                reserve: room.reserve,
                used,
                exact: estimated.is_empty(),
                estimated,
                margin_percent: margin.map(|margin| ((margin - 1.0) * 100.0).round() as u32),
            },
            sections,
            pieces: ledger.pieces,
            findings: ledger.findings,
            warnings,
        };
        Ok(Compiled { request, manifest })
    }

    /// The sections as the budget sees them, in the order of sending.
    fn entries(&self, sent: usize) -> Vec<Entry<'_>> {
        let plans = self.prompt.sent_plans();
        // The question is a `text` input, or a section that is nothing but a value.
        let asks = |&(index, plan): &(usize, &Plan)| {
            let reads_text = || {
                plan.inputs().iter().any(|&input| self.prompt.inputs[input].kind == InputType::Text)
            };
            let mut texts =
                self.rendered[index].iter().flatten().flat_map(|candidate| &candidate.text);
            plan.role == Role::User
                && plan.priority.is_none()
                && texts.any(|text| reads_text() || !text.has_authored_words())
        };
        let question = plans.iter().rposition(asks);
        let sections = plans.into_iter().enumerate().map(|(position, (index, plan))| {
            let supply = self.supply(index, sent, question > Some(position));
            Entry::section(plan, self.rendered[index].is_ok(), supply)
        });
        self.prompt.own_tools(self.context.counter).into_iter().chain(sections).collect()
    }

    fn supply(&self, index: usize, sent: usize, question_follows: bool) -> Box<dyn Supply + '_> {
        let (plan, meter) = (&self.prompt.plans[index], self.context.meter(self.prompt));
        let piece = self.prompt.piece(plan, plan.alternatives().first());
        let candidates = match &self.rendered[index] {
            Ok(candidates) => candidates,
            Err(reason) => {
                let left_out = vec![Candidate { piece, text: Err(*reason) }];
                return Box::new(TextSupply::new(plan, meter, left_out));
            }
        };
        let trust = |input: usize| self.prompt.inputs[input].trust;
        match (&plan.kind, plan.from().map(|input| &self.bound[input])) {
            (Kind::Files(files), _) if let Some(selection) = &self.selections[index] => {
                let sent = if plan.overflow == Overflow::Split { sent } else { 0 };
                let stock = Stock { selection, sent, trust: trust(files.input), scope: self.scope };
                Box::new(FileSupply::new((plan, files), meter, stock))
            }
            (Kind::History(history), Some(Bound::Messages(messages))) => {
                let setting = Setting {
                    trust: trust(history.input),
                    room: self.room.tokens(),
                    holds_question: !question_follows,
                };
                Box::new(HistorySupply::new(plan, history, meter, messages, &setting, piece))
            }
            (Kind::Tools { input }, Some(Bound::Tools(tools))) => {
                let version = Digest::of(serde_json::to_string(tools).unwrap_or_default()).into();
                let (shield, piece) = (
                    meter.shield.for_trust(trust(*input)),
                    Piece { version: Some(version), ..piece },
                );
                Box::new(ToolSupply::new(meter.counter, shield, tools, plan.limit, piece))
            }
            _ => Box::new(TextSupply::new(plan, meter, candidates.clone())),
        }
    }
}

impl Prompt {
    /// Whether a section has `overflow: split`, so that a call may need [`compile_all`].
    pub fn is_split(&self) -> bool {
        self.plans.iter().any(|plan| plan.overflow == Overflow::Split)
    }

    /// The manifest's entry for a section as a whole, or for one of its texts.
    pub(crate) fn piece(&self, plan: &Plan, text: Option<&Alternative>) -> Piece {
        match (plan.from(), text.and_then(|text| text.fragment.as_ref())) {
            (Some(input), _) => Piece::of(&plan.id, &self.inputs[input].name, None),
            (None, Some((name, version))) => Piece::of(&plan.id, name, Some(version)),
            (None, None) => Piece::of(&plan.id, &self.identity.name, Some(&self.identity.checksum)),
        }
    }

    /// The tools that the prompt itself defines, as a required section.
    pub(crate) fn own_tools<'a>(&'a self, counter: Counter<'a>) -> Option<Entry<'a>> {
        let id: Arc<str> = (!self.tools.is_empty()).then(|| "tools".into())?;
        let piece = Piece::of(&id, &self.identity.name, Some(&self.identity.checksum));
        Some(Entry::tools(id, ToolSupply::new(counter, Shield::OFF, &self.tools, None, piece)))
    }
}
