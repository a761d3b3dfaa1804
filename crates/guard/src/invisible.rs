//! Detects control and invisible characters.
//!
//! Characters that the text needs are not reported: joiners within a script or an emoji, and
//! direction marks in right-to-left text.

use std::cell::LazyCell;

use crate::kind::{Hit, Kind};

/// The maximum number of tag characters in a regional flag emoji. Scotland's flag, for example, is
/// tagged `gbsct`.
const MAX_FLAG_TAGS: usize = 6;

/// Whether `c` is a control or formatting character that is not displayed. Ordinary white space is
/// not.
pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c,
        '\0'..='\u{8}' | '\u{b}' | '\u{e}'..='\u{1f}' | '\u{7f}'..='\u{9f}' | '\u{ad}' | '\u{34f}' | '\u{61c}'
        | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}'
        | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e01ef}')
}

/// Returns the length of the ANSI escape sequence, such as `[32m`, at the start of `text`, or 0 if
/// there is none. `text` begins just after the escape character.
pub(crate) fn ansi_escape_length(text: &str) -> usize {
    let Some(rest) = text.strip_prefix('[') else { return 0 };
    let numbers =
        rest.bytes().take(32).take_while(|byte| matches!(byte, b'0'..=b'9' | b';' | b'?')).count();
    if rest[numbers..].starts_with(|c: char| c.is_ascii_alphabetic()) { numbers + 2 } else { 0 }
}

/// Returns the text that replaces the invisible characters at `span`. A separator becomes white
/// space, because deleting it would join two values into one.
pub(crate) fn replacement(text: &str, span: &std::ops::Range<usize>) -> &'static str {
    let is_digit = |c: char| c.is_ascii_digit();
    match text.as_bytes()[span.start] {
        // The ASCII file, group and record separators, and then the unit separator.
        0x1c..=0x1e => "\n",
        0x1f => "\t",
        0..=0x08
            if text[..span.start].ends_with(is_digit) && text[span.end..].starts_with(is_digit) =>
        {
            "\t"
        }
        _ => "",
    }
}

/// Adds a hit for each run of invisible characters that the text does not need.
pub(crate) fn find(text: &str, hits: &mut Vec<Hit>) {
    // These are the first UTF-8 bytes of all invisible characters.
    let may_start = |byte: u8| matches!(byte, 0..=8 | 0x0b | 0x0e..=0x1f | 0x7f | 0xc2 | 0xcd | 0xd8 | 0xe1..=0xe3 | 0xef | 0xf3);
    let has_right_to_left = LazyCell::new(|| text.contains(is_right_to_left));
    let mut at = 0;
    while let Some(skipped) = text.as_bytes()[at..].iter().position(|&byte| may_start(byte)) {
        let (before, rest) = text.split_at(at + skipped);
        let Some(c) = rest.chars().next() else { break };
        at = before.len() + c.len_utf8();
        if !is_invisible(c) {
            continue;
        }
        if c == '\u{1b}' {
            at += ansi_escape_length(&text[at..]);
        }
        let previous = before.chars().next_back();
        let next = text[at..].chars().next();
        let is_next_to =
            |predicate: fn(char) -> bool| [previous, next].into_iter().flatten().any(predicate);
        let is_needed = match c {
            // Joiners combine emoji, and control the shapes of letters in some scripts.
            '\u{200d}' if previous.is_some_and(is_emoji) && next.is_some_and(is_emoji) => true,
            '\u{200c}' | '\u{200d}' | '\u{34f}' | '\u{180e}' => is_next_to(is_joining_script),
            // Thai, Khmer and their neighbours mark word boundaries with zero-width characters.
            '\u{200b}' | '\u{2060}' => {
                is_next_to(|c| matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'))
            }
            // These are line endings on other systems, so removing one would join two words.
            '\u{b}' | '\u{85}' => true,
            // A single variation selector picks a form of the preceding character. A sequence of
            // them can encode hidden bytes.
            '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}' => {
                next == Some('\u{20e3}')
                    || previous.is_some_and(|c| !c.is_ascii() && !is_invisible(c))
            }
            // Direction marks, embeddings and isolates.
            '\u{61c}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{202a}'..='\u{202c}'
            | '\u{2066}'..='\u{2069}' => *has_right_to_left,
            _ if previous == Some('🏴')
                && let Some(length) = flag_tag_length(rest) =>
            {
                at = before.len() + length;
                true
            }
            _ => false,
        };
        if is_needed {
            continue;
        }
        match hits.last_mut() {
            Some(Hit { kind: Kind::Invisible, span, .. })
                if span.end == before.len() && !matches!(c, '\u{1c}'..='\u{1f}') =>
            {
                span.end = at;
            }
            _ => hits.push(Hit::new(Kind::Invisible, "invisible", before.len()..at)),
        }
    }
}

/// Returns the length in bytes of the flag emoji tag sequence at the start of `text`, if there is
/// one.
fn flag_tag_length(text: &str) -> Option<usize> {
    let is_letter = |c: &char| matches!(c, '\u{e0030}'..='\u{e0039}' | '\u{e0061}'..='\u{e007a}');
    let length = 4 * text.chars().take(MAX_FLAG_TAGS).take_while(is_letter).count();
    text[length..].starts_with('\u{e007f}').then_some(length + 4)
}

fn is_emoji(c: char) -> bool {
    matches!(c, '\u{2190}'..='\u{2bff}' | '\u{fe0f}' | '\u{1f000}'..='\u{1faff}')
}

/// Whether `c` belongs to a script whose letters change shape according to their neighbours. These
/// range from Hebrew to Mongolian.
fn is_joining_script(c: char) -> bool {
    !is_invisible(c)
        && (matches!(c, '\u{900}'..='\u{109f}' | '\u{1780}'..='\u{18af}') || is_right_to_left(c))
}

fn is_right_to_left(c: char) -> bool {
    c != '\u{61c}'
        && matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
}
