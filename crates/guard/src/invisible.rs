//! Control and invisible characters. Those that join a script or an emoji, or set the direction of
//! right-to-left text, are part of the text and stay.

use std::cell::LazyCell;

use crate::kind::{Hit, Kind};

/// The longest tag of a region's flag, as `gbsct` is Scotland's.
const FLAG_TAGS: usize = 6;

pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c,
        '\0'..='\u{8}' | '\u{b}' | '\u{e}'..='\u{1f}' | '\u{7f}'..='\u{9f}' | '\u{ad}' | '\u{34f}' | '\u{61c}'
        | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}' | '\u{ffa0}'
        | '\u{fff9}'..='\u{fffb}' | '\u{e0000}'..='\u{e01ef}')
}

/// The length of the terminal's code, such as `[32m`, that `text` after an escape character starts with.
pub(crate) fn colour_code(text: &str) -> usize {
    let Some(rest) = text.strip_prefix('[') else { return 0 };
    let numbers =
        rest.bytes().take(32).take_while(|byte| matches!(byte, b'0'..=b'9' | b';' | b'?')).count();
    if rest[numbers..].starts_with(|c: char| c.is_ascii_alphabetic()) { numbers + 2 } else { 0 }
}

/// What is left of `span` once it is cleaned. Taking out a separator must not make one value of two.
pub(crate) fn remnant(text: &str, span: &std::ops::Range<usize>) -> &'static str {
    let is_digit = |c: char| c.is_ascii_digit();
    match text.as_bytes()[span.start] {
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

/// Adds a hit for each run of characters that serve nothing.
pub(crate) fn find(text: &str, hits: &mut Vec<Hit>) {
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
        at += if c == '\u{1b}' { colour_code(&text[at..]) } else { 0 };
        let (previous, next) = (before.chars().next_back(), text[at..].chars().next());
        let beside = |is: fn(char) -> bool| [previous, next].into_iter().flatten().any(is);
        let serves = match c {
            '\u{200d}' if previous.is_some_and(is_emoji) && next.is_some_and(is_emoji) => true,
            '\u{200c}' | '\u{200d}' | '\u{34f}' | '\u{180e}' => beside(is_joined),
            '\u{200b}' | '\u{2060}' => {
                beside(|c| matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'))
            }
            // Line ends of other systems. Taking one out would join two words.
            '\u{b}' | '\u{85}' => true,
            // One selector picks a form of the sign before it. Several spell out hidden bytes.
            '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}' => {
                next == Some('\u{20e3}')
                    || previous.is_some_and(|c| !c.is_ascii() && !is_invisible(c))
            }
            '\u{61c}'
            | '\u{200e}'
            | '\u{200f}'
            | '\u{202a}'..='\u{202c}'
            | '\u{2066}'..='\u{2069}' => *has_right_to_left,
            _ if previous == Some('🏴')
                && let Some(length) = flag_tag(rest) =>
            {
                at = before.len() + length;
                true
            }
            _ => false,
        };
        match hits.last_mut() {
            _ if serves => {}
            Some(Hit { kind: Kind::Invisible, span, .. })
                if span.end == before.len() && !matches!(c, '\u{1c}'..='\u{1f}') =>
            {
                span.end = at;
            }
            _ => hits.push(Hit::new(Kind::Invisible, "invisible", before.len()..at)),
        }
    }
}

fn flag_tag(text: &str) -> Option<usize> {
    let is_letter = |c: &char| matches!(c, '\u{e0030}'..='\u{e0039}' | '\u{e0061}'..='\u{e007a}');
    let length = 4 * text.chars().take(FLAG_TAGS).take_while(is_letter).count();
    text[length..].starts_with('\u{e007f}').then_some(length + 4)
}

fn is_emoji(c: char) -> bool {
    matches!(c, '\u{2190}'..='\u{2bff}' | '\u{fe0f}' | '\u{1f000}'..='\u{1faff}')
}

/// Hebrew to Mongolian: the scripts whose letters change shape by their neighbours.
fn is_joined(c: char) -> bool {
    !is_invisible(c)
        && (matches!(c, '\u{900}'..='\u{109f}' | '\u{1780}'..='\u{18af}') || is_right_to_left(c))
}

fn is_right_to_left(c: char) -> bool {
    c != '\u{61c}'
        && matches!(c, '\u{590}'..='\u{8ff}' | '\u{fb1d}'..='\u{fdff}' | '\u{fe70}'..='\u{fefc}')
}
