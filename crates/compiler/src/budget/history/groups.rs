//! Splits a history into groups of turns that are kept or dropped together, such as a tool call and its results.

use std::ops::Range;

use cuecard_core::Role;
use cuecard_core::conversation::Message;

/// The part of the conversation that a group belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// The system messages at the start.
    System,
    /// The opening turns that `keep_first` pins.
    Pinned,
    /// An exchange that has ended.
    Earlier,
    /// The current question, or the current agent loop.
    Current,
}

pub(super) struct Group {
    pub(super) turns: Range<usize>,
    pub(super) place: Place,
}

/// The groups of a history. A greeting before the first user turn is usually in none of them.
pub(super) struct Groups {
    /// The groups in the order of adding: the required ones, an agent's first task, and the rest, newest first.
    pub(super) all: Vec<Group>,
    /// The number of required groups.
    pub(super) required: usize,
}

/// Splits `range` into runs that each start with a turn of `role`, newest first.
fn runs(messages: &[Message], range: Range<usize>, role: Role) -> Vec<Range<usize>> {
    let mut end = range.end;
    let starts = range.rev().filter(|&index| messages[index].role == role);
    starts.map(|start| start..std::mem::replace(&mut end, start)).collect()
}

impl Groups {
    pub(super) fn new(
        messages: &[Message],
        keep_first: Option<usize>,
        contains_question: bool,
        keeps_greeting: bool,
    ) -> Self {
        let system = messages.iter().take_while(|message| message.role == Role::System).count();
        let mut groups = Self::unpinned(messages, system, contains_question);
        let starts =
            groups.all.iter().map(|group| group.turns.start).filter(|&start| start >= system);
        let first = starts.min().unwrap_or(messages.len());
        if first > system && keeps_greeting {
            groups.all.push(Group { turns: system..first, place: Place::Earlier });
        }
        let is_result = |message: &Message| message.role == Role::Tool;
        match keep_first {
            Some(count) => {
                let end = first.saturating_add(count).min(messages.len());
                groups.required += groups
                    .pin(end + messages[end..].iter().take_while(|next| is_result(next)).count());
            }
            // This default must not make a call fail, so the task is the first optional group.
            None if !keeps_greeting
                && messages.iter().any(is_result)
                && messages.get(first).is_some_and(|task| task.role == Role::User) =>
            {
                groups.pin(first + 1);
            }
            None => {}
        }
        groups
    }

    /// Splits the turns after the first `system` messages.
    fn unpinned(messages: &[Message], system: usize, contains_question: bool) -> Self {
        let group = |place| move |turns| Group { turns, place };
        let mut all = Vec::from_iter((system > 0).then_some(0..system).map(group(Place::System)));
        let last_role = messages.last().map(|last| last.role);
        let mut required = all.len();
        let mut chat = system..messages.len();
        if last_role == Some(Role::Tool) {
            // In an agent loop, the user's request and the newest tool exchange are required.
            let request = messages.iter().rposition(|message| message.role == Role::User);
            let exchanges = runs(messages, request.unwrap_or(system)..chat.end, Role::Assistant);
            let first_exchange = exchanges.last().map_or(chat.end, |oldest| oldest.start);
            all.extend(request.map(|request| request..first_exchange).map(group(Place::Current)));
            required = all.len() + 1;
            all.extend(exchanges.into_iter().map(group(Place::Current)));
            chat.end = request.unwrap_or(system);
        }
        let mut exchanges = runs(messages, chat, Role::User).into_iter();
        if contains_question && last_role != Some(Role::Tool) {
            all.extend(exchanges.next().map(group(Place::Current)));
            required += usize::from(last_role == Some(Role::User));
        }
        all.extend(exchanges.map(group(Place::Earlier)));
        Self { all, required }
    }

    /// Moves the optional turns before the index `end` to the front of the optional groups. Returns how many groups that is.
    fn pin(&mut self, end: usize) -> usize {
        let mut pinned = Vec::new();
        let mut rest = Vec::new();
        for Group { turns, place } in self.all.split_off(self.required) {
            let split = end.clamp(turns.start, turns.end);
            pinned.extend(
                (split > turns.start)
                    .then_some(Group { turns: turns.start..split, place: Place::Pinned }),
            );
            rest.extend((split < turns.end).then_some(Group { turns: split..turns.end, place }));
        }
        let count = pinned.len();
        self.all.extend(pinned.into_iter().chain(rest));
        count
    }

    /// Returns the indices of the groups in chronological order.
    pub(super) fn chronological(&self) -> Vec<usize> {
        let mut indices: Vec<usize> = (0..self.all.len()).rev().collect();
        indices.sort_by_key(|&index| self.all[index].turns.start);
        indices
    }
}
