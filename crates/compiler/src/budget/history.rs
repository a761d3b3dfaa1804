//! Packs a chat history. It keeps the most recent turns, without gaps, starting at a user turn.
//!
//! Filling the budget completely would drop one old turn on every call. No request would then share
//! a prefix with the previous one, and the provider's prefix cache would never hit. So the history
//! is only cut at anchors: the first turn past each multiple of a step, measured in bytes from the
//! start of the history. Anchors do not move as the history grows, and finding them needs no
//! tokenizer and no state.

use std::ops::Range;

use cuecard_core::conversation::Message;
use cuecard_core::{Locator, Role};
use rapidhash::v3::{RapidSecrets, rapidhash_v3_seeded};

use super::packer::{ManifestBuilder, SectionPacker, TokenLimit};
use super::turn::{Turn, Turns};
use crate::emit::Draft;
use crate::guard::BudgetContext;
use crate::ir::{ContextItem, Delimiting, Reason, Trust};
use crate::load::section::{History, SectionPlan};

/// An approximation for both English and Chinese. Only the step size depends on it.
const BYTES_PER_TOKEN: usize = 4;

/// The default step, as a percentage of the available tokens. It is slightly less than the 25% that
/// may go unused, since an anchor can be up to one exchange past its multiple.
const STEP_PERCENT: usize = 22;

/// The minimum percentage of the available tokens that a history fills. The default step is halved
/// as needed to reach it.
const FILL_PERCENT: usize = 75;

/// Adds the turns of a history to the request, newest first.
pub(crate) struct HistoryPacker<'a> {
    turns: Turns<'a>,
    item: ContextItem,
    limit: usize,
    step: Step,
    /// Ranges of turns that are kept or dropped together, in the order of adding. The first
    /// `required` groups are always sent.
    groups: Vec<Range<usize>>,
    required: usize,
    /// The prepared turns of each group that has been added.
    included: Vec<Vec<Turn<'a>>>,
    /// The running totals after each added group.
    totals: Vec<Totals>,
    /// The number of groups that fit but were dropped to reach an anchor.
    dropped_for_anchor: usize,
    drop_reason: Reason,
}

/// The distance between anchors.
#[derive(Clone, Copy)]
struct Step {
    bytes: usize,
    /// The default step shrinks to fill the budget and is ignored at a `limit`. An explicit step
    /// always applies.
    is_default: bool,
}

/// The combined size of the groups that have been added.
#[derive(Clone, Copy, Default)]
struct Totals {
    tokens: usize,
    turns: usize,
    delimiting: Delimiting,
}

/// The facts about a call that affect how its history is packed.
pub(crate) struct HistoryOptions {
    pub(crate) trust: Trust,
    /// The token budget of the whole request.
    pub(crate) available_tokens: usize,
    /// Whether a final user turn is the current question, because no later section contains one.
    pub(crate) contains_question: bool,
    /// Whether a later section contains user text, in which case no user turn in the history is
    /// new.
    pub(crate) user_text_follows: bool,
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
        let (mut groups, required) = groups(messages, options.contains_question);
        if plan.priority.is_none() && plan.max_tokens.is_none() && plan.limit.is_none() {
            // A required history is sent in full, including a greeting before the first user turn.
            let system_count = leading_system(messages);
            let first_group =
                groups.iter().map(|group| group.start).filter(|&start| start >= system_count).min();
            let leading = system_count..first_group.unwrap_or(messages.len());
            if !leading.is_empty() {
                groups.push(leading);
            }
        }
        Self {
            turns: Turns::new(messages, context, history, options),
            item,
            limit: plan.limit.unwrap_or(usize::MAX),
            step: Step {
                bytes: step.saturating_mul(BYTES_PER_TOKEN).max(1),
                is_default: history.step.is_none(),
            },
            groups,
            required,
            included: Vec::new(),
            totals: Vec::new(),
            dropped_for_anchor: 0,
            drop_reason: Reason::Budget,
        }
    }

    fn total(&self) -> Totals {
        self.totals.last().copied().unwrap_or_default()
    }

    /// Adds the next group. If it does not fit, returns the limit that it would exceed.
    fn add_group(
        &mut self,
        group: Range<usize>,
        token_limit: TokenLimit,
    ) -> Result<(), (usize, Reason)> {
        let mut total = self.total();
        total.delimiting = group
            .clone()
            .map(|index| self.turns.delimiting(index))
            .fold(total.delimiting, Delimiting::max);
        total.turns += group.len();
        let (ceiling, reason) = token_limit.ceiling(total.delimiting);
        let prepare = |index| {
            let turn = self.turns.prepare(index, ceiling.checked_sub(total.tokens)?)?;
            total.tokens += turn.tokens;
            total.delimiting = total.delimiting.max(turn.delimiting);
            Some(turn)
        };
        self.included.push(group.map(prepare).collect::<Option<_>>().ok_or((ceiling, reason))?);
        self.totals.push(total);
        Ok(())
    }

    /// Drops old groups until the history starts at an anchor. Called when the next group exceeds
    /// `ceiling`.
    fn align_to_anchor(&mut self, ceiling: usize) {
        let sizes =
            (0..self.turns.messages.len()).map(|index| self.turns.bytes(index, BYTES_PER_TOKEN));
        let mut offsets = Vec::with_capacity(self.turns.messages.len());
        let mut offset = 0;
        for bytes in sizes {
            offsets.push(offset);
            offset += bytes;
        }
        let Step { bytes: mut step, is_default: may_refine } = self.step;
        let min_tokens =
            if may_refine { ceiling.saturating_mul(FILL_PERCENT).div_ceil(100) } else { 0 };
        let cuts = (self.required.max(1)..=self.included.len())
            .rev()
            .take_while(|&kept| self.totals[kept - 1].tokens >= min_tokens);
        let kept = loop {
            let step_number = |group: usize| offsets[self.groups[group].start] / step;
            match cuts.clone().find(|&kept| step_number(kept - 1) != step_number(kept)) {
                Some(kept) => break kept,
                None if may_refine && step > 1 => step /= 2,
                None => return,
            }
        };
        self.dropped_for_anchor = self.included.len() - kept;
        self.included.truncate(kept);
        self.totals.truncate(kept);
    }

    /// Returns the included turns in chronological order.
    fn sent(&self) -> Vec<&Turn<'a>> {
        let mut turns: Vec<_> = self.included.iter().rev().flatten().collect();
        turns.sort_by_key(|turn| turn.index);
        turns
    }
}

/// Returns the number of system messages at the start of the history.
fn leading_system(messages: &[Message]) -> usize {
    messages.iter().take_while(|message| message.role == Role::System).count()
}

/// Splits `messages` into groups in the order of adding, and returns how many of them are required.
fn groups(messages: &[Message], contains_question: bool) -> (Vec<Range<usize>>, usize) {
    // Splits `range` into runs that each start with a turn of `role`, newest first.
    let runs = |range: Range<usize>, role| {
        let mut end = range.end;
        let starts = range.rev().filter(move |&index| messages[index].role == role);
        starts.map(move |start| start..std::mem::replace(&mut end, start))
    };
    let system = leading_system(messages);
    let mut groups = Vec::new();
    if system > 0 {
        groups.push(0..system);
    }
    let mut required = groups.len();
    let mut chat = system..messages.len();
    match messages.last().map(|last| last.role) {
        // In an agent loop, the user's request and the newest tool exchange are required. Older
        // exchanges are added before any earlier conversation.
        Some(Role::Tool) => {
            let request = messages.iter().rposition(|message| message.role == Role::User);
            let exchanges: Vec<_> =
                runs(request.unwrap_or(system)..chat.end, Role::Assistant).collect();
            let first_exchange = exchanges.last().map_or(chat.end, |oldest| oldest.start);
            if let Some(request) = request {
                groups.push(request..first_exchange);
            }
            required = groups.len() + 1;
            groups.extend(exchanges);
            chat.end = request.unwrap_or(system);
        }
        Some(Role::User) if contains_question => required += 1,
        _ => {}
    }
    groups.extend(runs(chat, Role::User));
    (groups, required)
}

impl SectionPacker for HistoryPacker<'_> {
    fn require(&mut self, is_required: bool, token_limit: TokenLimit) {
        for index in 0..self.required {
            // Add the turns even if they exceed `max_tokens`, so that the error can report their
            // size.
            let included = self.add_group(
                self.groups[index].clone(),
                TokenLimit { max_tokens: usize::MAX, ..token_limit },
            );
            debug_assert!(included.is_ok(), "required turns have no token limit");
        }
        while is_required && self.add_next(token_limit) {}
        self.pin();
    }

    fn pin(&mut self) {
        self.required = self.included.len();
    }

    fn add_next(&mut self, token_limit: TokenLimit) -> bool {
        let Some(group) = self.groups.get(self.included.len()).cloned() else { return false };
        if self.total().turns + group.len() > self.limit {
            self.drop_reason = Reason::Limit;
            if !self.step.is_default {
                self.align_to_anchor(self.total().tokens);
            }
            return false;
        }
        let Err((ceiling, reason)) = self.add_group(group, token_limit) else { return true };
        self.drop_reason = reason;
        self.align_to_anchor(ceiling);
        false
    }

    fn remove_last(&mut self) -> bool {
        let has_optional = self.included.len() > self.required;
        if has_optional {
            self.included.pop();
            self.totals.pop();
            self.dropped_for_anchor = 0;
            self.drop_reason = Reason::Budget;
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
            draft.push_turn(turn.message.clone().into_owned(), turn.tokens);
        }
    }

    fn report(&self, builder: &mut ManifestBuilder) {
        let messages = self.turns.messages;
        let item = ContextItem { version: Some(version(messages).into()), ..self.item.clone() };
        let mut reasons = vec![Some(Reason::BeforeUserTurn); messages.len()];
        for (index, group) in self.groups.iter().enumerate() {
            reasons[group.clone()].fill(match index.checked_sub(self.included.len()) {
                None => None,
                Some(beyond) if beyond < self.dropped_for_anchor => Some(Reason::Step),
                Some(_) => Some(self.drop_reason),
            });
        }
        let mut sent = self.sent().into_iter();
        let mut start = 1;
        for run in reasons.chunk_by(|a, b| a.is_some() && a == b) {
            let item =
                item.at(Locator::Turn(start).format_range(&Locator::Turn(start + run.len() - 1)));
            start += run.len();
            if let Some(reason) = run[0] {
                builder.items.push(item.dropped(reason, run.len()));
            } else if let Some(turn) = sent.next() {
                let truncation = turn.is_shortened.then_some(Reason::ToolResults);
                builder.push_sent(item.sent(turn.tokens, truncation), &turn.scan_result);
            }
        }
    }
}

/// Hashes the roles, texts and tool calls of a history. This runs over the whole history on every
/// call, so it uses a fast hash. SHA-256 would take a fifth of the compile time.
fn version(messages: &[Message]) -> String {
    let mut hash = 0;
    let mut add =
        |text: &str| hash = rapidhash_v3_seeded(text.as_bytes(), &RapidSecrets::seed_cpp(hash));
    for message in messages {
        add(message.role.as_str());
        for text in message.texts() {
            add(text);
        }
        for call in message.tool_calls() {
            add(&call.name);
            add(&call.arguments);
        }
    }
    format!("{hash:016x}")
}
