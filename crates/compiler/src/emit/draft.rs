//! Joins what sections write into messages, and counts the result.

use cuecard_core::{Content, ImageUrl, Message, Part, Role, Tool};
use cuecard_tokens::Counter;

/// Messages in the making.
#[derive(Default)]
pub(crate) struct Draft {
    slots: Vec<Slot>,
    pub(crate) tools: Vec<Tool>,
}

enum Slot {
    /// Made from sections, and open to its neighbours of the same role.
    Joined(Role, Vec<Part>),
    /// A turn of a history, with its tokens. It is never joined, so it is never counted again.
    Turn(Message, usize),
}

/// The built-in text whose place depends on what else is sent.
pub(crate) struct Extras<'a> {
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

    pub(crate) fn add(&mut self, extras: &Extras<'_>) {
        if !extras.system.is_empty() && !self.has_system_text() {
            self.slots.insert(0, Slot::Joined(Role::System, Vec::new()));
        }
        if let Some(Slot::Joined(Role::System, parts)) = self.slots.first_mut() {
            for text in extras.system.iter().chain(&extras.system_if_any) {
                push_text(parts, extras.separator, text);
            }
        } else if let Some(note) = extras.system_if_any {
            let first = self.slots.iter_mut().find_map(|slot| match slot {
                Slot::Joined(_, parts) => parts.first_mut(),
                Slot::Turn(..) => None,
            });
            if let Some(Part::Text { text }) = first {
                *text = [note, extras.separator, text].concat();
            }
        }
        if let Some(closing) = extras.closing {
            self.close(extras.separator, closing);
        }
    }

    /// Puts the closing rules after the last words that the model is to answer. Only its own turns
    /// and their tool results stay behind them, since a request must end on those.
    fn close(&mut self, separator: &str, closing: &str) {
        let is_reply = |slot: &Slot| {
            let (Slot::Joined(role, _) | Slot::Turn(Message { role, .. }, _)) = slot;
            matches!(role, Role::Assistant | Role::Tool)
        };
        let replies = self.slots.iter().rev().take_while(|slot| is_reply(slot)).count();
        let replies = self.slots.split_off(self.slots.len() - replies);
        let role =
            if let Some(Slot::Joined(role, _)) = self.slots.last() { *role } else { Role::User };
        self.text(role, separator, closing);
        self.slots.extend(replies);
    }

    /// The messages and tools, and their tokens.
    pub(crate) fn finish(self, counter: &Counter<'_>) -> (Vec<Message>, Vec<Tool>, usize) {
        let mut used = counter.request(&[], &self.tools);
        let finish = |slot| {
            let (message, tokens) = match slot {
                Slot::Turn(message, tokens) => (message, tokens),
                Slot::Joined(role, parts) => {
                    let content = match <[Part; 1]>::try_from(parts) {
                        Ok([Part::Text { text }]) => Content::Text(text),
                        Ok(only) => Content::Parts(only.into()),
                        Err(parts) => Content::Parts(parts),
                    };
                    let message = Message::with_content(role, Some(content));
                    // Count again after joining: tokens merge across seams, so the parts do not add up.
                    let tokens = counter.message(&message);
                    (message, tokens)
                }
            };
            used += tokens;
            message
        };
        let messages = self.slots.into_iter().map(finish).collect();
        (messages, self.tools, used)
    }
}
