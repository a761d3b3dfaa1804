//! A history: an unbroken tail that starts on a user turn, taken from the newest turn back.
//!
//! Filling to the brim would drop one old turn on every call, so that no request shared its start
//! with the last and the provider's prefix cache never hit. So the cut falls only on anchors: the
//! turns that first pass each multiple of a step, counted in bytes from the start of the history.
//! Those stay where they are as the history grows, and finding them takes no tokenising and no state.

use std::ops::Range;

use cuecard_core::{Locator, Message, Role};
use rapidhash::v3::{RapidSecrets, rapidhash_v3_seeded};

use super::packer::{ManifestBuilder, SectionPacker, TokenLimit};
use super::turn::{Turn, Turns};
use crate::emit::Draft;
use crate::guard::BudgetContext;
use crate::ir::{ContextItem, Delimiting, Reason, Trust};
use crate::load::section::{History, SectionPlan};

/// Near enough for English and for Chinese. Only the size of a step depends on it.
const BYTES_PER_TOKEN: usize = 4;

/// The default step as a share of the room: a little under the quarter that may go unused, since an
/// anchor lies up to one exchange past its multiple.
const STEP_PERCENT: usize = 22;

/// The share of its room that a history fills at least, if a finer step is needed for that.
const FILL_PERCENT: usize = 75;

pub(crate) struct HistoryPacker<'a> {
    turns: Turns<'a>,
    item: ContextItem,
    limit: usize,
    step: Step,
    /// Turns that go together, in the order of taking. The first `required` are always sent.
    units: Vec<Range<usize>>,
    required: usize,
    /// The turns of the first units.
    included: Vec<Vec<Turn<'a>>>,
    /// For each unit taken, the totals up to it.
    totals: Vec<Totals>,
    /// How many more units fitted than the cut keeps.
    stepped_over: usize,
    drop_reason: Reason,
}

#[derive(Clone, Copy)]
struct Step {
    bytes: usize,
    /// The default step gives way to filling the room, and to a `limit`. The author's does not.
    is_default: bool,
}

#[derive(Clone, Copy, Default)]
struct Totals {
    tokens: usize,
    turns: usize,
    delimiting: Delimiting,
}

/// What a history is given besides its messages.
pub(crate) struct HistoryOptions {
    pub(crate) trust: Trust,
    /// The room of the whole request.
    pub(crate) available_tokens: usize,
    /// Whether a last user turn is the question, since no later section asks one.
    pub(crate) holds_question: bool,
    /// Whether a later section has words of the user's, so that no turn of the history is new.
    pub(crate) is_followed: bool,
}

impl<'a> HistoryPacker<'a> {
    pub(crate) fn new(
        plan: &SectionPlan,
        history: &History,
        context: BudgetContext<'a>,
        messages: &'a [Message],
        options: &HistoryOptions,
        item: ContextItem,
    ) -> Self {
        let available_tokens = plan.max_tokens.unwrap_or(usize::MAX).min(options.available_tokens);
        let step = history.step.unwrap_or(available_tokens.saturating_mul(STEP_PERCENT) / 100);
        let (mut units, required) = units(messages, options.holds_question);
        if plan.priority.is_none() && plan.max_tokens.is_none() && plan.limit.is_none() {
            // Required parts are never cut: not even a greeting before the first user turn.
            let lead = leading_system(messages);
            let first_unit =
                units.iter().map(|unit| unit.start).filter(|&start| start >= lead).min();
            let lead = lead..first_unit.unwrap_or(messages.len());
            units.extend(Some(lead).filter(|lead| !lead.is_empty()));
        }
        Self {
            turns: Turns::new(messages, context, history, options),
            item,
            limit: plan.limit.unwrap_or(usize::MAX),
            step: Step {
                bytes: step.saturating_mul(BYTES_PER_TOKEN).max(1),
                is_default: history.step.is_none(),
            },
            units,
            required,
            included: Vec::new(),
            totals: Vec::new(),
            stepped_over: 0,
            drop_reason: Reason::Budget,
        }
    }

    fn total(&self) -> Totals {
        self.totals.last().copied().unwrap_or_default()
    }

    /// Takes the next unit, or gives the ceiling that it would pass.
    fn take(&mut self, unit: Range<usize>, token_limit: TokenLimit) -> Result<(), (usize, Reason)> {
        let mut total = self.total();
        total.delimiting = unit
            .clone()
            .map(|index| self.turns.delimiting(index))
            .fold(total.delimiting, Delimiting::max);
        total.turns += unit.len();
        let (ceiling, reason) = token_limit.ceiling(total.delimiting);
        let prepare = |index| {
            let turn = self.turns.prepare(index, ceiling.checked_sub(total.tokens)?)?;
            (total.tokens, total.delimiting) =
                (total.tokens + turn.tokens, total.delimiting.max(turn.delimiting));
            Some(turn)
        };
        self.included.push(unit.map(prepare).collect::<Option<_>>().ok_or((ceiling, reason))?);
        self.totals.push(total);
        Ok(())
    }

    /// Moves the cut forward to an anchor, once the next unit has not fitted under `ceiling`.
    fn settle(&mut self, ceiling: usize) {
        let sizes =
            (0..self.turns.messages.len()).map(|index| self.turns.bytes(index, BYTES_PER_TOKEN));
        let offsets: Vec<usize> =
            sizes.scan(0, |sum, bytes| Some(std::mem::replace(sum, *sum + bytes))).collect();
        let Step { bytes: mut step, is_default: may_refine } = self.step;
        let floor = if may_refine { ceiling.saturating_mul(FILL_PERCENT).div_ceil(100) } else { 0 };
        let cuts = (self.required.max(1)..=self.included.len())
            .rev()
            .take_while(|&kept| self.totals[kept - 1].tokens >= floor);
        let kept = loop {
            let multiple = |unit: usize| offsets[self.units[unit].start] / step;
            match cuts.clone().find(|&kept| multiple(kept - 1) != multiple(kept)) {
                Some(kept) => break kept,
                None if may_refine && step > 1 => step /= 2,
                None => return,
            }
        };
        self.stepped_over = self.included.len() - kept;
        self.included.truncate(kept);
        self.totals.truncate(kept);
    }

    fn sent(&self) -> Vec<&Turn<'a>> {
        let mut turns: Vec<_> = self.included.iter().rev().flatten().collect();
        turns.sort_by_key(|turn| turn.index);
        turns
    }
}

fn leading_system(messages: &[Message]) -> usize {
    messages.iter().take_while(|message| message.role == Role::System).count()
}

/// The units of `messages` in the order of taking, and how many of them are required.
fn units(messages: &[Message], holds_question: bool) -> (Vec<Range<usize>>, usize) {
    // The stretches within `range` that each start on a turn of `role`, the newest first.
    let stretches = |range: Range<usize>, role| {
        let mut end = range.end;
        let starts = range.rev().filter(move |&index| messages[index].role == role);
        starts.map(move |start| start..std::mem::replace(&mut end, start))
    };
    let system = leading_system(messages);
    let mut units: Vec<_> = Some(0..system).filter(|_| system > 0).into_iter().collect();
    let mut required = units.len();
    let mut chat = system..messages.len();
    match messages.last().map(|last| last.role) {
        // An agent loop: the request and the newest exchange are required. Older exchanges are taken
        // before any earlier conversation.
        Some(Role::Tool) => {
            let request = messages.iter().rposition(|message| message.role == Role::User);
            let exchanges: Vec<_> =
                stretches(request.unwrap_or(system)..chat.end, Role::Assistant).collect();
            let first_exchange = exchanges.last().map_or(chat.end, |oldest| oldest.start);
            units.extend(request.map(|request| request..first_exchange));
            required = units.len() + 1;
            units.extend(exchanges);
            chat.end = request.unwrap_or(system);
        }
        Some(Role::User) if holds_question => required += 1,
        _ => {}
    }
    units.extend(stretches(chat, Role::User));
    (units, required)
}

impl SectionPacker for HistoryPacker<'_> {
    fn require(&mut self, is_required: bool, token_limit: TokenLimit) {
        for index in 0..self.required {
            // What is over its cap is still taken: the budget then refuses it, with its size.
            let included =
                self.take(self.units[index].clone(), TokenLimit { cap: usize::MAX, ..token_limit });
            debug_assert!(included.is_ok(), "required turns are given all the room there is");
        }
        while is_required && self.add_next(token_limit) {}
        self.pin();
    }

    fn pin(&mut self) {
        self.required = self.included.len();
    }

    fn add_next(&mut self, token_limit: TokenLimit) -> bool {
        let Some(unit) = self.units.get(self.included.len()).cloned() else { return false };
        if self.total().turns + unit.len() > self.limit {
            self.drop_reason = Reason::Limit;
            if !self.step.is_default {
                self.settle(self.total().tokens);
            }
            return false;
        }
        let Err((ceiling, reason)) = self.take(unit, token_limit) else { return true };
        self.drop_reason = reason;
        self.settle(ceiling);
        false
    }

    fn remove_last(&mut self) -> bool {
        let has_optional = self.included.len() > self.required;
        if has_optional {
            self.included.pop();
            self.totals.pop();
            (self.stepped_over, self.drop_reason) = (0, Reason::Budget);
        }
        has_optional
    }

    fn tokens(&self) -> Option<usize> {
        self.totals.last().map(|total| total.tokens)
    }

    fn delimiting(&self) -> Delimiting {
        self.total().delimiting
    }

    fn write(&self, draft: &mut Draft) {
        for turn in self.sent() {
            draft.turn(turn.message.clone().into_owned(), turn.tokens);
        }
    }

    fn report(&self, builder: &mut ManifestBuilder) {
        let messages = self.turns.messages;
        let item = ContextItem { version: Some(version(messages).into()), ..self.item.clone() };
        let mut reasons = vec![Some(Reason::BeforeUserTurn); messages.len()];
        for (index, unit) in self.units.iter().enumerate() {
            reasons[unit.clone()].fill(match index.checked_sub(self.included.len()) {
                None => None,
                Some(beyond) if beyond < self.stepped_over => Some(Reason::Step),
                Some(_) => Some(self.drop_reason),
            });
        }
        let (mut sent, mut start) = (self.sent().into_iter(), 1);
        for run in reasons.chunk_by(|a, b| a.is_some() && a == b) {
            let item = item.at(Locator::Turn(start).through(&Locator::Turn(start + run.len() - 1)));
            start += run.len();
            if let Some(reason) = run[0] {
                builder.items.push(item.dropped(reason, run.len()));
            } else if let Some(turn) = sent.next() {
                let cut = turn.is_shortened.then_some(Reason::ToolResults);
                builder.push_sent(item.sent(turn.tokens, cut), &turn.scan_result);
            }
        }
    }
}

/// The hash of who said and called what. It covers the whole history on every call, so it is a quick one: with SHA-256,
/// a fifth of a compile went to this.
fn version(messages: &[Message]) -> String {
    let mut hash = 0;
    for message in messages {
        let calls = message
            .tool_calls
            .iter()
            .flat_map(|call| [&*call.function.name, &call.function.arguments]);
        for text in [message.role.as_str()].into_iter().chain(message.texts()).chain(calls) {
            hash = rapidhash_v3_seeded(text.as_bytes(), &RapidSecrets::seed_cpp(hash));
        }
    }
    format!("{hash:016x}")
}
