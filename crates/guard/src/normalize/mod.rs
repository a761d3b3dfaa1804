//! Normalizes a text to what a model would understand: escape sequences are decoded, homoglyphs and
//! full-width letters are folded, and invisible characters are removed. Detectors see only the
//! normalized text, and their spans are mapped back to the original.

mod encoded;
mod escape;
mod fold;

use std::borrow::Cow;
use std::ops::Range;

pub(crate) use self::encoded::decoded_runs;
use crate::invisible::ansi_escape_length;

/// A normalized text, with the edits needed to map its spans back to the original.
pub(crate) struct NormalizedText<'a> {
    /// The normalized text. Case is preserved, because detecting API keys depends on it.
    pub(crate) text: Cow<'a, str>,
    edits: Vec<Edit>,
}

/// A span of the original text and the span that replaces it in the normalized text.
struct Edit {
    original: Range<usize>,
    normalized: Range<usize>,
}

impl<'a> NormalizedText<'a> {
    pub(crate) fn new(original: &'a str) -> Self {
        let mut text = String::new();
        let mut edits = Vec::new();
        let mut replacement = String::new();
        let bytes = original.as_bytes();
        let mut copied = 0;
        let mut at = 0;
        while let Some(skipped) = bytes[at..].iter().position(|&byte| may_change(byte)) {
            at += skipped;
            let rest = &original[at..];
            let escape = escape::decode(rest);
            let is_escape = escape.is_some();
            let first_char = || rest.chars().next().map_or((' ', 1), |c| (c, c.len_utf8()));
            let (mut c, mut length) = escape.unwrap_or_else(first_char);
            if c == '\u{1b}' {
                length += ansi_escape_length(&rest[length..]);
            }
            // An escaped control character stays visible in the text, so it acts as a separator.
            if is_escape && c.is_ascii_control() && c != '\n' {
                c = ' ';
            }
            replacement.clear();
            let is_folded = fold::push_folded(c, &mut replacement);
            if is_folded || is_escape {
                if !is_folded {
                    replacement.push(c);
                }
                text.reserve(original.len() - copied);
                text.push_str(&original[copied..at]);
                copied = at + length;
                edits.push(Edit {
                    original: at..copied,
                    normalized: text.len()..text.len() + replacement.len(),
                });
                text.push_str(&replacement);
            }
            at += length;
        }
        let text =
            if edits.is_empty() { original.into() } else { (text + &original[copied..]).into() };
        Self { text, edits }
    }

    /// Maps a `span` of the normalized text back to the original text.
    pub(crate) fn original(&self, span: &Range<usize>) -> Range<usize> {
        let edits_up_to_start =
            self.edits.partition_point(|edit| edit.normalized.start <= span.start);
        let start = match self.edits[..edits_up_to_start].last() {
            Some(edit) if span.start < edit.normalized.end => edit.original.start,
            Some(edit) => edit.original.end + span.start - edit.normalized.end,
            None => span.start,
        };
        let edits_before_end = self.edits.partition_point(|edit| edit.normalized.start < span.end);
        let end = match self.edits[..edits_before_end].last() {
            Some(edit) => edit.original.end + span.end.saturating_sub(edit.normalized.end),
            None => span.end,
        };
        start..end.max(start)
    }
}

/// Whether normalization can change a character whose first UTF-8 byte is `byte`. Most Han
/// characters start with E4 to E9, and are skipped.
fn may_change(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let mut table = [false; 256];
        let mut byte = 0;
        while byte < 256 {
            table[byte] = matches!(byte as u8,
                0..=8 | 0x0b | 0x0e..=0x1f | 0x7f | b'\\' | b'%' | b'&' | 0xc2..=0xe3 | 0xef..);
            byte += 1;
        }
        table
    };
    TABLE[usize::from(byte)]
}
