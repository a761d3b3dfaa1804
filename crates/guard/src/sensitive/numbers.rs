//! Finds the numbers in a text and passes each to the card, ID and phone detectors.

use std::cell::LazyCell;
use std::ops::Range;

use super::fields::passes_by_chance;
use super::label::Label;
use super::wrapped::WrappedNumbers;
use super::{card, ids, phone};
use crate::kind::{Hit, Kind};

/// The minimum number of digits in any detected value, and the maximum number of digit groups.
const MIN_DIGITS: usize = 7;
const MAX_GROUPS: usize = 7;

/// Adjacent groups of digits, such as `4111 1111 1111 1111` or `(415) 555-2671`.
pub(super) struct Number<'a> {
    /// The text from the first digit to the last.
    pub(super) text: &'a str,
    /// All the text before the number.
    pub(super) before: &'a str,
    /// The ASCII digits, without separators.
    pub(super) digits: &'a [u8],
    /// The length of each group.
    pub(super) groups: &'a [usize],
    /// Whether no other digit group adjoins the number on either side.
    pub(super) is_standalone: bool,
}

impl Number<'_> {
    /// Whether every byte between the groups is one of `separators`.
    pub(super) fn is_separated_by(&self, separators: &[u8]) -> bool {
        self.text.bytes().all(|byte| byte.is_ascii_digit() || separators.contains(&byte))
    }
}

/// Adds a hit for each card, ID and phone number in `text`.
pub(super) fn find(text: &str, hits: &mut Vec<Hit>) {
    let bytes = text.as_bytes();
    let mut at = 0;
    // The digit groups of the current number, which are joined by separators.
    let mut chain = Vec::new();
    let first_hit = hits.len();
    // For each length, whether each ungrouped number of that length is a valid card number.
    let mut card_results: [Vec<bool>; 20] = Default::default();
    let mut wrapped = WrappedNumbers::default();
    while let Some(skipped) = bytes[at..].iter().position(u8::is_ascii_digit) {
        chain.clear();
        let mut next = Some(at + skipped);
        while let Some(start) = next {
            at = start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            chain.push(start..at);
            next = separator_length(&bytes[at..]).map(|length| at + length);
        }
        wrapped.add(text, &chain);
        if chain.iter().map(Range::len).sum::<usize>() < MIN_DIGITS {
            continue;
        }
        for group in chain.iter().filter(|group| (13..20).contains(&group.len())) {
            card_results[group.len()].push(card::is_card(&bytes[group.clone()]));
        }
        find_in_chain(text, &chain, hits);
    }
    let is_chance = card_results.map(|results| passes_by_chance(results.into_iter()));
    let new_hits = hits.split_off(first_hit).into_iter();
    hits.extend(
        new_hits.filter(|hit| hit.rule != card::BARE_LUHN_RULE || !is_chance[hit.span.len()]),
    );
    wrapped.finish(text, hits);
}

/// If `rest` starts with a separator between two groups of one number, returns its length.
fn separator_length(rest: &[u8]) -> Option<usize> {
    let is_separator = |byte: &&u8| matches!(byte, b' ' | b'-' | b'.' | b'(' | b')');
    let length = rest.iter().take(3).take_while(is_separator).count();
    (length > 0 && !rest.starts_with(b". ") && rest.get(length)?.is_ascii_digit()).then_some(length)
}

/// Finds the values in `chain`, a sequence of digit groups joined by separators. The longest match
/// at each position wins.
fn find_in_chain(text: &str, chain: &[Range<usize>], hits: &mut Vec<Hit>) {
    let mut first = 0;
    let mut follows_hit = false;
    let mut digits = Vec::new();
    let mut groups = Vec::new();
    while first < chain.len() {
        let start = chain[first].start;
        let rest = &chain[first..chain.len().min(first + MAX_GROUPS)];
        let before = &text[..start];
        // In a long row of figures, some four consecutive groups always pass the Luhn check. A
        // value must therefore start where the row does, or after a group that cannot be part of
        // it.
        let is_start = first == 0
            || follows_hit
            || chain[first - 1].len() != rest[0].len()
            || rest[0].len() > 6;
        // Inside a longer row, only the standard card, ID and phone formats count, and those have
        // no short groups.
        let is_inner = first > 0 && !follows_hit;
        let may_end = |count: usize| {
            (!is_inner && (first + count == chain.len() || before.ends_with('+')))
                || rest[0].len() > 2 && rest[..count].iter().all(|group| group.len() > 1)
        };
        if !is_start || !can_start_after(before) {
            follows_hit = false;
            first += 1;
            continue;
        }
        let label = LazyCell::new(|| Label::before(before));
        let longest_match =
            (1..=rest.len()).rev().filter(|&count| may_end(count)).find_map(|count| {
                let end = rest[count - 1].end;
                groups.clear();
                groups.extend(rest[..count].iter().map(Range::len));
                if !(MIN_DIGITS..20).contains(&groups.iter().sum()) {
                    return None;
                }
                digits.clear();
                digits.extend(text[start..end].bytes().filter(u8::is_ascii_digit));
                let is_standalone = (first == 0 || follows_hit) && first + count == chain.len();
                let number = Number {
                    text: &text[start..end],
                    before,
                    digits: &digits,
                    groups: &groups,
                    is_standalone,
                };
                Some((count, classify(&number, &text[end..], &|| &*label)?))
            });
        follows_hit = longest_match.is_some();
        match longest_match {
            Some((count, hit)) => {
                hits.push(hit);
                first += count;
            }
            None => first += 1,
        }
    }
}

/// Whether a value can start after `before`. It cannot start inside a word, a code such as `SO-…`,
/// or a decimal number.
pub(super) fn can_start_after(before: &str) -> bool {
    match before.as_bytes() {
        [.., digit, b'.'] => !digit.is_ascii_digit(),
        [.., b'A'..=b'Z', b'-' | b'_'] => Label::before(before).mentions(&Kind::Card),
        [.., letter] if letter.is_ascii_alphabetic() => {
            [Kind::Card, Kind::Phone, Kind::Ssn]
                .iter()
                .any(|kind| Label::before(before).names(kind))
                || before.ends_with("ID")
        }
        _ => true,
    }
}

/// Returns a hit if `number` is sensitive. `after` is the text that follows it.
pub(super) fn classify<'a>(
    number: &Number<'_>,
    after: &str,
    label: &dyn Fn() -> &'a Label,
) -> Option<Hit> {
    let start = number.before.len();
    let mut span = start..start + number.text.len();
    let can_end_before = |after: &str| match after.as_bytes() {
        [b'.', digit, ..] => !digit.is_ascii_digit() || *digit == b'0',
        [letter, ..] => !letter.is_ascii_alphanumeric(),
        [] => true,
    };
    let (kind, rule) = match after.strip_prefix(['X', 'x']) {
        Some(after) if can_end_before(after) && ids::is_resident_id(number, b"X") => {
            span.end += 1;
            (Kind::ResidentId, "check-digit")
        }
        // A number cannot run into a word, but it may have a phone extension, as in `555-2671x12`.
        rest if !can_end_before(after)
            && !rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) =>
        {
            return None;
        }
        _ if let Some((prefix, rule)) = phone::international(number) => {
            span.start -= prefix;
            (Kind::Phone, rule)
        }
        _ if ids::is_resident_id(number, b"") => (Kind::ResidentId, "check-digit"),
        _ if let Some(rule) = card::rule(number, label) => (Kind::Card, rule),
        _ if ids::is_formatted_ssn(number, label) => (Kind::Ssn, "ssn"),
        _ => {
            let rule = phone::national(number, label)?;
            span.start -= usize::from(number.before.ends_with('(') && number.text.contains(')'));
            (Kind::Phone, rule)
        }
    };
    if kind == Kind::Phone
        && let Some(extension) = after.strip_prefix(['X', 'x'])
    {
        span.end += 1 + extension.bytes().take_while(u8::is_ascii_digit).count();
    }
    (!label().rules_out(&kind)).then_some(Hit::new(kind, rule, span))
}
