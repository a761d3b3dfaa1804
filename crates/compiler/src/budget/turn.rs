//! One turn of a history as it is sent: defused, and if it is a tool result, shortened and fenced.

use std::borrow::Cow;

use cuecard_core::{Content, Message, Part, Role};

use super::supply::Meter;
use super::truncate::longest_start;
use crate::load::ToolResults;
use crate::render::{Fence, Fencing, Trust};

pub(super) struct Turn<'a> {
    pub(super) index: usize,
    pub(super) message: Cow<'a, Message>,
    pub(super) tokens: usize,
    pub(super) is_shortened: bool,
    pub(super) defused: usize,
}

/// Prepares the turns of one history.
pub(super) struct Turns<'a> {
    pub(super) messages: &'a [Message],
    meter: Meter<'a>,
    is_fenced: bool,
    result_cap: Option<usize>,
    /// Results before this index are replaced by a stub.
    first_kept_result: usize,
}

impl<'a> Turns<'a> {
    pub(super) fn new(
        messages: &'a [Message],
        meter: Meter<'a>,
        trust: Trust,
        results: ToolResults,
    ) -> Self {
        let is_result = |index: &usize| messages[*index].role == Role::Tool;
        // The results that the model has not yet seen are never stubbed.
        let unseen = (0..messages.len()).rev().take_while(is_result).count();
        let newest_stub =
            |keep: usize| (0..messages.len()).rev().filter(is_result).nth(keep.max(unseen));
        Self {
            messages,
            meter: Meter { shield: meter.shield.for_trust(trust), ..meter },
            is_fenced: trust > Trust::Unfenced,
            result_cap: results.max_tokens,
            first_kept_result: results.keep_last.and_then(newest_stub).map_or(0, |index| index + 1),
        }
    }

    fn is_stub(&self, index: usize) -> bool {
        self.messages[index].role == Role::Tool && index < self.first_kept_result
    }

    pub(super) fn fencing(&self, index: usize) -> Fencing {
        let message = &self.messages[index];
        match message.role {
            _ if !self.is_fenced => Fencing::None,
            Role::Tool if !self.is_stub(index) => Fencing::ByType,
            // Unfenced, a marker in it would pass for the start of a real document.
            Role::User if message.texts().any(Fence::occurs_in) => Fencing::ByValue,
            _ => Fencing::None,
        }
    }

    /// About how many bytes the turn has when it is sent, without tokenising it.
    pub(super) fn bytes(&self, index: usize, bytes_per_token: usize) -> usize {
        let message = &self.messages[index];
        let calls = message.tool_calls.iter().map(|call| call.function.arguments.as_str());
        let cap = self.result_cap.filter(|_| message.role == Role::Tool).unwrap_or(usize::MAX);
        let content = message.texts().chain(calls).map(str::len).sum::<usize>();
        content.min(cap.saturating_mul(bytes_per_token))
            + self.meter.counter.model().message_overhead * bytes_per_token
    }

    /// The turn as it would be sent, if that is within `limit` tokens.
    pub(super) fn prepare(&self, index: usize, limit: usize) -> Option<Turn<'a>> {
        let message = Cow::Borrowed(&self.messages[index]);
        let mut turn = Turn { index, message, tokens: 0, is_shortened: false, defused: 0 };
        if turn.message.role == Role::Tool {
            let text = self.result(&mut turn);
            turn.message.to_mut().content = Some(Content::Text(text));
        }
        if self.fencing(index) == Fencing::ByValue {
            for text in content_mut(&mut turn.message.to_mut().content) {
                *text = Fence::enclose("input", "history", text);
            }
        }
        if self.meter.shield.is_active() {
            if let Some(data) = &mut turn.message.to_mut().provider_data {
                *data = self.meter.shield.defuse_members(data, &mut turn.defused);
            }
            for text in texts_mut(turn.message.to_mut()) {
                if let Cow::Owned(harmless) = self.meter.shield.defuse(text, &mut turn.defused) {
                    *text = harmless;
                }
            }
        }
        turn.tokens = self.meter.counter.message_within(&turn.message, limit)?;
        Some(turn)
    }

    fn result(&self, turn: &mut Turn<'_>) -> String {
        if self.is_stub(turn.index) {
            turn.is_shortened = true;
            return self.meter.locale.result_stub().to_owned();
        }
        let mut text = turn.message.texts().collect::<Vec<_>>().join("\n");
        if let Some(cap) =
            self.result_cap.filter(|&cap| self.meter.counter.text_within(&text, cap).is_none())
        {
            (text, turn.is_shortened) = (self.head_and_tail(&text, cap), true);
        }
        if !self.is_fenced {
            return text;
        }
        let calls =
            self.messages[..turn.index].iter().rev().flat_map(|message| &message.tool_calls);
        let mut calls = calls.filter(|call| Some(&call.id) == turn.message.tool_call_id.as_ref());
        Fence::enclose("tool", calls.next().map_or("", |call| &call.function.name), &text)
    }

    fn head_and_tail(&self, text: &str, cap: usize) -> String {
        let characters = text.chars().count();
        let ends = |bytes: usize| {
            let (head, tail) =
                (&text[..bytes], &text[text.ceil_char_boundary(text.len() - bytes)..]);
            let omitted = characters - head.chars().count() - tail.chars().count();
            [head, &self.meter.locale.omitted_middle(omitted), tail].concat()
        };
        let fits = |bytes| self.meter.counter.text_within(&ends(bytes), cap).is_some();
        let half = &text[..text.floor_char_boundary(text.len() / 2)];
        longest_start(half, fits).map_or_else(|| cuecard_core::CUT.to_owned(), ends)
    }
}

fn content_mut(content: &mut Option<Content>) -> Vec<&mut String> {
    match content {
        Some(Content::Text(text)) => vec![text],
        Some(Content::Parts(parts)) => parts
            .iter_mut()
            .filter_map(|part| if let Part::Text { text } = part { Some(text) } else { None })
            .collect(),
        None => Vec::new(),
    }
}

/// Every text of `message` that a chat template prints.
fn texts_mut(message: &mut Message) -> impl Iterator<Item = &mut String> {
    let content = content_mut(&mut message.content);
    let calls = message
        .tool_calls
        .iter_mut()
        .flat_map(|call| [&mut call.id, &mut call.function.name, &mut call.function.arguments]);
    content.into_iter().chain(calls).chain(&mut message.name).chain(&mut message.tool_call_id)
}
