//! The plain form of one character.

use std::sync::OnceLock;

use cuecard_core::is_unspaced;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

use crate::invisible::is_invisible;

/// Latin, Greek, Cyrillic and Armenian end here. They have the letters that pass for ASCII, and whole
/// texts are written in them, so each one's form is worked out only once.
const ALPHABETS: usize = 0x590;

/// Adds what stands for `c` and says so, unless `c` is plain already.
pub(super) fn push_plain(c: char, out: &mut String) -> bool {
    static FORMS: [OnceLock<Option<Box<str>>>; ALPHABETS] = [const { OnceLock::new() }; ALPHABETS];
    let shifted = |by: u32| char::from_u32(u32::from(c) - by);
    match c {
        // Unicode's tag characters are ASCII that nothing shows.
        '\u{e0020}'..='\u{e007e}' => out.extend(shifted(0xe0000)),
        '！'..='～' => out.extend(shifted(0xfee0)),
        '‘' | '’' | 'ʼ' => out.push('\''),
        '“' | '”' | '„' | '«' | '»' | '「' | '」' | '『' | '』' => out.push('"'),
        '【' => out.push('['),
        '】' => out.push(']'),
        '\u{2010}'..='\u{2013}' | '−' => out.push('-'),
        '\u{85}' | '\u{2028}' | '\u{2029}' | '\u{b}' => out.push('\n'),
        _ if is_invisible(c) => {}
        // Greek and Cyrillic aside, letters are most often dressed up as signs.
        _ if c.is_ascii()
            || is_unspaced(c)
            || matches!(c, '\u{590}'..='\u{1cff}' | '、' | '。') =>
        {
            return false;
        }
        _ => match FORMS.get(c as usize) {
            Some(form) => match form.get_or_init(|| plain(c).map(String::into_boxed_str)) {
                Some(form) => out.push_str(form),
                None => return false,
            },
            None => match plain(c) {
                Some(form) => out.push_str(&form),
                None => return false,
            },
        },
    }
    true
}

fn plain(c: char) -> Option<String> {
    let mut parts = Vec::new();
    decompose_compatible(c, |part| parts.extend((!is_combining_mark(part)).then_some(part)));
    // One Arabic ligature stands for a whole phrase.
    let form: String =
        Some(parts).filter(|parts| parts.len() <= 4)?.into_iter().map(look_alike).collect();
    form.chars().ne([c]).then_some(form)
}

/// The ASCII letter that `c` passes for, by Unicode's table of confusables; else `c` in lower case.
fn look_alike(c: char) -> char {
    if c.is_ascii() || !c.is_alphabetic() {
        return c;
    }
    let ascii = |c: char| {
        let skeleton: String = unicode_security::skeleton(c.encode_utf8(&mut [0; 4])).collect();
        skeleton.parse().ok().filter(char::is_ascii_alphabetic)
    };
    // Through the lower case, so that both cases of a Russian word fold alike.
    let lower = c.to_lowercase().next().unwrap_or(c);
    let upper = lower.to_uppercase().next().unwrap_or(c);
    ascii(lower).or_else(|| ascii(upper)).unwrap_or(lower)
}
