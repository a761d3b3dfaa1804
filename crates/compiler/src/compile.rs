//! Runs the stages in order, for one call.

use std::sync::Arc;

use cuecard_core::{Diagnostic, Digest, Error, Limits, Role, Source};
use cuecard_intake::Grain;
use cuecard_tokens::{Counter, Estimated};
use serde::Serialize;

use crate::budget::{
    Budget, Candidate, Entry, FileSupply, Fixed, HistorySupply, Meter, Packed, Room, Setting,
    Supply, TextSupply, ToolSupply,
};
use crate::emit::Request;
use crate::inputs::{Attachment, Bound, Inputs, bind};
use crate::intake::{self, SourceNames};
use crate::load::section::{Alternative, Kind, Plan};
use crate::load::{InputType, Prompt};
use crate::manifest::{Manifest, Piece, Reason, Tokens};
use crate::rank;
use crate::render::{Condition, Scope, Shield, Text};

/// Reads an attachment into a source with the given name.
pub type Reader<'a> = dyn Fn(&Attachment, &str, Grain<'_>) -> Result<Arc<Source>, Diagnostic> + 'a;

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
    /// The most that is taken in.
    pub limits: &'a Limits,
    /// Called for each file of a section that is in the call, and for no other.
    pub read: &'a Reader<'a>,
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
pub fn compile(prompt: &Prompt, inputs: &Inputs, context: &Context<'_>) -> Result<Compiled, Error> {
    let mut warnings = prompt.warnings.clone();
    let room = Room::new(prompt, context, &mut warnings)?;
    let bound = bind(prompt, inputs, context, &mut warnings)?;
    let mut call = Call { prompt, context, room, bound: &bound, scope: Scope::new(&bound) };

    let rules = Error::gather(prompt.safety.iter().map(|rule| rule.render(&call.scope)))?;
    let rendered = call.render(&mut warnings)?;
    let fixed = Fixed::new(prompt, &rules, context.meter(prompt));
    let has_schema = fixed.schema_tokens > 0;
    let mut budget = Budget::new(context.counter, room, fixed, call.entries(rendered)?);
    let Packed { messages, tools, used } = budget.fill()?;
    let (sections, ledger) = budget.account(&prompt.identity)?;
    let request = Request::new(prompt, context.counter.model(), room.reserve, messages, tools);
    request.check(&ledger.pieces)?;

    let model = context.counter.model();
    let mut estimated = context.counter.estimates(&request.messages, &request.tools);
    estimated.extend(has_schema.then_some(Estimated::OutputSchema));
    let margin = model.margin.filter(|_| !context.counter.is_exact());
    warnings.extend(ledger.warnings);
    if let defused @ 1.. = ledger.findings.iter().map(|finding| finding.count).sum::<usize>() {
        let message = format!(
            "control tokens in untrusted text were made harmless with a backslash: {defused}"
        );
        warnings.push(Diagnostic::warning("control-token", message));
    }
    let manifest = Manifest {
        prompt: prompt.identity.clone(),
        model: model.id.clone(),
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

/// A section's texts, or the reason why it is out of the call.
type Rendered = Result<Vec<Candidate>, Reason>;

struct Call<'a> {
    prompt: &'a Prompt,
    context: &'a Context<'a>,
    room: Room,
    bound: &'a [Bound<'a>],
    scope: Scope<'a>,
}

impl<'a> Call<'a> {
    /// Renders the sections in file order, so that each can read those before it.
    fn render(&mut self, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Rendered>, Error> {
        Error::gather(self.prompt.plans.iter().enumerate().map(|(index, plan)| {
            let rendered = self.render_section(plan);
            let result = match &rendered {
                Ok(Ok(candidates)) if plan.is_read => {
                    let meter = self.context.meter(self.prompt);
                    TextSupply::new(plan, meter, candidates.clone()).result(warnings)
                }
                _ => Ok(Text::default()),
            };
            // Every section has a result, so that later ones render and report their own errors.
            self.scope.sections.push(Text::default());
            self.scope.sections[index] = result?;
            rendered
        }))
    }

    fn render_section(&self, plan: &Plan) -> Result<Rendered, Diagnostic> {
        if !plan.is_granted(self.context.grants) {
            return Ok(Err(Reason::Scope));
        }
        if !Condition::all_hold(&plan.when, &self.scope)? {
            return Ok(Err(Reason::When));
        }
        let mut candidates: Vec<Candidate> = Vec::new();
        for (alternative, number) in plan.alternatives().iter().zip(1..) {
            let text = self.render_alternative(alternative).or_else(|error| {
                // One that is only a fallback may read what the one before it is there to do without.
                let is_fallback = candidates.iter().any(|earlier| earlier.text.is_ok());
                if is_fallback { Ok(Err(Reason::Unrenderable)) } else { Err(error) }
            })?;
            let piece = self.prompt.piece(plan, Some(alternative));
            let piece = if plan.alternatives().len() > 1 {
                piece.at(format!("first:{number}"))
            } else {
                piece
            };
            candidates.push(Candidate { piece, text });
        }
        Ok(Ok(candidates))
    }

    fn render_alternative(
        &self,
        alternative: &Alternative,
    ) -> Result<Result<Text, Reason>, Diagnostic> {
        if !Condition::all_hold(&alternative.when, &self.scope)? {
            return Ok(Err(Reason::When));
        }
        let text = alternative.template.render(&self.scope)?;
        Ok(if text.is_blank() { Err(Reason::Empty) } else { Ok(text) })
    }

    /// Reads and ranks what the sections draw on, and lines them up in the order of sending.
    fn entries(&self, mut rendered: Vec<Rendered>) -> Result<Vec<Entry<'a>>, Error> {
        let names = SourceNames::new(self.bound);
        let plans = self.prompt.sent_plans();
        // The question is a `text` input, or a section that is nothing but a value.
        let asks = |&(index, plan): &(usize, &Plan)| {
            let reads_text = || {
                plan.inputs().iter().any(|&input| self.prompt.inputs[input].kind == InputType::Text)
            };
            let mut texts = rendered[index].iter().flatten().flat_map(|candidate| &candidate.text);
            plan.role == Role::User
                && plan.priority.is_none()
                && texts.any(|text| reads_text() || !text.has_authored_words())
        };
        let question = plans.iter().rposition(asks);
        let sections = plans.into_iter().enumerate().map(|(position, (index, plan))| {
            let rendered = std::mem::replace(&mut rendered[index], Err(Reason::Empty));
            let (is_active, question_follows) = (rendered.is_ok(), question > Some(position));
            let supply = self.supply(plan, rendered, &names, question_follows);
            supply.map(|supply| Entry::section(plan, is_active, supply))
        });
        Error::gather(
            self.prompt.own_tools(self.context.counter).map(Ok).into_iter().chain(sections),
        )
    }

    fn supply(
        &self,
        plan: &'a Plan,
        rendered: Rendered,
        names: &SourceNames<'_>,
        question_follows: bool,
    ) -> Result<Box<dyn Supply + 'a>, Error> {
        let meter = self.context.meter(self.prompt);
        let piece = self.prompt.piece(plan, plan.alternatives().first());
        let candidates = match rendered {
            Ok(candidates) => candidates,
            Err(reason) => {
                let left_out = vec![Candidate { piece, text: Err(reason) }];
                return Ok(Box::new(TextSupply::new(plan, meter, left_out)));
            }
        };
        let trust = |input: usize| self.prompt.inputs[input].trust;
        Ok(match (&plan.kind, plan.from().map(|input| &self.bound[input])) {
            (Kind::Files(files), Some(Bound::Files(_))) => {
                let offers =
                    intake::offers(plan, files, names.of(files.input), &self.scope, self.context)?;
                let query: Vec<_> =
                    files.rank_by.iter().map(|&input| self.bound[input].texts()).collect();
                let ranked = rank::rank(&offers, &query);
                Box::new(FileSupply::new(
                    plan,
                    meter,
                    trust(files.input),
                    files.note,
                    offers,
                    ranked,
                ))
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
            _ => Box::new(TextSupply::new(plan, meter, candidates)),
        })
    }
}

impl Prompt {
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
