//! Joins the output of sections into messages, and counts their tokens.

use cuecard_core::conversation::{Block, BlockKind, Blocks, Message};
use cuecard_core::{ImageUrl, Role, Tool};
use cuecard_tokens::{Counter, TemplateCount};
use serde_json::{Map, Value};

use super::cache::{CacheBreakpoint, Position};
use crate::load::Cache;

/// A request's messages while they are being assembled.
#[derive(Default)]
pub(crate) struct Draft {
    slots: Vec<Slot>,
    pub(crate) tools: Vec<Tool>,
    /// Notes from sections that have no message of their own. They end the system message.
    pub(crate) system_notes: Vec<&'static str>,
    breakpoints: Vec<CacheBreakpoint>,
}

/// The finished messages and tools, with their token count.
pub(crate) struct Packed {
    pub(crate) messages: Vec<Message>,
    pub(crate) tools: Vec<Tool>,
    pub(super) breakpoints: Vec<CacheBreakpoint>,
    pub(crate) used: usize,
    /// The result of applying the model's chat template, if it has one.
    pub(crate) templated: Option<Result<TemplateCount, String>>,
}

/// One message of a draft.
enum Slot {
    /// A message made from sections. Adjacent sections with the same role are appended to it.
    Joined(Role, Blocks),
    /// A history turn and its token count. It is only counted again if it is merged.
    Turn(Message, usize),
}

/// Built-in text whose position depends on the rest of the request.
pub(crate) struct BuiltInText<'a> {
    pub(crate) separator: &'a str,
    /// Appended to the system message, which is created if there is none.
    pub(crate) system: Vec<&'a str>,
    /// Appended to the system message if there is one, or else placed before the first text. The
    /// content of an input must never add a message.
    pub(crate) system_if_any: Option<&'a str>,
    /// The closing safety rules.
    pub(crate) closing_rules: Option<&'a str>,
}

/// Appends `more` to the last block if that is text, and otherwise starts a new block.
fn append_text(blocks: &mut Blocks, separator: &str, more: &str) {
    match blocks.last_mut() {
        Some(Block { kind: BlockKind::Text(text), .. }) => text.extend([separator, more]),
        _ => blocks.push(Block::text(more)),
    }
}

impl Draft {
    /// Returns the blocks of the last message, after starting a new one unless it has `role`.
    fn blocks(&mut self, role: Role) -> &mut Blocks {
        if !matches!(self.slots.last(), Some(Slot::Joined(last, _)) if *last == role) {
            self.slots.push(Slot::Joined(role, Blocks::new()));
        }
        match self.slots.last_mut() {
            Some(Slot::Joined(_, blocks)) => blocks,
            _ => unreachable!("the last slot was just made a joined one"),
        }
    }

    /// Appends `text` to a message with `role`. `separator` goes between it and earlier text.
    pub(crate) fn push_text(&mut self, role: Role, separator: &str, text: &str) {
        append_text(self.blocks(role), separator, text);
    }

    pub(crate) fn push_image(&mut self, role: Role, image_url: ImageUrl) {
        self.blocks(role).push(BlockKind::Image(image_url).into());
    }

    pub(crate) fn push_turn(&mut self, message: Message, tokens: usize) {
        self.slots.push(Slot::Turn(message, tokens));
    }

    pub(crate) fn has_system_text(&self) -> bool {
        matches!(self.slots.first(), Some(Slot::Joined(Role::System, _)))
    }

    /// Adds a cache breakpoint after everything written so far.
    pub(crate) fn add_breakpoint(&mut self, ttl: Cache) {
        let message = self.slots.len().checked_sub(1);
        self.breakpoints.push(CacheBreakpoint { message, position: self.end(message), ttl });
    }

    pub(crate) fn add_tools_breakpoint(&mut self, ttl: Cache) {
        self.breakpoints.push(CacheBreakpoint { message: None, position: Position::END, ttl });
    }

    /// Returns the current end of the slot at `index`.
    fn end(&self, index: Option<usize>) -> Position {
        let Some(Slot::Joined(_, blocks)) = index.map(|index| &self.slots[index]) else {
            return Position::END;
        };
        let byte = blocks.last().and_then(Block::as_text).map_or(0, str::len);
        Position { block: blocks.len().saturating_sub(1), byte }
    }

    /// Inserts an empty message, and keeps the cache breakpoints on their messages.
    fn insert(&mut self, at: usize, role: Role) {
        self.slots.insert(at, Slot::Joined(role, Blocks::new()));
        let later =
            self.breakpoints.iter_mut().filter_map(|breakpoint| breakpoint.message.as_mut());
        for index in later.filter(|index| **index >= at) {
            *index += 1;
        }
    }

    fn append(&mut self, at: usize, separator: &str, text: &str) {
        if let Slot::Joined(_, blocks) = &mut self.slots[at] {
            append_text(blocks, separator, text);
        }
    }

    /// Inserts the built-in text. Call this after every section has been written.
    pub(crate) fn add_built_in_text(&mut self, built_in: &BuiltInText<'_>) {
        let needs_system_message = !built_in.system.is_empty() || !self.system_notes.is_empty();
        if needs_system_message && !self.has_system_text() {
            self.insert(0, Role::System);
        }
        if self.has_system_text() {
            let before = self.end(Some(0));
            for text in &built_in.system {
                self.append(0, built_in.separator, text);
            }
            // The added text is constant too, so move any breakpoint at the end of the system text
            // past it.
            let after = self.end(Some(0));
            let at_end = self.breakpoints.iter_mut().filter(|breakpoint| {
                (breakpoint.message, breakpoint.position) == (Some(0), before)
            });
            for breakpoint in at_end {
                breakpoint.position = after;
            }
            for text in
                built_in.system_if_any.into_iter().chain(std::mem::take(&mut self.system_notes))
            {
                self.append(0, built_in.separator, text);
            }
        } else if let Some(prefix) = built_in.system_if_any {
            self.prepend(&[prefix, built_in.separator].concat());
        }
        if let Some(closing_rules) = built_in.closing_rules {
            self.add_closing_rules(built_in.separator, closing_rules);
        }
    }

    /// Inserts `prefix` before the first text that comes from a section.
    fn prepend(&mut self, prefix: &str) {
        let first = self.slots.iter_mut().enumerate().find_map(|(index, slot)| match slot {
            Slot::Joined(_, blocks) => Some((index, blocks.first_mut()?)),
            Slot::Turn(..) => None,
        });
        if let Some((index, Block { kind: BlockKind::Text(text), .. })) = first {
            text.insert_str(0, prefix);
            let shifted = self.breakpoints.iter_mut().filter(|breakpoint| {
                (breakpoint.message, breakpoint.position.block) == (Some(index), 0)
            });
            for breakpoint in shifted {
                breakpoint.position.byte += prefix.len();
            }
        }
    }

    /// Adds the closing safety rules after the last text that the model must answer. Only assistant
    /// turns and tool results stay after them, since the request must end with those.
    fn add_closing_rules(&mut self, separator: &str, closing_rules: &str) {
        let is_response = |slot: &Slot| {
            let (Slot::Joined(role, _) | Slot::Turn(Message { role, .. }, _)) = slot;
            matches!(role, Role::Assistant | Role::Tool)
        };
        let mut end =
            self.slots.iter().rposition(|slot| !is_response(slot)).map_or(0, |last| last + 1);
        if !matches!(self.slots[..end].last(), Some(Slot::Joined(..))) {
            self.insert(end, Role::User);
            end += 1;
        }
        self.append(end - 1, separator, closing_rules);
    }

    /// Builds the messages and counts their tokens. `variables` are passed to the model's chat
    /// template, if it has one.
    pub(crate) fn finish(
        self,
        counter: &Counter<'_>,
        variables: Option<&Map<String, Value>>,
    ) -> Packed {
        let Self { slots, tools, breakpoints, .. } = self;
        let mut messages = Vec::<Message>::with_capacity(slots.len());
        let mut known_tokens = Vec::with_capacity(slots.len());
        for slot in slots {
            let (message, tokens) = match slot {
                Slot::Turn(message, tokens) => (message, Some(tokens)),
                // Count again after joining: tokens merge across boundaries, so the parts do not
                // add up.
                Slot::Joined(role, blocks) => (Message::new(role, blocks), None),
            };
            // Many chat templates require alternating roles. These APIs use no cache breakpoints,
            // so merging cannot invalidate one.
            match messages
                .pop_if(|last| counter.model().api.is_compatible() && can_merge(last, &message))
            {
                Some(last) => {
                    known_tokens[messages.len()] = None;
                    messages.push(merged(last, message));
                }
                None => {
                    known_tokens.push(tokens);
                    messages.push(message);
                }
            }
        }
        let templated = counter.count_with_template(&messages, &tools, variables);
        let used = match &templated {
            Some(Ok(whole)) => whole.tokens,
            _ => {
                let each = messages.iter().zip(known_tokens).map(|(message, known_tokens)| {
                    known_tokens.unwrap_or_else(|| counter.message(message))
                });
                counter.request(&[], &tools) + each.sum::<usize>()
            }
        };
        Packed { messages, tools, breakpoints, used, templated }
    }
}

fn can_merge(first: &Message, second: &Message) -> bool {
    let is_plain = |message: &Message| {
        message.name.is_none()
            && message.tool_calls().next().is_none()
            && !message.has_provider_data()
    };
    first.role == second.role && first.role != Role::Tool && is_plain(first) && is_plain(second)
}

fn merged(first: Message, second: Message) -> Message {
    let mut blocks = first.blocks;
    for block in second.blocks {
        match block.as_text() {
            Some(text) => append_text(&mut blocks, "\n\n", text),
            None => blocks.push(block),
        }
    }
    Message::new(first.role, blocks)
}
