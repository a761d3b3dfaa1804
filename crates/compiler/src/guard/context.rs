//! Puts a chunk of text back into its surroundings, so that the guard finds in it what it would find there.
//!
//! A value may be known only by what stands outside its chunk: its JSON key, the word on the line above, the
//! header of its Markdown table, or the other half of a number that wraps.

use std::borrow::Cow;

use cuecard_core::{Item, Passage, Source};
use cuecard_guard::{CONTEXT, KEY_CONTEXT, holds_armour};

use crate::index::Parsed;

/// The most chunks that one private key is looked for in, on each side.
const KEY_CHUNKS: usize = 16;

/// Every value that can reach over the end of a line, or take its name from there, has a digit this near.
const SEAM_BYTES: usize = 64;

/// The longest line of a table that is read as context.
const LINE_BYTES: usize = 1600;

/// The `text` of the chunk at `index` with what the guard must read on each side, and where it starts there.
pub(super) fn in_context<'t>(
    parsed: &Parsed,
    index: usize,
    text: &'t str,
) -> (Cow<'t, str>, usize) {
    let source = &parsed.source;
    let Some(own) = passage(source, index) else { return (text.into(), 0) };
    let earlier = within_reach(source, (0..index).rev());
    let later = within_reach(source, index + 1..source.len());
    let (mut before, mut after) = (String::new(), String::new());
    if earlier.iter().chain(&later).any(|passage| holds_armour(&passage.text)) {
        for passage in earlier.iter().rev() {
            push_seam(&mut before, passage);
            before += &passage.text;
        }
        after += text;
        for passage in &later {
            push_seam(&mut after, passage);
            after += &passage.text;
        }
        after.drain(..text.len());
    } else {
        let is_json = matches!(source.item(index), Item::Json(_));
        let are_joined = |first: &Passage, second: &Passage| {
            continues(second) || (!is_json && has_digit_at_seam(&first.text, &second.text))
        };
        if let Some(previous) = earlier.first() {
            let last_line = tail(previous.text.trim_end_matches('\n'), LINE_BYTES)
                .rsplit('\n')
                .next()
                .unwrap_or_default();
            let may_be_in_table =
                !is_json && share_separator(last_line, text.lines().next().unwrap_or_default());
            if let Some(opening) =
                may_be_in_table.then(|| parsed.open_tables().get(&index)).flatten()
            {
                before.extend([opening, last_line]);
            } else if are_joined(previous, own) {
                before += tail(&previous.text, CONTEXT);
            }
        }
        if let Some(next) = later.first().filter(|next| are_joined(own, next)) {
            after.extend((!continues(next) && !text.ends_with('\n')).then_some('\n'));
            after += &next.text[..next.text.floor_char_boundary(CONTEXT)];
        }
    }
    push_seam(&mut before, own);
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

/// The chunks at `indexes` that a private key could reach into, the nearest first.
fn within_reach(source: &Source, indexes: impl Iterator<Item = usize>) -> Vec<&Passage> {
    let mut bytes = 0;
    let is_near = |passage: &&Passage| {
        let is_near = bytes < KEY_CONTEXT;
        bytes += passage.text.len();
        is_near
    };
    indexes.take(KEY_CHUNKS).map_while(|index| passage(source, index)).take_while(is_near).collect()
}

/// Whether `passage` is the second or a later part of one line or value.
fn continues(passage: &Passage) -> bool {
    passage.locator.part() > Some(1)
}

/// Adds to `text` what stands between it and `next` in the file.
fn push_seam(text: &mut String, next: &Passage) {
    if continues(next) {
        return;
    }
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
    // Brackets alone say nothing, and most records have no more than that before them.
    if next.lead_in.contains(':') {
        *text += &next.lead_in;
    }
}

fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

fn has_digit_at_seam(first: &str, second: &str) -> bool {
    let head = &second[..second.floor_char_boundary(SEAM_BYTES)];
    tail(first, SEAM_BYTES).contains(char::is_numeric) || head.contains(char::is_numeric)
}

/// Whether two lines could be rows of one table.
fn share_separator(first: &str, second: &str) -> bool {
    ['|', '\t', ';', ',']
        .into_iter()
        .any(|separator| first.contains(separator) && second.contains(separator))
}
