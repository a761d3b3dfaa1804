//! Joins wrapped lines, and words that are hyphenated across a line break.
//!
//! The hyphen may come from typesetting, as in `infor-mation`, or be part of the word, as in
//! `well-known`. The document's words serve as the dictionary. The hyphen is removed if the joined
//! word appears elsewhere, or if the document is known to hyphenate and the part after the hyphen
//! is not a word.

use foldhash::HashMap;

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
pub(super) fn resolve_hyphens(pages: Vec<String>) -> Vec<String> {
    let is_word_boundary = |c: char| !c.is_alphabetic() && c != BREAK;
    let words = |page| str::split(page, is_word_boundary);
    let broken = pages.iter().filter(|page| page.contains(BREAK)).flat_map(|page| words(page));
    let broken: Vec<[String; 2]> =
        broken.filter(|word| word.contains(BREAK)).map(whole_and_end).collect();
    if broken.is_empty() {
        return pages;
    }
    let mut is_word: HashMap<&str, bool> =
        broken.iter().flatten().map(|word| (&**word, false)).collect();
    let mut lower = String::new();
    for word in pages.iter().flat_map(|page| words(page)).filter(|word| word.len() > 1) {
        word.clone_into(&mut lower);
        lower.make_ascii_lowercase();
        if let Some(is_word) = is_word.get_mut(&*lower) {
            *is_word = true;
        }
    }
    let is_hyphenated = broken.iter().any(|[whole, _]| is_word[&**whole]);
    let resolve_page = |page: &String| {
        let mut resolved = String::with_capacity(page.len());
        for segment in page.split_inclusive(is_word_boundary) {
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
    pages
        .iter()
        .map(|page| if page.contains(BREAK) { resolve_page(page) } else { page.clone() })
        .collect()
}

/// Returns a hyphenated word joined and in lower case, and the part after its last break.
fn whole_and_end(word: &str) -> [String; 2] {
    let word = word.to_ascii_lowercase();
    [word.replace(BREAK, ""), word.rsplit(BREAK).next().unwrap_or_default().to_owned()]
}
