//! A text as a model would understand it: escapes read, look-alike and wide letters made plain, and
//! invisible characters gone. Detectors see only this, and their spans are mapped back.

mod encoded;
mod escape;
mod fold;

use std::borrow::Cow;
use std::ops::Range;

pub(crate) use self::encoded::decoded_runs;
use crate::invisible::colour_code;

pub(crate) struct View<'a> {
    /// Letter case is kept, since keys depend on it.
    pub(crate) text: Cow<'a, str>,
    edits: Vec<Edit>,
}

/// One stretch of the original, and what stands for it in the view.
struct Edit {
    original: Range<usize>,
    view: Range<usize>,
}

impl<'a> View<'a> {
    pub(crate) fn new(original: &'a str) -> Self {
        let (mut text, mut edits, mut plain) = (String::new(), Vec::new(), String::new());
        let (bytes, mut copied, mut at) = (original.as_bytes(), 0, 0);
        while let Some(skipped) = bytes[at..].iter().position(|&byte| may_change(byte)) {
            at += skipped;
            let rest = &original[at..];
            let (c, length, is_escape) = match (escape::read(rest), rest.chars().next()) {
                (Some((c, length)), _) => (c, length, true),
                (None, first) => first.map_or((' ', 1, false), |c| (c, c.len_utf8(), false)),
            };
            let length = length + if c == '\u{1b}' { colour_code(&rest[length..]) } else { 0 };
            // One that is spelt out stays in the text, and parts what is on each side of it.
            let c = if is_escape && c.is_ascii_control() && c != '\n' { ' ' } else { c };
            plain.clear();
            let is_folded = fold::push_plain(c, &mut plain);
            if is_folded || is_escape {
                plain.extend((!is_folded).then_some(c));
                text.reserve(original.len() - copied);
                text.push_str(&original[copied..at]);
                copied = at + length;
                edits.push(Edit {
                    original: at..copied,
                    view: text.len()..text.len() + plain.len(),
                });
                text.push_str(&plain);
            }
            at += length;
        }
        let text =
            if edits.is_empty() { original.into() } else { (text + &original[copied..]).into() };
        Self { text, edits }
    }

    /// The stretch of the original that `span` of the view was made from.
    pub(crate) fn original(&self, span: &Range<usize>) -> Range<usize> {
        let last = |count: usize| self.edits[..count].last();
        let start = match last(self.edits.partition_point(|edit| edit.view.start <= span.start)) {
            Some(edit) if span.start < edit.view.end => edit.original.start,
            Some(edit) => edit.original.end + span.start - edit.view.end,
            None => span.start,
        };
        let end = match last(self.edits.partition_point(|edit| edit.view.start < span.end)) {
            Some(edit) => edit.original.end + span.end.saturating_sub(edit.view.end),
            None => span.end,
        };
        start..end.max(start)
    }
}

/// Whether a character that starts with `byte` can differ in the view. Most Han starts with E4 to E9.
fn may_change(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < 256 {
            table[byte] = matches!(byte as u8,
                0..=8 | 0x0b | 0x0e..=0x1f | 0x7f | b'\\' | b'%' | b'&' | 0xc2..=0xe3 | 0xef..);
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}
