//! Splits plain text and source code into chunks of whole lines, at paragraph breaks if possible.

use std::ops::Range;
use std::sync::Arc;

use cuecard_core::{Locator, Passage};

/// The maximum size of a chunk, which is about 350 tokens of English or Chinese. This is enough for
/// a paragraph or a function, and twenty such chunks fit in an 8,000-token context window.
pub(crate) const CHUNK_BYTES: usize = 1600;

pub(crate) fn passages(text: &str) -> Vec<Passage> {
    let mut chunker = Chunker::default();
    chunker.push(text, &[], &[]);
    let mut passages = chunker.take_passages();
    name_only_passage(&mut passages);
    passages
}

/// Splits consecutive sections of a text into passages, and tracks their line numbers.
#[derive(Default)]
pub(crate) struct Chunker {
    passages: Vec<Passage>,
    lines_seen: usize,
}

impl Chunker {
    /// Adds the next section, which must begin at the start of a line and is under `headings`. No
    /// chunk ends inside one of the sorted `unbreakable` ranges, which are shorter than a chunk.
    pub(crate) fn push(
        &mut self,
        section: &str,
        headings: &[Arc<str>],
        unbreakable: &[Range<usize>],
    ) {
        let mut start = 0;
        while start < section.len() {
            let mut end = start + first_lines(&section[start..]);
            if let Some(range) =
                unbreakable.get(unbreakable.partition_point(|range| range.end <= end))
                && range.start < end
            {
                end = if range.start > start { range.start } else { range.end };
            }
            let text = &section[start..end];
            start = end;
            let first = self.lines_seen + 1;
            self.lines_seen += text.lines().count();
            if text.trim().is_empty() {
                continue;
            }
            let last = first + text.trim_end().lines().count() - 1;
            let line = Some(first);
            let headings = headings.to_vec();
            let passage = Passage { line, headings, ..Passage::at(Locator::Lines(first, last)) };
            push_parts(&mut self.passages, passage, text);
        }
    }

    /// Counts the lines of `text`, which is not split into passages. Returns the number of its first.
    pub(crate) fn skip(&mut self, text: &str) -> usize {
        let first = self.lines_seen + 1;
        self.lines_seen += text.lines().count();
        first
    }

    /// Removes and returns the passages so far.
    pub(crate) fn take_passages(&mut self) -> Vec<Passage> {
        std::mem::take(&mut self.passages)
    }
}

/// Gives the locator `document` to a passage that is the whole text.
pub(crate) fn name_only_passage(passages: &mut [Passage]) {
    if let [only] = passages {
        only.locator = Locator::Document;
    }
}

/// The headings that enclose the current position in a document, outermost first.
#[derive(Default)]
pub(crate) struct HeadingPath {
    levels: Vec<usize>,
    titles: Vec<Arc<str>>,
}

impl HeadingPath {
    /// The maximum length of a heading as it is repeated with every chunk below it.
    const TITLE_BYTES: usize = 160;

    /// Returns whether a heading of `level` would be nested under all the current headings.
    pub(crate) fn is_subheading(&self, level: usize) -> bool {
        self.levels.last().is_none_or(|&open| open < level)
    }

    /// Adds a heading, replacing any current headings at the same or a deeper level.
    pub(crate) fn enter(&mut self, level: usize, title: &str) {
        let outer = self.levels.partition_point(|&open| open < level);
        self.levels.splice(outer.., [level]);
        self.titles.splice(outer.., [Self::shortened(title)]);
    }

    /// Returns as much of `title` as is repeated with every chunk below it.
    pub(crate) fn shortened(title: &str) -> Arc<str> {
        title[..title.floor_char_boundary(Self::TITLE_BYTES)].into()
    }

    pub(crate) fn titles(&self) -> &[Arc<str>] {
        &self.titles
    }
}

/// Returns the length of the first chunk of `text`. It exceeds the limit only if one line does.
fn first_lines(text: &str) -> usize {
    if text.len() <= CHUNK_BYTES {
        return text.len();
    }
    let window = &text[..text.floor_char_boundary(CHUNK_BYTES)];
    let after_line = || window.rfind('\n').or_else(|| text.find('\n')).map(|newline| newline + 1);
    // In code, a blank line before an unindented line usually ends a function, so prefer that
    // break.
    let paragraphs = || window.rmatch_indices("\n\n").map(|(start, _)| start + 2);
    let is_long_enough = |end: &usize| *end >= CHUNK_BYTES / 4;
    paragraphs()
        .take_while(is_long_enough)
        .find(|&end| !text[end..].starts_with([' ', '\t']))
        .or_else(|| paragraphs().next().filter(is_long_enough))
        .or_else(after_line)
        .unwrap_or(text.len())
}

/// Appends `text` as the passage `whole`, or as numbered parts if it is too long for one chunk.
pub(crate) fn push_parts(passages: &mut Vec<Passage>, whole: Passage, mut text: &str) {
    if first_part(text) == text.len() {
        return passages.push(Passage { text: text.to_owned(), ..whole });
    }
    let mut number = 0;
    while !text.is_empty() {
        let (part, rest) = text.split_at(first_part(text));
        number += 1;
        text = rest;
        passages.push(Passage {
            locator: whole.locator.clone().join(Locator::Part(number)),
            text: part.to_owned(),
            ..whole.clone()
        });
    }
}

/// Returns the length of the first part of `text`, which ends after a paragraph, line, sentence or
/// word, in that order of preference.
pub(crate) fn first_part(text: &str) -> usize {
    // Allow one extra byte, so that a final line feed stays with its line.
    if text.len() <= CHUNK_BYTES + 1 {
        return text.len();
    }
    let window = &text[..text.floor_char_boundary(CHUNK_BYTES)];
    let after = |delimiter: &&str| window.rfind(delimiter).map(|start| start + delimiter.len());
    let delimiters =
        [&["\n\n"][..], &["\n"], &[". ", "。", "! ", "！", "? ", "？"], &[" ", "，", ","]];
    delimiters
        .iter()
        .filter_map(|delimiters| delimiters.iter().filter_map(after).max())
        .find(|&end| end >= CHUNK_BYTES / 4)
        .unwrap_or(window.len())
}
