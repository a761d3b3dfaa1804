//! Splits text into search terms, without a dictionary or a language setting.
//!
//! - Words are lowercased. `parseHeader` also yields `parse` and `header`.
//! - Scripts without spaces yield each character and each pair of adjacent characters.
//! - An identifier such as `A-1742`, `v2.10` or `max_retries` is one term, and so is each part.

use cuecard_core::is_unspaced;

/// The kind of a search term, which determines its stemming and its weight in a query.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TermKind {
    /// Letters, which may be stemmed.
    Word,
    /// One character of a script without spaces.
    Character,
    /// A pair of such characters, or a number. It is matched exactly.
    Literal,
    /// An ID, such as an order number or a name in code.
    Identifier,
}

/// The minimum digits for a number to count as an ID rather than a quantity or a year.
const ID_DIGITS: usize = 5;

/// Calls `emit` with each term of `text`.
pub(crate) fn for_each(text: &str, mut emit: impl FnMut(&str, TermKind)) {
    let mut run = String::new();
    let mut lower = String::new();
    let mut previous = None;
    for (offset, c) in text.char_indices() {
        let half_width = to_half_width(c);
        let is_unspaced = is_unspaced(c);
        if !is_unspaced
            && (half_width.is_alphanumeric() || (!run.is_empty() && is_joiner(half_width)))
        {
            run.push(half_width);
        } else if !run.is_empty() {
            emit_run(&run, &mut lower, &mut emit);
            run.clear();
        }
        if is_unspaced {
            let end = offset + c.len_utf8();
            emit(&text[offset..end], TermKind::Character);
            if let Some(start) = previous {
                emit(&text[start..end], TermKind::Literal);
            }
        }
        previous = is_unspaced.then_some(offset);
    }
    emit_run(&run, &mut lower, &mut emit);
}

/// Emits the terms of a run of letters, digits and joiners.
fn emit_run(run: &str, lower: &mut String, emit: &mut impl FnMut(&str, TermKind)) {
    let mut emit = |term: &str, kind| {
        if term.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase()) {
            return emit(term, kind);
        }
        lower.clear();
        lower.extend(term.chars().flat_map(char::to_lowercase));
        emit(lower, kind);
    };
    // A period only joins digits, so `A-1742.Thanks` is treated as if it had a space.
    let mut rest = run;
    while !rest.is_empty() {
        let mut stops = rest.match_indices('.').map(|(at, _)| at);
        let end = stops.find(|&at| !rest[at + 1..].starts_with(|c: char| c.is_ascii_digit()));
        let (compound, after) = rest.split_at(end.unwrap_or(rest.len()));
        emit_compound(compound.trim_matches(is_joiner), &mut emit);
        rest = after.get(1..).unwrap_or_default();
    }
}

/// Emits the terms of text that may have joiners inside, such as `A-1742` or `max_retries`.
fn emit_compound(compound: &str, emit: &mut impl FnMut(&str, TermKind)) {
    let digits = compound.bytes().filter(u8::is_ascii_digit).count();
    let has_letter = compound.contains(char::is_alphabetic);
    let is_identifier = (digits > 0 && has_letter && compound.len() > 3)
        || (has_letter && compound.contains('_'))
        || (digits >= ID_DIGITS && !compound.contains('.') && !is_date(compound));
    if is_identifier {
        emit(compound, TermKind::Identifier);
    } else if digits > 0 && compound.contains(is_joiner) {
        // The parts of `89.90` or `2027-01-31` mean nothing on their own.
        return emit(compound, TermKind::Literal);
    }
    for part in compound.split(is_joiner).filter(|part| !part.is_empty()) {
        let is_word = !part.bytes().any(|byte| byte.is_ascii_digit());
        if !is_word && (part.len() < compound.len() || !is_identifier) {
            // Lets a query for the ID `20417` match `SO-20417`.
            emit(part, TermKind::Literal);
        } else if is_word {
            emit(part, TermKind::Word);
            emit_camel_case_parts(part, emit);
        }
    }
}

fn emit_camel_case_parts(word: &str, emit: &mut impl FnMut(&str, TermKind)) {
    let mut start = 0;
    for (before, pair) in word.as_bytes().windows(2).enumerate() {
        if pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase() {
            emit(&word[start..=before], TermKind::Word);
            start = before + 1;
        }
    }
    if start > 0 {
        emit(&word[start..], TermKind::Word);
    }
}

fn is_date(compound: &str) -> bool {
    matches!(compound.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _])
}

/// Returns whether `c` can connect the parts of an identifier or a number.
fn is_joiner(c: char) -> bool {
    matches!(c, '-' | '_' | '.')
}

/// Converts full-width characters to ASCII, and dashes to hyphens. Chinese keyboards often produce
/// `Ａ－１` for `A-1`.
fn to_half_width(c: char) -> char {
    match c {
        '！'..='～' => char::from_u32(u32::from(c) - 0xFEE0).unwrap_or(c),
        '\u{2010}'..='\u{2013}' => '-',
        _ => c,
    }
}

#[cfg(test)]
mod tests {
    fn terms(text: &str) -> String {
        let mut terms = Vec::new();
        super::for_each(text, |term, _| terms.push(term.to_owned()));
        terms.join(" ")
    }

    #[test]
    fn identifiers_are_whole_in_any_width_and_beside_chinese() {
        assert_eq!(terms("订单Ａ－１７４２坏了"), "订 单 订单 a-1742 a 1742 坏 了 坏了");
        assert_eq!(terms("See A-1742.Thanks, 89.90."), "see a-1742 a 1742 thanks 89.90");
    }

    #[test]
    fn names_in_code_give_their_words() {
        assert_eq!(
            terms("parseHeader(max_retries)"),
            "parseheader parse header max_retries max retries"
        );
    }
}
