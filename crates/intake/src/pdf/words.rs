//! Joins lines that wrap, and the words that a hyphen breaks between them.
//!
//! Such a hyphen may be the typesetter's, as in `infor-mation`, or the author's, as in `well-known`.
//! There is no dictionary, so the document's own words decide. It is dropped if the whole word is among
//! them; or if the document is known to break words, and what follows the hyphen is no word.

use foldhash::HashMap;

use crate::inline::is_set_solid;

/// Stands for a hyphen at the end of a line until the whole document has been read.
const BREAK: char = '\u{ad}';

/// Adds `line` to the `text` that it goes on from.
pub(super) fn push_wrapped(text: &mut String, line: &str) {
    let is_wide =
        |c: char| is_set_solid(c) || matches!(c, '\u{3000}'..='\u{303f}' | '\u{ff00}'..='\u{ffef}');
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

pub(super) fn mend_hyphens(pages: Vec<String>) -> Vec<String> {
    let is_apart = |c: char| !c.is_alphabetic() && c != BREAK;
    let words = |page| str::split(page, is_apart);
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
        is_word.get_mut(&*lower).into_iter().for_each(|is_word| *is_word = true);
    }
    let is_hyphenated = broken.iter().any(|[whole, _]| is_word[&**whole]);
    let mend_page = |page: &String| {
        let mut mended = String::with_capacity(page.len());
        for piece in page.split_inclusive(is_apart) {
            if !piece.contains(BREAK) {
                mended += piece;
                continue;
            }
            let [whole, end] = whole_and_end(piece.trim_end_matches(is_apart));
            let is_compound = piece.ends_with('-') || mended.ends_with('-') || is_word[&*end];
            mended += &piece.replace(
                BREAK,
                if is_word[&*whole] || (is_hyphenated && !is_compound) { "" } else { "-" },
            );
        }
        mended
    };
    pages
        .iter()
        .map(|page| if page.contains(BREAK) { mend_page(page) } else { page.clone() })
        .collect()
}

/// A broken word in lower case, and what follows its break.
fn whole_and_end(word: &str) -> [String; 2] {
    let word = word.to_ascii_lowercase();
    [word.replace(BREAK, ""), word.rsplit(BREAK).next().unwrap_or_default().to_owned()]
}
