//! Folds a character to its plain form, removing accents, width variants and homoglyphs.

use std::sync::OnceLock;

use cuecard_core::is_unspaced;
use unicode_normalization::char::{decompose_compatible, is_combining_mark};

use crate::invisible::is_invisible;

/// The end of the Latin, Greek, Cyrillic and Armenian blocks. These contain the letters that look
/// like ASCII, and whole texts are written in them, so their folded forms are cached.
const CACHED_CODE_POINTS: usize = 0x590;

/// Appends the folded form of `c` to `out` and returns `true`, or returns `false` if `c` needs no
/// folding.
pub(super) fn push_folded(c: char, out: &mut String) -> bool {
    static FORMS: [OnceLock<Option<Box<str>>>; CACHED_CODE_POINTS] =
        [const { OnceLock::new() }; CACHED_CODE_POINTS];
    let shifted = |offset: u32| char::from_u32(u32::from(c) - offset);
    match c {
        // Unicode tag characters are invisible copies of ASCII.
        '\u{e0020}'..='\u{e007e}' if let Some(ascii) = shifted(0xe0000) => out.push(ascii),
        // Full-width forms of ASCII.
        '！'..='～' if let Some(ascii) = shifted(0xfee0) => out.push(ascii),
        '‘' | '’' | 'ʼ' => out.push('\''),
        '“' | '”' | '„' | '«' | '»' | '「' | '」' | '『' | '』' => out.push('"'),
        '【' => out.push('['),
        '】' => out.push(']'),
        '\u{2010}'..='\u{2013}' | '−' => out.push('-'),
        '\u{85}' | '\u{2028}' | '\u{2029}' | '\u{b}' => out.push('\n'),
        _ if is_invisible(c) => {}
        // These scripts are left alone. Apart from Greek and Cyrillic, disguised letters mostly
        // come from the symbol blocks.
        _ if c.is_ascii()
            || is_unspaced(c)
            || matches!(c, '\u{590}'..='\u{1cff}' | '、' | '。') =>
        {
            return false;
        }
        _ => match FORMS.get(c as usize) {
            Some(form) => match form.get_or_init(|| folded_form(c).map(String::into_boxed_str)) {
                Some(form) => out.push_str(form),
                None => return false,
            },
            None => match folded_form(c) {
                Some(form) => out.push_str(&form),
                None => return false,
            },
        },
    }
    true
}

/// Returns `c` decomposed, without accents and with homoglyphs replaced, or `None` if it stays as
/// it is.
fn folded_form(c: char) -> Option<String> {
    let mut parts = Vec::new();
    decompose_compatible(c, |part| {
        if !is_combining_mark(part) {
            parts.push(part);
        }
    });
    // Leave long expansions alone: a single Arabic ligature can stand for a whole phrase.
    if parts.len() > 4 {
        return None;
    }
    let form: String = parts.into_iter().map(fold_homoglyph).collect();
    form.chars().ne([c]).then_some(form)
}

/// Returns the ASCII letter that `c` resembles according to Unicode's table of confusables, or else
/// `c` in lowercase.
fn fold_homoglyph(c: char) -> char {
    if c.is_ascii() || !c.is_alphabetic() {
        return c;
    }
    let ascii = |c: char| {
        let skeleton: String = unicode_security::skeleton(c.encode_utf8(&mut [0; 4])).collect();
        skeleton.parse().ok().filter(char::is_ascii_alphabetic)
    };
    // Start from the lowercase form, so that both cases of a Russian word fold to the same letters.
    let lower = c.to_lowercase().next().unwrap_or(c);
    let upper = lower.to_uppercase().next().unwrap_or(c);
    ascii(lower).or_else(|| ascii(upper)).unwrap_or(lower)
}
