//! Plain text and source code, as runs of whole lines that end at a paragraph where they can.

use std::sync::Arc;

use cuecard_core::{Locator, Passage};

/// The most bytes in a chunk: some 350 tokens of English or Chinese. That holds a paragraph or a
/// function, and leaves an 8,000-token window twenty chunks to choose.
pub(crate) const CHUNK_BYTES: usize = 1600;

pub(crate) fn passages(text: &str) -> Vec<Passage> {
    let mut chunker = Chunker::default();
    chunker.push(text, &[]);
    chunker.finish()
}

/// Cuts the stretches of a text, given in order, into passages, and numbers their lines.
#[derive(Default)]
pub(crate) struct Chunker {
    passages: Vec<Passage>,
    lines_seen: usize,
}

impl Chunker {
    /// Adds the next stretch, which starts a line and lies under `headings`.
    pub(crate) fn push(&mut self, mut stretch: &str, headings: &[Arc<str>]) {
        while !stretch.is_empty() {
            let (text, rest) = stretch.split_at(first_lines(stretch));
            stretch = rest;
            let first = self.lines_seen + 1;
            self.lines_seen += text.lines().count();
            if text.trim().is_empty() {
                continue;
            }
            let last = first + text.trim_end().lines().count() - 1;
            let (line, headings) = (Some(first), headings.to_vec());
            let passage = Passage { line, headings, ..Passage::at(Locator::Lines(first, last)) };
            push_parts(&mut self.passages, passage, text);
        }
    }

    pub(crate) fn finish(mut self) -> Vec<Passage> {
        if let [only] = &mut self.passages[..] {
            only.locator = Locator::Document;
        }
        self.passages
    }
}

/// The headings that the text so far lies under.
#[derive(Default)]
pub(crate) struct Trail {
    levels: Vec<usize>,
    titles: Vec<Arc<str>>,
}

impl Trail {
    /// The most bytes of a heading that are repeated with every chunk below it.
    const TITLE_BYTES: usize = 160;

    /// Whether a heading of `level` would lie under all that are open.
    pub(crate) fn deepens(&self, level: usize) -> bool {
        self.levels.last().is_none_or(|&open| open < level)
    }

    pub(crate) fn enter(&mut self, level: usize, title: &str) {
        let outer = self.levels.partition_point(|&open| open < level);
        self.levels.splice(outer.., [level]);
        self.titles.splice(outer.., [title[..title.floor_char_boundary(Self::TITLE_BYTES)].into()]);
    }

    pub(crate) fn titles(&self) -> &[Arc<str>] {
        &self.titles
    }
}

/// The length of the first chunk of `text`. Only a single line can make it longer than the limit.
fn first_lines(text: &str) -> usize {
    if text.len() <= CHUNK_BYTES {
        return text.len();
    }
    let window = &text[..text.floor_char_boundary(CHUNK_BYTES)];
    let after_line = || window.rfind('\n').or_else(|| text.find('\n')).map(|newline| newline + 1);
    // In code, a blank line before an unindented one ends a function and not just a step of it.
    let paragraphs = || window.rmatch_indices("\n\n").map(|(start, _)| start + 2);
    let is_late = |end: &usize| *end >= CHUNK_BYTES / 4;
    paragraphs()
        .take_while(is_late)
        .find(|&end| !text[end..].starts_with([' ', '\t']))
        .or_else(|| paragraphs().next().filter(is_late))
        .or_else(after_line)
        .unwrap_or(text.len())
}

/// Adds `text` as the passage `whole`, or as its numbered parts if it is too long for one chunk.
pub(crate) fn push_parts(passages: &mut Vec<Passage>, whole: Passage, mut text: &str) {
    if first_part(text) == text.len() {
        return passages.push(Passage { text: text.to_owned(), ..whole });
    }
    let mut number = 0;
    while !text.is_empty() {
        let (part, rest) = text.split_at(first_part(text));
        (number, text) = (number + 1, rest);
        passages.push(Passage {
            locator: whole.locator.clone().join(Locator::Part(number)),
            text: part.to_owned(),
            ..whole.clone()
        });
    }
}

/// The length of the first part of `text`: up to the end of a paragraph, a line, a sentence or a word.
pub(crate) fn first_part(text: &str) -> usize {
    // A last line feed stays with its line.
    if text.len() <= CHUNK_BYTES + 1 {
        return text.len();
    }
    let window = &text[..text.floor_char_boundary(CHUNK_BYTES)];
    let after = |stop: &&str| window.rfind(stop).map(|start| start + stop.len());
    let stops = [&["\n\n"][..], &["\n"], &[". ", "。", "! ", "！", "? ", "？"], &[" ", "，", ","]];
    stops
        .iter()
        .filter_map(|stops| stops.iter().filter_map(after).max())
        .find(|&end| end >= CHUNK_BYTES / 4)
        .unwrap_or(window.len())
}
