//! Joins what sections write into messages, and counts the result.

use cuecard_core::{Content, ImageUrl, Message, Part, Role, Tool};
use cuecard_tokens::{Counter, Templated};
use serde_json::{Map, Value};

use super::cache::{CacheBreakpoint, Position};
use crate::load::Cache;

/// Messages in the making.
#[derive(Default)]
pub(crate) struct Draft {
    slots: Vec<Slot>,
    pub(crate) tools: Vec<Tool>,
    breakpoints: Vec<CacheBreakpoint>,
}

/// What is sent, and its tokens.
pub(crate) struct Packed {
    pub(crate) messages: Vec<Message>,
    pub(crate) tools: Vec<Tool>,
    pub(super) breakpoints: Vec<CacheBreakpoint>,
    pub(crate) used: usize,
    /// What the model's own chat template made of it, if there is one.
    pub(crate) templated: Option<Result<Templated, String>>,
}

enum Slot {
    /// Made from sections, and open to its neighbours of the same role.
    Joined(Role, Vec<Part>),
    /// A turn of a history, with its tokens. Unless it is merged, it is never counted again.
    Turn(Message, usize),
}

/// The built-in text whose place depends on what else is sent.
pub(crate) struct BuiltInText<'a> {
    pub(crate) separator: &'a str,
    /// Added to the system text, which is made if there is none.
    pub(crate) system: Vec<&'a str>,
    /// Added to the system text if there is one, and else put before the first text: what a value
    /// happens to hold must not add a message.
    pub(crate) system_if_any: Option<&'a str>,
    /// The closing safety rules.
    pub(crate) closing: Option<&'a str>,
}

fn push_text(parts: &mut Vec<Part>, separator: &str, more: &str) {
    match parts.last_mut() {
        Some(Part::Text { text }) => text.extend([separator, more]),
        _ => parts.push(Part::Text { text: more.to_owned() }),
    }
}

impl Draft {
    fn parts(&mut self, role: Role) -> &mut Vec<Part> {
        if !matches!(self.slots.last(), Some(Slot::Joined(last, _)) if *last == role) {
            self.slots.push(Slot::Joined(role, Vec::new()));
        }
        match self.slots.last_mut() {
            Some(Slot::Joined(_, parts)) => parts,
            _ => unreachable!("the last slot was just made a joined one"),
        }
    }

    pub(crate) fn text(&mut self, role: Role, separator: &str, text: &str) {
        push_text(self.parts(role), separator, text);
    }

    pub(crate) fn image(&mut self, role: Role, image_url: ImageUrl) {
        self.parts(role).push(Part::ImageUrl { image_url });
    }

    pub(crate) fn turn(&mut self, message: Message, tokens: usize) {
        self.slots.push(Slot::Turn(message, tokens));
    }

    pub(crate) fn has_system_text(&self) -> bool {
        matches!(self.slots.first(), Some(Slot::Joined(Role::System, _)))
    }

    /// Notes that all so far is worth caching for `ttl`.
    pub(crate) fn add_breakpoint(&mut self, ttl: Cache) {
        let message = self.slots.len().checked_sub(1);
        self.breakpoints.push(CacheBreakpoint { message, position: self.end(message), ttl });
    }

    pub(crate) fn add_tools_breakpoint(&mut self, ttl: Cache) {
        self.breakpoints.push(CacheBreakpoint { message: None, position: Position::END, ttl });
    }

    /// Where the slot at `index` ends for now.
    fn end(&self, index: Option<usize>) -> Position {
        let Some(Slot::Joined(_, parts)) = index.map(|index| &self.slots[index]) else {
            return Position::END;
        };
        let byte = if let Some(Part::Text { text }) = parts.last() { text.len() } else { 0 };
        Position { part: parts.len().saturating_sub(1), byte }
    }

    fn insert(&mut self, at: usize, role: Role) {
        self.slots.insert(at, Slot::Joined(role, Vec::new()));
        let later =
            self.breakpoints.iter_mut().filter_map(|breakpoint| breakpoint.message.as_mut());
        later.filter(|index| **index >= at).for_each(|index| *index += 1);
    }

    fn append(&mut self, at: usize, separator: &str, text: &str) {
        if let Slot::Joined(_, parts) = &mut self.slots[at] {
            push_text(parts, separator, text);
        }
    }

    pub(crate) fn add(&mut self, built_in: &BuiltInText<'_>) {
        if !built_in.system.is_empty() && !self.has_system_text() {
            self.insert(0, Role::System);
        }
        if self.has_system_text() {
            let before = self.end(Some(0));
            built_in.system.iter().for_each(|text| self.append(0, built_in.separator, text));
            // These never change either, so a mark at the end of the system text stays at its end.
            let after = self.end(Some(0));
            let at_end = self.breakpoints.iter_mut().filter(|breakpoint| {
                (breakpoint.message, breakpoint.position) == (Some(0), before)
            });
            at_end.for_each(|breakpoint| breakpoint.position = after);
            built_in.system_if_any.iter().for_each(|text| self.append(0, built_in.separator, text));
        } else if let Some(note) = built_in.system_if_any {
            self.prepend(&[note, built_in.separator].concat());
        }
        if let Some(closing) = built_in.closing {
            self.close(built_in.separator, closing);
        }
    }

    /// Puts `note` before the first text that is made from sections.
    fn prepend(&mut self, note: &str) {
        let first = self.slots.iter_mut().enumerate().find_map(|(index, slot)| match slot {
            Slot::Joined(_, parts) => Some((index, parts.first_mut()?)),
            Slot::Turn(..) => None,
        });
        if let Some((index, Part::Text { text })) = first {
            text.insert_str(0, note);
            let behind = self.breakpoints.iter_mut().filter(|breakpoint| {
                (breakpoint.message, breakpoint.position.part) == (Some(index), 0)
            });
            behind.for_each(|breakpoint| breakpoint.position.byte += note.len());
        }
    }

    /// Puts the closing rules after the last words that the model is to answer. Only its own turns
    /// and their tool results stay behind them, since a request must end on those.
    fn close(&mut self, separator: &str, closing: &str) {
        let is_reply = |slot: &Slot| {
            let (Slot::Joined(role, _) | Slot::Turn(Message { role, .. }, _)) = slot;
            matches!(role, Role::Assistant | Role::Tool)
        };
        let mut end =
            self.slots.iter().rposition(|slot| !is_reply(slot)).map_or(0, |last| last + 1);
        if !matches!(self.slots[..end].last(), Some(Slot::Joined(..))) {
            self.insert(end, Role::User);
            end += 1;
        }
        self.append(end - 1, separator, closing);
    }

    /// The request and its tokens. A chat template, if the model has one, is given `variables`.
    pub(crate) fn finish(
        self,
        counter: &Counter<'_>,
        variables: Option<&Map<String, Value>>,
    ) -> Packed {
        let Self { slots, tools, breakpoints } = self;
        let (mut messages, mut known) = (Vec::<Message>::new(), Vec::new());
        for slot in slots {
            let (message, tokens) = match slot {
                Slot::Turn(message, tokens) => (message, Some(tokens)),
                // Counted again after joining: tokens merge across seams, so the parts do not add up.
                Slot::Joined(role, parts) => (joined(role, parts), None),
            };
            // Many chat templates insist on roles that alternate. These APIs need no marks.
            match messages
                .pop_if(|last| counter.model().api.is_compatible() && can_merge(last, &message))
            {
                Some(last) => {
                    known[messages.len()] = None;
                    messages.push(merged(last, message));
                }
                None => {
                    known.push(tokens);
                    messages.push(message);
                }
            }
        }
        let templated = counter.templated(&messages, &tools, variables);
        let used = match &templated {
            Some(Ok(whole)) => whole.tokens,
            _ => {
                let each = messages
                    .iter()
                    .zip(known)
                    .map(|(one, known)| known.unwrap_or_else(|| counter.message(one)));
                counter.request(&[], &tools) + each.sum::<usize>()
            }
        };
        Packed { messages, tools, breakpoints, used, templated }
    }
}

fn joined(role: Role, parts: Vec<Part>) -> Message {
    let content = match <[Part; 1]>::try_from(parts) {
        Ok([Part::Text { text }]) => Content::Text(text),
        Ok(only) => Content::Parts(only.into()),
        Err(parts) => Content::Parts(parts),
    };
    Message::with_content(role, Some(content))
}

fn can_merge(first: &Message, second: &Message) -> bool {
    let is_plain = |one: &Message| {
        one.name.is_none() && one.tool_calls.is_empty() && one.provider_data.is_none()
    };
    first.role == second.role && first.role != Role::Tool && is_plain(first) && is_plain(second)
}

fn merged(first: Message, second: Message) -> Message {
    let parts_of = |message: Message| match message.content {
        Some(Content::Parts(parts)) => parts,
        Some(Content::Text(text)) => vec![Part::Text { text }],
        None => Vec::new(),
    };
    let (role, mut parts) = (first.role, parts_of(first));
    for part in parts_of(second) {
        match part {
            Part::Text { text } => push_text(&mut parts, "\n\n", &text),
            image => parts.push(image),
        }
    }
    joined(role, parts)
}
