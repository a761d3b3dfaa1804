//! Shortens a conversation that would overflow the context window.
//!
//! These steps are taken in order, until the conversation fits:
//!
//! 1. Large tool results that the model has already seen are shortened by their content, oldest first.
//! 2. New tool results are shortened to half of the token budget.
//! 3. Old tool results are replaced by a note, oldest first.
//! 4. Old turns are dropped, except for the system text and the user's first task and latest message.
//! 5. New tool results are shortened further.

mod results;
mod turns;

use std::fmt;

use cuecard_compiler::{Locale, shorten_tool_result, task_of_result};
use cuecard_core::Role;
use cuecard_core::conversation::{Message, Request};
use cuecard_tokens::Counter;

/// Old content is cut in multiples of this fraction of the budget. The start of the request then stays the same for
/// several turns, which keeps the provider's prefix cache valid.
const STEPS_PER_BUDGET: usize = 8;

/// An old tool result is large if it takes more than this fraction of the budget.
const LARGE_RESULTS_PER_BUDGET: usize = 16;

/// A tool result is not shortened below this many tokens, which would leave nothing useful.
const MIN_RESULT_TOKENS: usize = 128;

/// What was cut from a request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Trimmed {
    /// The number of tool results that were shortened or replaced.
    pub(crate) tool_results: usize,
    /// The number of messages that were dropped.
    pub(crate) messages: usize,
    /// The estimated number of tokens that were removed.
    pub(crate) tokens: usize,
}

/// Formats the value of the `x-cuecard-trimmed` header, which is a structured field dictionary.
impl fmt::Display for Trimmed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "tool-results={}, messages={}, tokens={}",
            self.tool_results, self.messages, self.tokens
        )
    }
}

/// Estimates the tokens of `request`.
pub(crate) fn request_tokens(request: &Request, counter: &Counter<'_>) -> usize {
    let messages: usize =
        request.messages.iter().map(|message| message_tokens(message, counter)).sum();
    let tools: Vec<_> = request.functions().cloned().collect();
    messages + counter.request(&[], &tools)
}

/// Counts `message` without its signatures, which are far longer than the tokens that they stand for.
fn message_tokens(message: &Message, counter: &Counter<'_>) -> usize {
    let signatures = message.blocks.iter().filter_map(|block| block.signature.as_deref());
    let signature_tokens: usize = signatures.map(|signature| counter.text(&signature.data)).sum();
    counter.message(message).saturating_sub(signature_tokens)
}

/// Cuts `request` to `budget` tokens, or as close to that as the rules allow.
pub(crate) fn trim(request: &mut Request, counter: &Counter<'_>, budget: usize) -> Trimmed {
    results::separate_built_in_outputs(&mut request.messages);
    let excess = request_tokens(request, counter).saturating_sub(budget);
    let rounded_excess = excess.next_multiple_of((budget / STEPS_PER_BUDGET).max(1));
    let messages = &mut request.messages;
    let first_new =
        messages.iter().rposition(|message| message.role == Role::Assistant).map_or(0, |at| at + 1);
    let results = (0..messages.len()).filter(|&index| messages[index].role == Role::Tool);
    let (old_results, new_results): (Vec<_>, Vec<_>) =
        results.partition(|&index| index < first_new);
    let mut trimmer = Trimmer {
        sizes: messages.iter().map(|message| message_tokens(message, counter)).collect(),
        states: vec![State::Whole; messages.len()],
        messages,
        counter,
        saved: 0,
    };

    let large = (budget / LARGE_RESULTS_PER_BUDGET).max(MIN_RESULT_TOKENS);
    for &index in &old_results {
        let limit = trimmer.sizes[index].saturating_sub(trimmer.missing(rounded_excess));
        trimmer.shorten(index, limit.max(large));
    }
    trimmer.shorten_evenly(&new_results, excess, budget / 2);
    if trimmer.missing(excess) > 0 {
        for &index in &old_results {
            if trimmer.missing(rounded_excess) > 0 {
                trimmer.replace_result(index, Locale::En.result_stub().to_owned());
            }
        }
    }
    if trimmer.missing(excess) > 0 {
        trimmer.drop_turns(rounded_excess);
    }
    trimmer.shorten_evenly(&new_results, excess, 0);
    trimmer.finish()
}

#[derive(Clone, PartialEq)]
enum State {
    Whole,
    /// The message is a tool result that had this text.
    Shortened(String),
    Dropped,
}

struct Trimmer<'a> {
    messages: &'a mut Vec<Message>,
    /// The current tokens of each message.
    sizes: Vec<usize>,
    states: Vec<State>,
    counter: &'a Counter<'a>,
    saved: usize,
}

impl Trimmer<'_> {
    /// Returns how many more tokens must be cut to reach `goal`.
    fn missing(&self, goal: usize) -> usize {
        goal.saturating_sub(self.saved)
    }

    /// Returns the text that the tool result at `index` had in the client's request.
    fn original_text(&self, index: usize) -> String {
        match &self.states[index] {
            State::Shortened(text) => text.clone(),
            _ => results::text(&self.messages[index]),
        }
    }

    /// Shortens the tool result at `index`, so that it has at most `limit` tokens.
    fn shorten(&mut self, index: usize, limit: usize) {
        if self.sizes[index] <= limit {
            return;
        }
        let text = self.original_text(index);
        let text_limit = limit.saturating_sub(MIN_RESULT_TOKENS / 4);
        let task = task_of_result(self.messages, index);
        self.replace_result(
            index,
            shorten_tool_result(&text, &task, text_limit, self.counter, Locale::En).text,
        );
    }

    /// Shortens the longest of the results at `indices` to a common limit, until `goal` is reached or they total
    /// `min_total` tokens.
    fn shorten_evenly(&mut self, indices: &[usize], goal: usize, min_total: usize) {
        let mut sizes: Vec<usize> = indices.iter().map(|&index| self.sizes[index]).collect();
        let mut allowed =
            sizes.iter().sum::<usize>().saturating_sub(self.missing(goal)).max(min_total);
        sizes.sort_unstable();
        for (position, size) in sizes.iter().enumerate() {
            let share = allowed / (sizes.len() - position);
            if *size > share {
                for &index in indices {
                    self.shorten(index, share.max(MIN_RESULT_TOKENS));
                }
                return;
            }
            allowed -= size;
        }
    }

    /// Replaces the content of the tool result at `index` by `text`, if that makes it shorter.
    fn replace_result(&mut self, index: usize, text: String) {
        let message = results::with_text(&self.messages[index], text);
        let size = message_tokens(&message, self.counter);
        if size < self.sizes[index] {
            self.states[index] = State::Shortened(self.original_text(index));
            self.saved += self.sizes[index] - size;
            self.sizes[index] = size;
            self.messages[index] = message;
        }
    }

    /// Drops the oldest turns that may be dropped, until `goal` is reached.
    fn drop_turns(&mut self, goal: usize) {
        for turn in turns::droppable_turns(self.messages) {
            if self.missing(goal) == 0 {
                return;
            }
            self.saved += self.sizes[turn.clone()].iter().sum::<usize>();
            self.states[turn].fill(State::Dropped);
        }
    }

    /// Removes the dropped messages.
    fn finish(self) -> Trimmed {
        let mut trimmed = Trimmed { tokens: self.saved, ..Trimmed::default() };
        let mut follows_gap = false;
        for (message, state) in std::mem::take(self.messages).into_iter().zip(self.states) {
            if state == State::Dropped {
                trimmed.messages += 1;
                follows_gap = true;
                continue;
            }
            trimmed.tool_results += usize::from(state != State::Whole);
            if message.role != Role::System
                && std::mem::take(&mut follows_gap)
                && message.role == Role::User
            {
                let previous = self.messages.iter().rfind(|earlier| earlier.role != Role::System);
                if previous.is_some_and(|previous| previous.role == Role::User) {
                    // Many chat templates require the roles to alternate.
                    self.messages.push(Message::text(Role::Assistant, Locale::En.omitted_turns()));
                }
            }
            self.messages.push(message);
        }
        trimmed
    }
}
