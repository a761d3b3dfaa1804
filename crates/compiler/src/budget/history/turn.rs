//! Prepares one turn of a history for sending. It is sanitized and its control tokens are escaped.
//! A tool result is also shortened and wrapped in delimiter tags.

use std::borrow::Cow;
use std::sync::Arc;

use cuecard_core::Role;
use cuecard_core::conversation::{Block, BlockKind, Extra, Message, ToolUse};
use cuecard_guard::{Channel, ScanInput};

use super::HistoryOptions;
use crate::guard::{BudgetContext, InputScanner, ScanResult};
use crate::ir::{Delimiter, Delimiting, Reason};
use crate::load::section::History;
use crate::tool_results::{call_of_result, shorten_tool_result, task_of_result};

/// A history message in the form in which it is sent.
pub(super) struct Turn<'a> {
    /// The message's index in the history.
    pub(super) index: usize,
    pub(super) message: Cow<'a, Message>,
    pub(super) tokens: usize,
    /// Why the turn, which is then a tool result, was shortened.
    pub(super) truncation: Option<Reason>,
    /// The locators of the parts that were left out.
    pub(super) omitted: Vec<String>,
    /// The name and the whole text of a shortened result that the model can read parts of.
    pub(super) readable: Option<(String, Arc<str>)>,
    pub(super) delimiting: Delimiting,
    pub(super) scan_result: ScanResult,
}

/// The most tokens that each tool result may have, so that its history fits.
#[derive(Clone, Copy)]
pub(super) struct ResultCaps {
    /// The cap on a result that the model has seen.
    pub(super) old: usize,
    /// The cap on a result that the model has not seen.
    pub(super) new: usize,
    /// The limit that the history would otherwise exceed.
    pub(super) reason: Reason,
}

impl ResultCaps {
    pub(super) const NONE: Self = Self { old: usize::MAX, new: usize::MAX, reason: Reason::Budget };
}

/// Prepares the turns of one history.
pub(super) struct Turns<'a> {
    pub(super) messages: &'a [Message],
    pub(super) context: BudgetContext<'a>,
    /// The number of tool results at the end, which the model has not seen.
    pub(super) new_results: usize,
    scanner: InputScanner<'a>,
    /// Turns from this index on are new in this call. Only they can cause the guard to block it.
    first_new: usize,
    /// Whether tool results are wrapped in delimiter tags.
    pub(super) is_delimited: bool,
    max_result_tokens: Option<usize>,
    /// Tool results before this index are replaced by a short note.
    first_kept_result: usize,
    readable_as: Option<&'a str>,
}

impl<'a> Turns<'a> {
    pub(super) fn new(
        messages: &'a [Message],
        context: BudgetContext<'a>,
        history: &History,
        options: &HistoryOptions<'a>,
    ) -> Self {
        let trust = options.trust;
        let results = history.tool_results;
        let is_result = |index: &usize| messages[*index].role == Role::Tool;
        // Results that the model has not seen yet are never replaced.
        let unseen = (0..messages.len()).rev().take_while(is_result).count();
        let newest_stub =
            |keep: usize| (0..messages.len()).rev().filter(is_result).nth(keep.max(unseen));
        let ends_with_question = !options.user_text_follows
            && messages.last().is_some_and(|last| last.role == Role::User);
        Self {
            messages,
            new_results: unseen,
            scanner: context.guard_context.scanner_for(&[history.input]),
            first_new: messages.len() - unseen - usize::from(ends_with_question),
            context: BudgetContext { escaper: context.escaper.for_trust(trust), ..context },
            is_delimited: trust.uses_delimiters(),
            max_result_tokens: results.max_tokens,
            readable_as: options.readable_as,
            first_kept_result: results.keep_last.and_then(newest_stub).map_or(0, |index| index + 1),
        }
    }

    /// Returns whether the turn is an old tool result that is replaced by a short note.
    fn is_stub(&self, index: usize) -> bool {
        self.messages[index].role == Role::Tool && index < self.first_kept_result
    }

    /// Returns whether the turn needs delimiter tags, as far as is known without scanning it.
    pub(super) fn delimiting(&self, index: usize) -> Delimiting {
        let message = &self.messages[index];
        match message.role {
            _ if !self.is_delimited => Delimiting::None,
            Role::Tool if !self.is_stub(index) => Delimiting::Declared,
            // Without delimiters around it, a delimiter in the text could pose as the start of a
            // real document.
            Role::User if message.texts().any(Delimiter::occurs_in) => Delimiting::ContentDependent,
            _ => Delimiting::None,
        }
    }

    /// Returns the most tokens that the turn's text may have, and the reason for that.
    fn cap(&self, index: usize, caps: ResultCaps) -> (usize, Reason) {
        let is_new = index + self.new_results >= self.messages.len();
        let cap = if is_new { caps.new } else { caps.old };
        match self.max_result_tokens {
            _ if self.messages[index].role != Role::Tool => (usize::MAX, caps.reason),
            Some(max_tokens) if max_tokens <= cap => (max_tokens, Reason::ToolResults),
            _ => (cap, caps.reason),
        }
    }

    /// Estimates the size of the turn in bytes, without tokenizing it.
    pub(super) fn bytes(&self, index: usize, bytes_per_token: usize, caps: ResultCaps) -> usize {
        let (max_tokens, _) = self.cap(index, caps);
        self.messages[index].text_bytes().min(max_tokens.saturating_mul(bytes_per_token))
            + self.context.counter.model().message_overhead * bytes_per_token
    }

    /// Returns the texts and the tool arguments of a turn that is not sent, with sensitive data masked.
    pub(super) fn sanitized_texts(&self, index: usize) -> Vec<String> {
        let message = &self.messages[index];
        let unreported = &mut ScanResult::default();
        let mut texts = Vec::new();
        for text in message.texts() {
            texts.push(match message.role {
                Role::Tool => self
                    .scanner
                    .sanitize_result(&self.scan_input(index, text, Channel::Document), unreported),
                _ => self
                    .scanner
                    .sanitize(&self.scan_input(index, text, Channel::User), None, unreported)
                    .into_owned(),
            });
        }
        for call in message.tool_calls() {
            texts.push(self.scanner.sanitize_json(
                &call.arguments,
                Channel::User,
                "input",
                unreported,
            ));
        }
        texts
    }

    /// Returns the number of new tool results that are large enough to share a limit. It is at least one.
    pub(super) fn large_new_results(&self) -> usize {
        const LARGE_BYTES: usize = 512;
        self.messages
            .iter()
            .rev()
            .take(self.new_results)
            .filter(|result| result.text_bytes() > LARGE_BYTES)
            .count()
            .max(1)
    }

    /// Prepares the turn at `index`. Returns `None` if it exceeds `limit` tokens.
    pub(super) fn prepare(&self, index: usize, limit: usize, caps: ResultCaps) -> Option<Turn<'a>> {
        let message = &self.messages[index];
        let is_bounded = self.is_stub(index) || self.cap(index, caps).0 < usize::MAX;
        if !is_bounded && self.bytes(index, 1, caps) > limit {
            // Do not scan a turn that cannot fit.
            self.context.counter.message_within(message, limit)?;
        }
        let mut turn = Turn {
            index,
            message: Cow::Borrowed(message),
            tokens: 0,
            truncation: None,
            omitted: Vec::new(),
            readable: None,
            delimiting: self.delimiting(index),
            scan_result: ScanResult::default(),
        };
        if message.role == Role::Tool {
            let text = self.result(&mut turn, caps);
            let message = turn.message.to_mut();
            message.extra.notation.is_structured = false;
            if let BlockKind::ToolResult(result) = &mut message.blocks[0].kind {
                result.content = vec![Block::text(text)];
            }
        } else {
            self.sanitize_content(&mut turn);
        }
        self.sanitize_unknown_fields(&mut turn);
        if self.context.escaper.is_active() {
            for_each_text(turn.message.to_mut(), |text| {
                if let Cow::Owned(escaped) =
                    self.context.escaper.escape(text, &mut turn.scan_result.escaped_tokens)
                {
                    *text = escaped;
                }
            });
        }
        turn.tokens = self.context.counter.message_within(&turn.message, limit)?;
        Some(turn)
    }

    fn scan_input<'t>(&self, index: usize, text: &'t str, channel: Channel) -> ScanInput<'t> {
        ScanInput { is_history: index < self.first_new, ..ScanInput::new(text, channel) }
    }

    /// Sanitizes the text of a user or assistant turn, and the arguments of its tool calls.
    fn sanitize_content(&self, turn: &mut Turn<'a>) {
        let message = &self.messages[turn.index];
        for (position, block) in message.blocks.iter().enumerate() {
            let sanitized = match &block.kind {
                BlockKind::Text(text) => self.sanitize_text(text, turn).map(BlockKind::Text),
                BlockKind::ToolUse(call) => {
                    let arguments = self.scanner.sanitize_json(
                        &call.arguments,
                        Channel::User,
                        "input",
                        &mut turn.scan_result,
                    );
                    (arguments != call.arguments)
                        .then(|| BlockKind::ToolUse(ToolUse { arguments, ..call.clone() }))
                }
                // Reasoning is signed, so its findings are reported but it must not be changed.
                BlockKind::Reasoning(text) => {
                    let input = ScanInput::new(text, Channel::User);
                    self.scanner.report(&input, "reasoning", &mut turn.scan_result);
                    None
                }
                _ => None,
            };
            if let Some(kind) = sanitized {
                turn.message.to_mut().blocks[position].kind = kind;
            }
        }
    }

    /// Sanitizes one text of `turn`, and returns the result if it differs.
    fn sanitize_text(&self, text: &str, turn: &mut Turn<'a>) -> Option<String> {
        let mut scan_result = ScanResult::default();
        let sent = self.scanner.sanitize(
            &self.scan_input(turn.index, text, Channel::User),
            None,
            &mut scan_result,
        );
        // Removing an invisible character may have formed a delimiter.
        let contains_delimiter = turn.delimiting == Delimiting::ContentDependent
            || (sent != text && self.is_delimited && Delimiter::occurs_in(&sent));
        let sent = if scan_result.is_suspect {
            Delimiter::suspect("input", "history", &sent, self.context.locale).into()
        } else if contains_delimiter {
            Delimiter::enclose("input", "history", &sent).into()
        } else {
            sent
        };
        if scan_result.is_suspect || contains_delimiter {
            turn.delimiting = Delimiting::ContentDependent;
        }
        turn.scan_result.merge(scan_result);
        (sent != text).then(|| sent.into_owned())
    }

    /// Sanitizes and escapes the unknown fields of the message and of its blocks.
    fn sanitize_unknown_fields(&self, turn: &mut Turn<'a>) {
        let message = &self.messages[turn.index];
        let mut sanitize = |extra: &Extra| {
            let sanitized = self.scanner.sanitize_fields(extra.fields()?, &mut turn.scan_result);
            Some(
                self.context
                    .escaper
                    .escape_members(&sanitized, &mut turn.scan_result.escaped_tokens),
            )
        };
        if let Some(fields) = sanitize(&message.extra) {
            turn.message.to_mut().extra.set_fields(fields);
        }
        for (position, block) in message.blocks.iter().enumerate() {
            if let Some(fields) = sanitize(&block.extra) {
                turn.message.to_mut().blocks[position].extra.set_fields(fields);
            }
        }
    }

    /// Keeps the `whole` text of a shortened result if the model can read parts of it, and returns the note that says so.
    fn keep_readable(&self, turn: &mut Turn<'_>, whole: impl FnOnce() -> Arc<str>) -> String {
        let Some(input) = self.readable_as else { return String::new() };
        let name = format!("{input}:{}", turn.index + 1);
        let note = self.context.locale.shortened_result(&name);
        turn.readable = Some((name, whole()));
        note
    }

    /// Returns the text to send for a tool result.
    fn result(&self, turn: &mut Turn<'_>, caps: ResultCaps) -> String {
        let BudgetContext { counter, locale, memos, .. } = self.context;
        let turn_index = turn.index;
        if self.is_stub(turn.index) {
            turn.truncation = Some(Reason::ToolResults);
            let note =
                self.keep_readable(turn, || self.sanitized_texts(turn_index).join("\n").into());
            return [locale.result_stub(), &note].concat();
        }
        let whole = turn.message.texts().collect::<Vec<_>>().join("\n");
        // The whole result is sanitized first, because shortening may separate a value from the label that shows it
        // to be sensitive.
        let input = self.scan_input(turn.index, &whole, Channel::Document);
        let mut text = self.scanner.sanitize_result(&input, &mut turn.scan_result);
        let (cap, reason) = self.cap(turn.index, caps);
        if !self.context.could_fit(&text, cap) {
            let note = self.keep_readable(turn, || text.as_str().into());
            let cap = cap.saturating_sub(counter.text(&note));
            let task = task_of_result(self.messages, turn.index);
            let shorten = || shorten_tool_result(&text, &task, cap, &counter, locale);
            let shortened = if counter.is_cached() {
                memos.result((&text, &task, cap, &counter.model().id, locale as u8), shorten)
            } else {
                shorten().into()
            };
            turn.truncation = Some(reason);
            turn.omitted.clone_from(&shortened.omitted);
            text = [&*shortened.text, &note].concat();
        }
        let name = call_of_result(self.messages, turn.index).map_or("", |call| &call.name);
        if turn.scan_result.is_suspect {
            turn.delimiting = turn.delimiting.max(Delimiting::ContentDependent);
            Delimiter::suspect("tool", name, &text, self.context.locale)
        } else if self.is_delimited {
            Delimiter::enclose("tool", name, &text)
        } else {
            text
        }
    }
}

/// Calls `visit` with every string in `message` that a chat template prints.
fn for_each_text(message: &mut Message, mut visit: impl FnMut(&mut String)) {
    for text in message.texts_mut() {
        visit(text);
    }
    for id in message.call_ids_mut() {
        visit(id);
    }
    for block in &mut message.blocks {
        if let BlockKind::ToolUse(call) = &mut block.kind {
            visit(&mut call.name);
            visit(&mut call.arguments);
        }
    }
    if let Some(name) = &mut message.name {
        visit(name);
    }
}
