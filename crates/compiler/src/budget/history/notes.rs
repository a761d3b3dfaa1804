//! Writes the notes that stand in for dropped turns: a marker, the summary, and the identifiers that those turns had.

use std::sync::Arc;

use cuecard_core::Role;
use cuecard_core::conversation::Message;
use cuecard_guard::{Channel, ScanInput};
use indexmap::IndexSet;

use super::selection::{Candidates, Selection, Totals};
use crate::guard::{BudgetContext, ScanResult};
use crate::ir::{Delimiter, Delimiting};
use crate::tool_results::{identifiers_in, shorten_tool_result};

/// The summary and the list of identifiers may each have this fraction of the budget, up to their own maximum.
const NOTES_PER_BUDGET: usize = 4;
const MAX_SUMMARY_TOKENS: usize = 2000;
const MAX_IDENTIFIER_TOKENS: usize = 1000;

/// The tokens that are allowed for the delimiter tags around a summary.
const SUMMARY_TAG_TOKENS: usize = 16;

/// Identifiers are taken from this much of the newest dropped text.
const SEARCHED_BYTES: usize = 256 << 10;

/// A user message that cuecard adds to a history.
pub(super) struct Note {
    pub(super) message: Message,
    pub(super) tokens: usize,
}

/// The notes that a selection may need.
pub(super) struct Notes {
    /// The note for the first gap, which has the summary and the identifiers.
    pub(super) first_gap: Note,
    pub(super) later_gap: Note,
    /// The notes before, between and after the recalled turns.
    pub(super) recall: [Note; 3],
    /// The note that no dropped turn reaches `min_score`.
    pub(super) nothing_relevant: Note,
}

/// The summary that was passed to a call, in the form in which it is sent.
pub(super) struct GivenSummary {
    /// The name of its input.
    pub(super) name: Arc<str>,
    text: String,
    pub(super) tokens: usize,
    pub(super) omitted: Vec<String>,
    pub(super) scan_result: ScanResult,
}

fn max_summary_tokens(budget: usize) -> usize {
    (budget / NOTES_PER_BUDGET).min(MAX_SUMMARY_TOKENS)
}

impl GivenSummary {
    pub(super) fn new(
        name: &Arc<str>,
        text: &str,
        input: usize,
        budget: usize,
        context: BudgetContext<'_>,
    ) -> Self {
        let mut scan_result = ScanResult::default();
        let scan_input = ScanInput { is_history: true, ..ScanInput::new(text, Channel::Document) };
        let text = context.guard_context.scanner_for(&[input]).sanitize(
            &scan_input,
            None,
            &mut scan_result,
        );
        let text = context.escaper.escape(&text, &mut scan_result.escaped_tokens);
        let limit = max_summary_tokens(budget).saturating_sub(SUMMARY_TAG_TOKENS);
        let shortened = shorten_tool_result(&text, "", limit, &context.counter, context.locale);
        let [label, _] = context.locale.gap_labels();
        let text = if scan_result.is_suspect {
            Delimiter::suspect("document", label, &shortened.text, context.locale)
        } else {
            Delimiter::enclose("document", label, &shortened.text)
        };
        Self {
            name: name.clone(),
            tokens: context.counter.text(&text),
            text,
            omitted: shortened.omitted,
            scan_result,
        }
    }
}

impl<'a> Candidates<'a> {
    fn note(&self, text: impl Into<String>) -> Note {
        let message = Message::text(Role::User, text);
        Note { tokens: self.turns.context.counter.message(&message), message }
    }

    fn notes(&self, identifiers: &str) -> Notes {
        let locale = self.turns.context.locale;
        let summary = self.summary.as_ref().map_or("", |summary| &summary.text);
        let parts = [locale.omitted_turns(), summary, identifiers]
            .into_iter()
            .filter(|part| !part.is_empty());
        Notes {
            first_gap: self.note(Vec::from_iter(parts).join("\n")),
            later_gap: self.note(locale.omitted_turns()),
            recall: locale.recall_notes().map(|text| self.note(text)),
            nothing_relevant: self.note(locale.no_relevant_turns()),
        }
    }

    /// Returns the tokens of the note between two recalled turns that are not adjacent.
    pub(super) fn separator_tokens(&self) -> usize {
        self.note(self.turns.context.locale.recall_notes()[1]).tokens
    }

    /// Returns what to set aside for notes, with `list_tokens` for identifiers.
    ///
    /// If turns are dropped, the summary's part does not depend on the summary. A call with one then drops the same
    /// turns as the call without one that it was written for.
    pub(super) fn note_reserve(&self, drops_turns: bool, list_tokens: usize) -> Totals {
        let Notes { first_gap, later_gap, recall: [before, _, after], nothing_relevant } =
            self.notes("");
        let mut tokens = first_gap.tokens;
        if drops_turns {
            let summary = if self.is_summarized { max_summary_tokens(self.budget) } else { 0 };
            let recall = self
                .query
                .as_ref()
                .map_or(0, |_| nothing_relevant.tokens.max(before.tokens + after.tokens));
            tokens =
                tokens.max(later_gap.tokens + summary) + later_gap.tokens + list_tokens + recall;
        }
        let is_delimited = self.is_summarized || (list_tokens > 0 && self.turns.is_delimited);
        Totals {
            tokens,
            turns: 0,
            delimiting: if is_delimited { Delimiting::Declared } else { Delimiting::None },
        }
    }

    /// Returns the most tokens that the list of identifiers may have in a history of at most `ceiling` tokens.
    pub(super) fn max_identifier_tokens(&self, ceiling: usize) -> usize {
        if self.has_results {
            (self.budget / NOTES_PER_BUDGET).min(MAX_IDENTIFIER_TOKENS).min(ceiling / 3)
        } else {
            0
        }
    }

    /// Iterates over the sanitized texts of each turn that `selection` does not send in its place, newest first.
    fn dropped_texts(&self, selection: &Selection<'_>) -> impl Iterator<Item = Vec<String>> {
        let in_place = selection.in_place(&self.groups);
        let dropped =
            self.groups.chronological().into_iter().filter(move |&group| !in_place[group]);
        dropped
            .flat_map(|group| self.groups.all[group].turns.clone())
            .rev()
            .map(|index| self.turns.sanitized_texts(index))
    }

    /// Lists the identifiers of the dropped turns in at most `limit` tokens. Returns the list and its tokens.
    pub(super) fn identifier_list(
        &self,
        selection: &Selection<'_>,
        limit: usize,
    ) -> (String, usize) {
        let context = self.turns.context;
        let enclose = |list: &str| {
            let [_, label] = context.locale.gap_labels();
            if self.turns.is_delimited {
                Delimiter::enclose("document", label, list)
            } else {
                format!("{label}: {list}")
            }
        };
        // The line breaks around the list may take a token each.
        let mut tokens = context.counter.text(&enclose("")) + 2;
        let mut bytes = 0;
        let within_limit = self.dropped_texts(selection).take_while(|texts| {
            let is_within = bytes < SEARCHED_BYTES && tokens < limit;
            bytes += texts.iter().map(String::len).sum::<usize>();
            is_within
        });
        let turns: Vec<_> = within_limit.collect();
        // The turns contribute one identifier each in rotation, so that a long list does not crowd out the others.
        let mut found = Vec::new();
        for texts in &turns {
            let distinct: IndexSet<String> =
                texts.iter().flat_map(|text| identifiers_in(text)).take(limit).collect();
            found.extend(distinct.into_iter().enumerate());
        }
        found.sort_by_key(|(position, _)| *position);
        let mut list = String::new();
        for identifier in
            found.into_iter().map(|(_, identifier)| identifier).collect::<IndexSet<_>>()
        {
            let word = format!(" {}", context.escaper.escape(&identifier, &mut Default::default()));
            let word_tokens = context.counter.without_cache().text(&word);
            if tokens + word_tokens > limit {
                break;
            }
            tokens += word_tokens;
            list += &word;
        }
        if list.is_empty() { (list, 0) } else { (enclose(list.trim_start()), tokens) }
    }

    /// Adds the notes to `selection`, if it has a reserve for them.
    pub(super) fn with_notes(&self, mut selection: Selection<'a>) -> Selection<'a> {
        if selection.added.is_empty() && self.summary.is_none() {
            selection.reserve = Totals::default();
        }
        if selection.reserve.tokens == 0 {
            return selection;
        }
        if self.summary.is_some() {
            // The summary may repeat a value that only its context in a dropped turn shows to be sensitive. Scanning
            // that turn makes the value known, and a known value is masked wherever it appears.
            self.dropped_texts(&selection).count();
        }
        let list_tokens =
            selection.reserve.tokens.saturating_sub(self.note_reserve(true, 0).tokens);
        selection.notes = Some(self.notes(&self.identifier_list(&selection, list_tokens).0));
        selection.note_tokens = self.layout(&selection).iter().map(|slot| slot.note_tokens()).sum();
        selection
    }
}
