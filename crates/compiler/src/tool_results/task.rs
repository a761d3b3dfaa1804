//! Finds the lines of a tool result that are relevant to the task.

use aho_corasick::AhoCorasick;
use cuecard_core::Role;
use cuecard_core::conversation::{Message, ToolUse};
use indexmap::IndexMap;

use super::lines::Lines;
use crate::index::stem;
use crate::index::terms::{self, TermKind};

/// The most terms that are searched for. A longer task has its subject at the start.
const MAX_TERMS: usize = 64;

/// Only this much of each text of a task is read.
const MAX_TASK_BYTES: usize = 2000;

/// Shorter words would match inside too many others.
const MIN_WORD_BYTES: usize = 4;

/// A term that is on more than this share of the lines does not tell them apart.
const MAX_LINE_SHARE: f32 = 0.2;

/// Returns the call that the tool result at `index` of `history` answers.
pub(crate) fn call_of_result(history: &[Message], index: usize) -> Option<&ToolUse> {
    let call_id = &history[index].tool_result()?.call_id;
    history[..index].iter().rev().flat_map(Message::tool_calls).find(|call| call.id == *call_id)
}

/// Returns the text that led to the tool result at `index` of `history`: the call's arguments and the user's request.
pub fn task_of_result(history: &[Message], index: usize) -> String {
    let arguments = call_of_result(history, index).map(|call| call.arguments.as_str());
    let request = history[..index]
        .iter()
        .rfind(|turn| turn.role == Role::User)
        .into_iter()
        .flat_map(Message::texts);
    let texts = arguments
        .into_iter()
        .chain(request)
        .map(|text| &text[..text.floor_char_boundary(MAX_TASK_BYTES)]);
    Vec::from_iter(texts).join("\n")
}

/// The terms of the text that led to a tool call.
pub(super) struct Task {
    /// Each term in lowercase, with its weight.
    terms: IndexMap<String, f32>,
}

impl Task {
    pub(super) fn new(text: &str) -> Self {
        let mut terms = IndexMap::new();
        terms::for_each(text, |text, kind| {
            let (term, weight) = match kind {
                TermKind::Identifier => (text.to_owned(), 3.0),
                TermKind::Word if text.len() >= MIN_WORD_BYTES => {
                    (stem(text).trim_end_matches('i').to_owned(), 1.0)
                }
                TermKind::Literal if text.len() >= MIN_WORD_BYTES => (text.to_owned(), 1.0),
                _ => return,
            };
            if terms.len() < MAX_TERMS && term.len() + 1 >= MIN_WORD_BYTES {
                terms.insert(term, weight);
            }
        });
        Self { terms }
    }

    /// Returns whether `text` is one of the task's terms, in any letter case.
    pub(super) fn names(&self, text: &str) -> bool {
        self.terms.contains_key(&text.to_lowercase())
    }

    /// Returns how many of the task's terms `text` contains.
    pub(super) fn mentions_in(&self, text: &str) -> usize {
        let text = text.to_lowercase();
        self.terms.keys().filter(|term| text.contains(*term)).count()
    }

    /// Returns the indices of the lines that mention the task's terms, with the rarest terms first.
    pub(super) fn relevant_lines(&self, lines: &Lines<'_>) -> Vec<usize> {
        let Ok(searcher) =
            AhoCorasick::builder().ascii_case_insensitive(true).build(self.terms.keys())
        else {
            return Vec::new();
        };
        let mut lines_by_term = vec![Vec::new(); self.terms.len()];
        let mut line = 0;
        for found in searcher.find_overlapping_iter(lines.whole) {
            while lines.lines.get(line + 1).is_some_and(|next| next.start < found.end()) {
                line += 1;
            }
            let matching = &mut lines_by_term[found.pattern()];
            if matching.last() != Some(&line) {
                matching.push(line);
            }
        }
        let mut scores = vec![0.0; lines.len()];
        for (matching, weight) in lines_by_term.iter().zip(self.terms.values()) {
            let share = matching.len() as f32 / lines.len() as f32;
            for &line in matching.iter().filter(|_| share <= MAX_LINE_SHARE) {
                scores[line] -= weight * share.ln();
            }
        }
        let mut relevant: Vec<usize> =
            (0..lines.len()).filter(|&line| scores[line] > 0.0).collect();
        relevant.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
        relevant
    }
}
