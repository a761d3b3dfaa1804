//! Joins wrapped lines, and words that are hyphenated across a line break.
//!
//! The hyphen may come from typesetting, as in `infor-mation`, or be part of the word, as in
//! `well-known`. The document's words serve as the dictionary. The hyphen is removed if the joined
//! word appears elsewhere, or if the document is known to hyphenate and the part after the hyphen
//! is not a word.

use foldhash::HashMap;
use unicode_bidi::BidiInfo;

use crate::inline::is_unspaced_script;

/// The placeholder for a hyphen at the end of a line, until the whole document has been read.
const BREAK: char = '\u{ad}';

/// Appends `line` to `text`, which it continues after a line wrap.
pub(super) fn push_wrapped(text: &mut String, line: &str) {
    let is_wide = |c: char| {
        is_unspaced_script(c) || matches!(c, '\u{3000}'..='\u{303f}' | '\u{ff00}'..='\u{ffef}')
    };
    match text.strip_suffix('-') {
        Some(stem)
            if stem.ends_with(char::is_alphabetic) && line.starts_with(char::is_lowercase) =>
        {
            text.pop();
            text.push(BREAK);
        }
        Some(stem) if stem.ends_with(char::is_alphanumeric) => {}
        _ if text.ends_with(is_wide) && line.starts_with(is_wide) => {}
        _ => text.push(' '),
    }
    text.push_str(line);
}

/// Resolves each [`BREAK`] placeholder, by removing it or replacing it with a hyphen.
pub(super) fn resolve_hyphens(mut texts: Vec<&mut String>) {
    let is_word_boundary = |c: char| !c.is_alphabetic() && c != BREAK;
    let words = |text| str::split(text, is_word_boundary);
    let broken = texts.iter().filter(|text| text.contains(BREAK)).flat_map(|text| words(text));
    let broken: Vec<[String; 2]> =
        broken.filter(|word| word.contains(BREAK)).map(whole_and_end).collect();
    if broken.is_empty() {
        return;
    }
    let mut is_word: HashMap<&str, bool> =
        broken.iter().flatten().map(|word| (&**word, false)).collect();
    let mut lower = String::new();
    for word in texts.iter().flat_map(|text| words(text)).filter(|word| word.len() > 1) {
        word.clone_into(&mut lower);
        lower.make_ascii_lowercase();
        if let Some(is_word) = is_word.get_mut(&*lower) {
            *is_word = true;
        }
    }
    let is_hyphenated = broken.iter().any(|[whole, _]| is_word[&**whole]);
    let resolve = |text: &str| {
        let mut resolved = String::with_capacity(text.len());
        for segment in text.split_inclusive(is_word_boundary) {
            if !segment.contains(BREAK) {
                resolved += segment;
                continue;
            }
            let [whole, end] = whole_and_end(segment.trim_end_matches(is_word_boundary));
            let is_compound = segment.ends_with('-') || resolved.ends_with('-') || is_word[&*end];
            let is_one_word = is_word[&*whole] || (is_hyphenated && !is_compound);
            resolved += &segment.replace(BREAK, if is_one_word { "" } else { "-" });
        }
        resolved
    };
    for text in texts.iter_mut().filter(|text| text.contains(BREAK)) {
        **text = resolve(text);
    }
}

/// Returns a hyphenated word joined and in lower case, and the part after its last break.
fn whole_and_end(word: &str) -> [String; 2] {
    let word = word.to_ascii_lowercase();
    [word.replace(BREAK, ""), word.rsplit(BREAK).next().unwrap_or_default().to_owned()]
}

/// Appends `text` to `line`, converting between visual and logical order. Arabic and Hebrew are
/// laid out on the page in the reverse of their reading order.
pub(super) fn push_reordered(line: &mut String, text: &str) {
    if text.is_ascii() || !text.contains(|c| matches!(c, '\u{590}'..='\u{8ff}')) {
        return line.push_str(text);
    }
    let bidi = BidiInfo::new(text, None);
    for paragraph in &bidi.paragraphs {
        line.push_str(&bidi.reorder_line(paragraph, paragraph.range.clone()));
    }
}
