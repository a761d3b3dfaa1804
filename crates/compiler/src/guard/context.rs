//! Adds the surrounding text to a chunk, so that the guard finds what it would find in the whole
//! file.
//!
//! A sensitive value may only be recognizable from text outside its chunk: its JSON key, a label on
//! the previous line, the header of its Markdown table, or the other half of a number that wraps.

use std::borrow::Cow;

use cuecard_core::{Item, Passage, Source};
use cuecard_guard::{PRIVATE_KEY_CONTEXT_BYTES, SCAN_CONTEXT_BYTES, contains_private_key_marker};

use crate::index::IndexedSource;

/// The maximum number of chunks on each side that are searched for the rest of a private key.
const KEY_CHUNKS: usize = 16;

/// Any value that wraps across lines, or is labeled on the previous line, has a digit within this
/// many bytes of the line break.
const BOUNDARY_BYTES: usize = 64;

/// The maximum length of a table line that is used as context.
const LINE_BYTES: usize = 1600;

/// Returns the `text` of the chunk at `index` with the context that the guard needs on each side,
/// and the offset of `text` in the result.
pub(super) fn with_surrounding_text<'t>(
    indexed: &IndexedSource,
    index: usize,
    text: &'t str,
) -> (Cow<'t, str>, usize) {
    let source = &indexed.source;
    let Some(current) = passage(source, index) else { return (text.into(), 0) };
    let earlier = nearby_passages(source, (0..index).rev());
    let later = nearby_passages(source, index + 1..source.len());
    let mut before = String::new();
    let mut after = String::new();
    if earlier.iter().chain(&later).any(|passage| contains_private_key_marker(&passage.text)) {
        for passage in earlier.iter().rev() {
            push_separator(&mut before, passage);
            before += &passage.text;
        }
        after += text;
        for passage in &later {
            push_separator(&mut after, passage);
            after += &passage.text;
        }
        after.drain(..text.len());
    } else {
        let is_json = matches!(source.item(index), Item::Json(_));
        let are_joined = |first: &Passage, second: &Passage| {
            is_continuation(second)
                || (!is_json && has_digit_near_boundary(&first.text, &second.text))
        };
        if let Some(previous) = earlier.first() {
            let last_line = tail(previous.text.trim_end_matches('\n'), LINE_BYTES)
                .rsplit('\n')
                .next()
                .unwrap_or_default();
            let may_be_in_table =
                !is_json && share_separator(last_line, text.lines().next().unwrap_or_default());
            if may_be_in_table && let Some(opening) = indexed.open_tables().get(&index) {
                before.extend([opening, last_line]);
            } else if are_joined(previous, current) {
                before += tail(&previous.text, SCAN_CONTEXT_BYTES);
            }
        }
        if let Some(next) = later.first().filter(|next| are_joined(current, next)) {
            if !is_continuation(next) && !text.ends_with('\n') {
                after.push('\n');
            }
            after += &next.text[..next.text.floor_char_boundary(SCAN_CONTEXT_BYTES)];
        }
    }
    push_separator(&mut before, current);
    if before.is_empty() && after.is_empty() {
        return (text.into(), 0);
    }
    ([&before, text, &after].concat().into(), before.len())
}

fn passage(source: &Source, index: usize) -> Option<&Passage> {
    match source.item(index) {
        Item::Passage(passage) | Item::Json(passage) => Some(passage),
        _ => None,
    }
}

/// Returns the chunks at `indexes` that are close enough to hold part of the same private key,
/// nearest first.
fn nearby_passages(source: &Source, indexes: impl Iterator<Item = usize>) -> Vec<&Passage> {
    let mut bytes = 0;
    let is_near = |passage: &&Passage| {
        let is_near = bytes < PRIVATE_KEY_CONTEXT_BYTES;
        bytes += passage.text.len();
        is_near
    };
    indexes.take(KEY_CHUNKS).map_while(|index| passage(source, index)).take_while(is_near).collect()
}

/// Whether `passage` is the second or a later part of one line or value.
fn is_continuation(passage: &Passage) -> bool {
    passage.locator.part() > Some(1)
}

/// Appends the text that separates `text` from `next` in the file.
fn push_separator(text: &mut String, next: &Passage) {
    if is_continuation(next) {
        return;
    }
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    // Add the lead-in only if it contains a key. Most records are preceded only by brackets.
    if next.preceding_keys.contains(':') {
        *text += &next.preceding_keys;
    }
}

fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

fn has_digit_near_boundary(first: &str, second: &str) -> bool {
    let head = &second[..second.floor_char_boundary(BOUNDARY_BYTES)];
    tail(first, BOUNDARY_BYTES).contains(char::is_numeric) || head.contains(char::is_numeric)
}

/// Whether two lines could be rows of one table.
fn share_separator(first: &str, second: &str) -> bool {
    ['|', '\t', ';', ',']
        .into_iter()
        .any(|separator| first.contains(separator) && second.contains(separator))
}
