//! Prepares one turn of a history for sending. It is sanitized and its control tokens are escaped.
//! A tool result is also shortened and wrapped in delimiter tags.

use std::borrow::Cow;

use cuecard_core::conversation::{Block, BlockKind, Extra, Message, ToolUse};
use cuecard_core::{OMISSION_MARKER, Role};
use cuecard_guard::{Channel, ScanInput};

use super::history::HistoryOptions;
use crate::guard::{BudgetContext, InputScanner, ScanResult};
use crate::ir::{Delimiter, Delimiting};
use crate::load::section::History;
use crate::shorten::{longest_prefix, shrink_until_it_fits};

/// A history message in the form in which it is sent.
pub(super) struct Turn<'a> {
    /// The message's index in the history.
    pub(super) index: usize,
    pub(super) message: Cow<'a, Message>,
    pub(super) tokens: usize,
    pub(super) is_shortened: bool,
    pub(super) delimiting: Delimiting,
    pub(super) scan_result: ScanResult,
}

/// Prepares the turns of one history.
pub(super) struct Turns<'a> {
    pub(super) messages: &'a [Message],
    context: BudgetContext<'a>,
    scanner: InputScanner<'a>,
    /// Turns from this index on are new in this call. Only they can cause the guard to block it.
    first_new: usize,
    /// Whether tool results are wrapped in delimiter tags.
    is_delimited: bool,
    max_result_tokens: Option<usize>,
    /// Tool results before this index are replaced by a short note.
    first_kept_result: usize,
}

impl<'a> Turns<'a> {
    pub(super) fn new(
        messages: &'a [Message],
        context: BudgetContext<'a>,
        history: &History,
        options: &HistoryOptions,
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
            scanner: context.guard_context.scanner_for(&[history.input]),
            first_new: messages.len() - unseen - usize::from(ends_with_question),
            context: BudgetContext { escaper: context.escaper.for_trust(trust), ..context },
            is_delimited: trust.uses_delimiters(),
            max_result_tokens: results.max_tokens,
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

    /// Estimates the size of the turn in bytes, without tokenizing it.
    pub(super) fn bytes(&self, index: usize, bytes_per_token: usize) -> usize {
        let message = &self.messages[index];
        let max_tokens = match self.max_result_tokens {
            Some(max_tokens) if message.role == Role::Tool => max_tokens,
            _ => usize::MAX,
        };
        message.text_bytes().min(max_tokens.saturating_mul(bytes_per_token))
            + self.context.counter.model().message_overhead * bytes_per_token
    }

    /// Prepares the turn at `index`. Returns `None` if it exceeds `limit` tokens.
    pub(super) fn prepare(&self, index: usize, limit: usize) -> Option<Turn<'a>> {
        let message = &self.messages[index];
        let is_bounded =
            self.is_stub(index) || (message.role == Role::Tool && self.max_result_tokens.is_some());
        if !is_bounded && self.bytes(index, 1) > limit {
            // Do not scan a turn that cannot fit.
            self.context.counter.message_within(message, limit)?;
        }
        let mut turn = Turn {
            index,
            message: Cow::Borrowed(message),
            tokens: 0,
            is_shortened: false,
            delimiting: self.delimiting(index),
            scan_result: ScanResult::default(),
        };
        if message.role == Role::Tool {
            let text = self.result(&mut turn);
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

    /// Returns the text to send for a tool result.
    fn result(&self, turn: &mut Turn<'_>) -> String {
        if self.is_stub(turn.index) {
            turn.is_shortened = true;
            return self.context.locale.result_stub().to_owned();
        }
        let whole = turn.message.texts().collect::<Vec<_>>().join("\n");
        let input = self.scan_input(turn.index, &whole, Channel::Document);
        let max_tokens = self.max_result_tokens.unwrap_or(usize::MAX);
        let sanitized = self
            .context
            .could_fit(&whole, max_tokens)
            .then(|| self.scanner.sanitize(&input, None, &mut turn.scan_result));
        let text = match sanitized {
            Some(text) if self.context.could_fit(&text, max_tokens) => text.into_owned(),
            _ => {
                let (text, scan_result) = self.head_and_tail(&input, max_tokens);
                turn.scan_result = scan_result;
                turn.is_shortened = true;
                text
            }
        };
        let call_id = turn.message.tool_result().map(|result| &result.call_id);
        let mut calls = self.messages[..turn.index].iter().rev().flat_map(Message::tool_calls);
        let name = calls.find(|call| Some(&call.id) == call_id).map_or("", |call| &call.name);
        if turn.scan_result.is_suspect {
            turn.delimiting = turn.delimiting.max(Delimiting::ContentDependent);
            Delimiter::suspect("tool", name, &text, self.context.locale)
        } else if self.is_delimited {
            Delimiter::enclose("tool", name, &text)
        } else {
            text
        }
    }

    /// Shortens a text to `max_tokens` tokens by replacing its middle with a note.
    fn head_and_tail(&self, input: &ScanInput<'_>, max_tokens: usize) -> (String, ScanResult) {
        let text = input.text;
        let counter = self.context.counter;
        let characters = text.chars().count();
        // For a head of `bytes` bytes, returns where the tail starts and the note that goes between
        // them.
        let middle = |bytes: usize| {
            let tail = text.ceil_char_boundary(text.len() - bytes);
            let omitted = characters - text[..bytes].chars().count() - text[tail..].chars().count();
            (tail, self.context.locale.omitted_middle(omitted))
        };
        let half = &text[..text.floor_char_boundary(text.len() / 2)];
        let shortened = shrink_until_it_fits(|spare_tokens| {
            let limit = max_tokens.checked_sub(spare_tokens)?;
            let bytes = longest_prefix(half, |bytes| {
                let (tail, marker) = middle(bytes);
                counter
                    .text_within(&[&text[..bytes], &marker, &text[tail..]].concat(), limit)
                    .is_some()
            })?;
            let (tail, marker) = middle(bytes);
            let mut scan_result = ScanResult::default();
            let [head, tail] = [0..bytes, tail..text.len()].map(|shown| {
                self.scanner.sanitize(&ScanInput { shown, ..input.clone() }, None, &mut scan_result)
            });
            let sent = [&*head, &marker, &*tail].concat();
            let excess = counter.text(&sent).saturating_sub(max_tokens);
            Some(((sent, scan_result), excess))
        });
        shortened.unwrap_or_else(|| (OMISSION_MARKER.to_owned(), ScanResult::default()))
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
