//! Splits a text into lines, and sends a selection of them with a marker for each gap.

use std::ops::Range;

use cuecard_core::Locator;
use cuecard_tokens::Counter;

use crate::ir::Locale;

/// A longer line is split, so that a text without line breaks can be shortened too.
const MAX_LINE_BYTES: usize = 600;

/// With a small budget, lines are split into parts of one byte per token of it, but no fewer than this.
const MIN_PART_BYTES: usize = 120;

/// A selection stops after this many consecutive parts do not fit.
pub(super) const MAX_MISSES: usize = 32;

/// A tool result that has been shortened.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Shortened {
    /// The text to send.
    pub text: String,
    /// The locator of each part that was left out, such as `lines:40-180` or `$.orders[*].notes`.
    pub omitted: Vec<String>,
}

/// How many tokens a shortened text may have.
#[derive(Clone, Copy)]
pub(super) struct Budget<'a> {
    pub(super) tokens: usize,
    pub(super) counter: &'a Counter<'a>,
    pub(super) locale: Locale,
}

impl Budget<'_> {
    pub(super) fn fits(&self, text: &str) -> bool {
        self.counter.text_within(text, self.tokens).is_some()
    }

    /// Returns what remains after `text` and a line break.
    pub(super) fn after(self, text: &str) -> Self {
        Self { tokens: self.tokens.saturating_sub(self.counter.text(text) + 1), ..self }
    }

    /// Spends the tokens of `text` and `more`, if that many remain. Returns whether they did.
    pub(super) fn spend(&mut self, text: &str, more: usize) -> bool {
        let tokens =
            self.tokens.checked_sub(more).and_then(|limit| self.counter.text_within(text, limit));
        self.tokens -= tokens.map_or(0, |tokens| tokens + more);
        tokens.is_some()
    }
}

/// A line with its line break, or a part of a long line.
pub(super) struct Line<'a> {
    pub(super) text: &'a str,
    /// The line's number, starting from 1.
    pub(super) number: usize,
    /// The offset of `text` in the whole text.
    pub(super) start: usize,
}

/// The lines of a text.
pub(super) struct Lines<'a> {
    pub(super) whole: &'a str,
    pub(super) lines: Vec<Line<'a>>,
}

/// Returns where to split `line`, which is too long: after a sentence, or else a word, or else anywhere.
pub(crate) fn split_point(line: &str, max_bytes: usize) -> usize {
    let head = &line[..line.floor_char_boundary(max_bytes)];
    let after_last =
        |ends: &[&str]| ends.iter().filter_map(|end| Some(head.rfind(end)? + end.len())).max();
    let sentence_end = after_last(&[". ", "。", "！", "？"]).filter(|&end| end > max_bytes / 4);
    sentence_end.or_else(|| after_last(&[" ", "，", ",", "、"])).unwrap_or(head.len())
}

impl<'a> Lines<'a> {
    pub(super) fn new(whole: &'a str, budget: Budget<'_>) -> Self {
        let max_bytes = budget.tokens.clamp(MIN_PART_BYTES, MAX_LINE_BYTES);
        // A limit of a few tokens would otherwise hold nothing but a marker.
        let max_bytes =
            if budget.tokens < MIN_PART_BYTES / 2 { budget.tokens.max(8) } else { max_bytes };
        let mut lines = Vec::new();
        let mut start = 0;
        for (mut rest, number) in whole.split_inclusive('\n').zip(1..) {
            while !rest.is_empty() {
                let text;
                (text, rest) = rest.split_at(if rest.len() > max_bytes {
                    split_point(rest, max_bytes)
                } else {
                    rest.len()
                });
                lines.push(Line { text, number, start });
                start += text.len();
            }
        }
        Self { whole, lines }
    }

    pub(super) fn len(&self) -> usize {
        self.lines.len()
    }

    /// Iterates over the text of each line, without its line break.
    pub(super) fn texts(&self) -> impl Iterator<Item = &'a str> {
        self.lines.iter().map(|line| line.text.trim_end())
    }

    /// Returns the share of the first lines with any text for which `test` is true.
    pub(super) fn share(&self, test: impl Fn(&str) -> bool) -> f32 {
        const SAMPLE: usize = 200;
        let results: Vec<bool> =
            self.texts().filter(|text| !text.is_empty()).take(SAMPLE).map(test).collect();
        results.iter().filter(|passed| **passed).count() as f32 / results.len().max(1) as f32
    }

    /// Keeps as many of the lines at the indices in `order` as fit.
    pub(super) fn select(
        &self,
        order: impl IntoIterator<Item = usize>,
        mut budget: Budget<'_>,
    ) -> Shortened {
        let last_number = self.lines.last().map_or(1, |line| line.number);
        let marker_tokens =
            budget.counter.text(&budget.locale.omitted_lines(last_number - 1, last_number)) + 1;
        budget.tokens = budget.tokens.saturating_sub(marker_tokens);
        let mut is_kept = vec![false; self.len()];
        let mut misses = 0;
        for index in order {
            if is_kept[index] {
                continue;
            }
            let is_edge = |neighbor: Option<usize>| {
                neighbor.and_then(|at| is_kept.get(at)).is_none_or(|kept| *kept)
            };
            // A line in the middle of a gap splits it in two.
            let adds_gap = !is_edge(index.checked_sub(1)) && !is_edge(Some(index + 1));
            is_kept[index] =
                budget.spend(self.lines[index].text, if adds_gap { marker_tokens } else { 0 });
            misses = if is_kept[index] { 0 } else { misses + 1 };
            if misses == MAX_MISSES {
                break;
            }
        }
        let mut text = String::new();
        for (run, is_kept) in runs(&is_kept) {
            if is_kept {
                text.extend(self.lines[run].iter().map(|line| line.text));
            } else {
                let marker = budget
                    .locale
                    .omitted_lines(self.lines[run.start].number, self.lines[run.end - 1].number);
                let line_break = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
                text.extend([line_break, &marker, "\n"]);
            }
        }
        Shortened { text: text.trim_end().to_owned(), omitted: self.locators_of_gaps(&is_kept) }
    }

    /// Returns the locator of each run of lines that is not kept.
    pub(super) fn locators_of_gaps(&self, is_kept: &[bool]) -> Vec<String> {
        let locator = |run: Range<usize>| {
            Locator::Lines(self.lines[run.start].number, self.lines[run.end - 1].number)
        };
        runs(is_kept)
            .filter(|(_, is_kept)| !is_kept)
            .map(|(run, _)| locator(run).to_string())
            .collect()
    }
}

/// Iterates over the runs of equal `flags`.
fn runs(flags: &[bool]) -> impl Iterator<Item = (Range<usize>, bool)> {
    let mut end = 0;
    flags.chunk_by(bool::eq).map(move |run| {
        end += run.len();
        (end - run.len()..end, run[0])
    })
}
