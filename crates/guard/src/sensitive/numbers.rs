//! Walks the numbers of a text, and asks the detectors of cards, ids and phones about each.

use std::cell::LazyCell;
use std::ops::Range;

use super::label::Label;
use super::named::is_by_chance;
use super::wrapped::Wrapped;
use super::{card, ids, phone};
use crate::kind::{Hit, Kind};

/// The fewest digits of anything that is looked for, and the most groups that it is written in.
const FEWEST_DIGITS: usize = 7;
const MOST_GROUPS: usize = 7;

/// Groups of digits that stand together, such as `4111 1111 1111 1111` or `(415) 555-2671`.
pub(super) struct Number<'a> {
    /// From its first digit to its last.
    pub(super) text: &'a str,
    pub(super) before: &'a str,
    pub(super) digits: &'a [u8],
    /// The length of each group.
    pub(super) groups: &'a [usize],
    /// Whether no group stands before or after it.
    pub(super) is_whole: bool,
}

impl Number<'_> {
    pub(super) fn is_parted_by(&self, separators: &[u8]) -> bool {
        self.text.bytes().all(|byte| byte.is_ascii_digit() || separators.contains(&byte))
    }
}

pub(super) fn find(text: &str, hits: &mut Vec<Hit>) {
    let (bytes, mut at, mut chain, first_hit) = (text.as_bytes(), 0, Vec::new(), hits.len());
    // For each length, whether each plain number that is so long passes for a card.
    let mut peers: [Vec<bool>; 20] = Default::default();
    let mut wrapped = Wrapped::default();
    while let Some(skipped) = bytes[at..].iter().position(u8::is_ascii_digit) {
        chain.clear();
        let mut next = Some(at + skipped);
        while let Some(start) = next {
            at = start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            chain.push(start..at);
            next = separator(&bytes[at..]).map(|length| at + length);
        }
        wrapped.add(text, &chain);
        if chain.iter().map(Range::len).sum::<usize>() < FEWEST_DIGITS {
            continue;
        }
        for group in chain.iter().filter(|group| (13..20).contains(&group.len())) {
            peers[group.len()].push(card::is_card(&bytes[group.clone()]));
        }
        find_in_chain(text, &chain, hits);
    }
    let is_chance = peers.map(|peers| is_by_chance(peers.into_iter()));
    let found = hits.split_off(first_hit).into_iter();
    hits.extend(found.filter(|hit| hit.rule != card::BARE || !is_chance[hit.span.len()]));
    wrapped.finish(text, hits);
}

/// The length of what parts two groups of one number, if `rest` starts with that and a digit.
fn separator(rest: &[u8]) -> Option<usize> {
    let is_mark = |byte: &&u8| matches!(byte, b' ' | b'-' | b'.' | b'(' | b')');
    let length = rest.iter().take(3).take_while(is_mark).count();
    (length > 0 && !rest.starts_with(b". ") && rest.get(length)?.is_ascii_digit()).then_some(length)
}

fn find_in_chain(text: &str, chain: &[Range<usize>], hits: &mut Vec<Hit>) {
    let (mut first, mut follows_hit) = (0, false);
    let (mut digits, mut groups) = (Vec::new(), Vec::new());
    while first < chain.len() {
        let (start, rest) =
            (chain[first].start, &chain[first..chain.len().min(first + MOST_GROUPS)]);
        let before = &text[..start];
        // In a row of figures some four in a row always pass Luhn, so a value starts where the row does,
        // or after a group that cannot be part of one.
        let is_start = first == 0
            || follows_hit
            || chain[first - 1].len() != rest[0].len()
            || rest[0].len() > 6;
        // Inside a longer row only the shapes of cards, ids and phones count, which have no short groups.
        let is_inner = first > 0 && !follows_hit;
        let may_end = |count: usize| {
            (!is_inner && (first + count == chain.len() || before.ends_with('+')))
                || rest[0].len() > 2 && rest[..count].iter().all(|group| group.len() > 1)
        };
        let is_start = is_start && opens(before);
        let label = LazyCell::new(|| Label::before(before));
        let found =
            (1..=rest.len()).rev().filter(|&count| is_start && may_end(count)).find_map(|count| {
                let end = rest[count - 1].end;
                groups.clear();
                groups.extend(rest[..count].iter().map(Range::len));
                if !(FEWEST_DIGITS..20).contains(&groups.iter().sum()) {
                    return None;
                }
                digits.clear();
                digits.extend(text[start..end].bytes().filter(u8::is_ascii_digit));
                let is_whole = (first == 0 || follows_hit) && first + count == chain.len();
                let number = Number {
                    text: &text[start..end],
                    before,
                    digits: &digits,
                    groups: &groups,
                    is_whole,
                };
                Some((count, classify(&number, &text[end..], &|| &*label)?))
            });
        follows_hit = found.is_some();
        first += found.as_ref().map_or(1, |(count, _)| *count);
        hits.extend(found.map(|(_, hit)| hit));
    }
}

/// Whether a value can start after `before`: not inside a word, a code such as `SO-…`, or a fraction.
pub(super) fn opens(before: &str) -> bool {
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

/// What `number`, which is followed by the text `after`, is.
pub(super) fn classify<'a>(
    number: &Number<'_>,
    after: &str,
    label: &dyn Fn() -> &'a Label,
) -> Option<Hit> {
    let start = number.before.len();
    let mut span = start..start + number.text.len();
    let closes = |after: &str| match after.as_bytes() {
        [b'.', digit, ..] => !digit.is_ascii_digit() || *digit == b'0',
        [letter, ..] => !letter.is_ascii_alphanumeric(),
        [] => true,
    };
    let (kind, rule) = match after.strip_prefix(['X', 'x']) {
        Some(after) if closes(after) && ids::is_resident_id(number, b"X") => {
            span.end += 1;
            (Kind::ResidentId, "check-digit")
        }
        // An extension, as in `555-2671x12`, is no word.
        rest if !closes(after)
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
        _ if ids::is_written_ssn(number, label) => (Kind::Ssn, "ssn"),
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
    (!label().denies(&kind)).then_some(Hit::new(kind, rule, span))
}
