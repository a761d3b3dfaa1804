//! A history: an unbroken tail that starts on a user turn, taken from the newest turn back.
//!
//! Filling to the brim would drop one old turn on every call, so that no request shared its start
//! with the last and the provider's prefix cache never hit. So the cut falls only on anchors: the
//! turns that first pass each multiple of a step, counted in bytes from the start of the history.
//! Those stay where they are as the history grows, and finding them takes no tokenising and no state.

use std::ops::Range;

use cuecard_core::{Locator, Message, Role};
use rapidhash::v3::{RapidSecrets, rapidhash_v3_seeded};

use super::supply::{Allowance, Ledger, Supply};
use super::turn::{Turn, Turns};
use crate::emit::Draft;
use crate::guard::Meter;
use crate::ir::{ContextItem, Fencing, Reason, Trust};
use crate::load::section::{History, Plan};

/// Near enough for English and for Chinese. Only the size of a step depends on it.
const BYTES_PER_TOKEN: usize = 4;

/// The default step as a share of the room: a little under the quarter that may go unused, since an
/// anchor lies up to one exchange past its multiple.
const STEP_PERCENT: usize = 22;

/// The share of its room that a history fills at least, if a finer step is needed for that.
const FILL_PERCENT: usize = 75;

pub(crate) struct HistorySupply<'a> {
    turns: Turns<'a>,
    piece: ContextItem,
    limit: usize,
    step: Step,
    /// Turns that go together, in the order of taking. The first `required` are always sent.
    units: Vec<Range<usize>>,
    required: usize,
    /// The turns of the first units.
    taken: Vec<Vec<Turn<'a>>>,
    /// For each unit taken, the totals up to it.
    totals: Vec<Totals>,
    /// How many more units fitted than the cut keeps.
    stepped_over: usize,
    refusal: Reason,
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
    fencing: Fencing,
}

/// What a history is given besides its messages.
pub(crate) struct Setting {
    pub(crate) trust: Trust,
    /// The room of the whole request.
    pub(crate) room: usize,
    /// Whether a last user turn is the question, since no later section asks one.
    pub(crate) holds_question: bool,
    /// Whether a later section has words of the user's, so that no turn of the history is new.
    pub(crate) is_followed: bool,
}

impl<'a> HistorySupply<'a> {
    pub(crate) fn new(
        plan: &Plan,
        history: &History,
        meter: Meter<'a>,
        messages: &'a [Message],
        setting: &Setting,
        piece: ContextItem,
    ) -> Self {
        let room = plan.max_tokens.unwrap_or(usize::MAX).min(setting.room);
        let step = history.step.unwrap_or(room.saturating_mul(STEP_PERCENT) / 100);
        let (mut units, required) = units(messages, setting.holds_question);
        if plan.priority.is_none() && plan.max_tokens.is_none() && plan.limit.is_none() {
            // Required parts are never cut: not even a greeting before the first user turn.
            let lead = leading_system(messages);
            let first_unit =
                units.iter().map(|unit| unit.start).filter(|&start| start >= lead).min();
            let lead = lead..first_unit.unwrap_or(messages.len());
            units.extend(Some(lead).filter(|lead| !lead.is_empty()));
        }
        Self {
            turns: Turns::new(messages, meter, history, setting),
            piece,
            limit: plan.limit.unwrap_or(usize::MAX),
            step: Step {
                bytes: step.saturating_mul(BYTES_PER_TOKEN).max(1),
                is_default: history.step.is_none(),
            },
            units,
            required,
            taken: Vec::new(),
            totals: Vec::new(),
            stepped_over: 0,
            refusal: Reason::Budget,
        }
    }

    fn total(&self) -> Totals {
        self.totals.last().copied().unwrap_or_default()
    }

    /// Takes the next unit, or gives the ceiling that it would pass.
    fn take(&mut self, unit: Range<usize>, allowance: Allowance) -> Result<(), (usize, Reason)> {
        let mut total = self.total();
        total.fencing =
            unit.clone().map(|index| self.turns.fencing(index)).fold(total.fencing, Fencing::max);
        total.turns += unit.len();
        let (ceiling, reason) = allowance.ceiling(total.fencing);
        let prepare = |index| {
            let turn = self.turns.prepare(index, ceiling.checked_sub(total.tokens)?)?;
            (total.tokens, total.fencing) =
                (total.tokens + turn.tokens, total.fencing.max(turn.fencing));
            Some(turn)
        };
        self.taken.push(unit.map(prepare).collect::<Option<_>>().ok_or((ceiling, reason))?);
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
        let cuts = (self.required.max(1)..=self.taken.len())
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
        self.stepped_over = self.taken.len() - kept;
        self.taken.truncate(kept);
        self.totals.truncate(kept);
    }

    fn sent(&self) -> Vec<&Turn<'a>> {
        let mut turns: Vec<_> = self.taken.iter().rev().flatten().collect();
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

impl Supply for HistorySupply<'_> {
    fn require(&mut self, is_required: bool, allowance: Allowance) {
        for index in 0..self.required {
            // What is over its cap is still taken: the budget then refuses it, with its size.
            let taken =
                self.take(self.units[index].clone(), Allowance { cap: usize::MAX, ..allowance });
            debug_assert!(taken.is_ok(), "required turns are given all the room there is");
        }
        while is_required && self.advance(allowance) {}
        self.pin();
    }

    fn pin(&mut self) {
        self.required = self.taken.len();
    }

    fn advance(&mut self, allowance: Allowance) -> bool {
        let Some(unit) = self.units.get(self.taken.len()).cloned() else { return false };
        if self.total().turns + unit.len() > self.limit {
            self.refusal = Reason::Limit;
            if !self.step.is_default {
                self.settle(self.total().tokens);
            }
            return false;
        }
        let Err((ceiling, reason)) = self.take(unit, allowance) else { return true };
        self.refusal = reason;
        self.settle(ceiling);
        false
    }

    fn retreat(&mut self) -> bool {
        let has_optional = self.taken.len() > self.required;
        if has_optional {
            self.taken.pop();
            self.totals.pop();
            (self.stepped_over, self.refusal) = (0, Reason::Budget);
        }
        has_optional
    }

    fn tokens(&self) -> Option<usize> {
        self.totals.last().map(|total| total.tokens)
    }

    fn fencing(&self) -> Fencing {
        self.total().fencing
    }

    fn write(&self, draft: &mut Draft) {
        for turn in self.sent() {
            draft.turn(turn.message.clone().into_owned(), turn.tokens);
        }
    }

    fn account(&self, ledger: &mut Ledger) {
        let messages = self.turns.messages;
        let piece = ContextItem { version: Some(version(messages).into()), ..self.piece.clone() };
        let mut reasons = vec![Some(Reason::BeforeUserTurn); messages.len()];
        for (index, unit) in self.units.iter().enumerate() {
            reasons[unit.clone()].fill(match index.checked_sub(self.taken.len()) {
                None => None,
                Some(beyond) if beyond < self.stepped_over => Some(Reason::Step),
                Some(_) => Some(self.refusal),
            });
        }
        let (mut sent, mut start) = (self.sent().into_iter(), 1);
        for run in reasons.chunk_by(|a, b| a.is_some() && a == b) {
            let piece =
                piece.at(Locator::Turn(start).through(&Locator::Turn(start + run.len() - 1)));
            start += run.len();
            if let Some(reason) = run[0] {
                ledger.pieces.push(piece.dropped(reason, run.len()));
            } else if let Some(turn) = sent.next() {
                let cut = turn.is_shortened.then_some(Reason::ToolResults);
                ledger.push_sent(piece.sent(turn.tokens, cut), &turn.marks);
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
