//! Detects sensitive numbers in file and sheet names, such as `tax-return-078-05-1120.pdf`.
//!
//! In prose, a hyphen, dot or letter next to a number shows that it is part of a code or a decimal.
//! In a name those characters only stand for spaces, so each number is classified by its format and
//! check digits alone.

use std::ops::Range;

use super::label::Label;
use super::numbers::Number;
use super::{card, iban, ids};
use crate::kind::{Hit, Kind};
use crate::runs::runs;

/// The maximum number of digit groups in a card number.
const MAX_GROUPS: usize = 5;

/// Adds the card numbers, ID numbers and IBANs in `name` that are not already in `hits`.
pub(crate) fn find_in_name(name: &str, hits: &mut Vec<Hit>) {
    // The shortest value, a social security number, has nine digits.
    if name.bytes().filter(u8::is_ascii_digit).nth(8).is_none() {
        return;
    }
    let spaced = name.replace(['_', '.'], " ");
    let groups: Vec<Range<usize>> = runs(&spaced, 1, |byte| byte.is_ascii_digit()).collect();
    let mut covered = 0;
    for first in 0..groups.len() {
        if groups[first].start < covered {
            continue;
        }
        let following = &groups[first..groups.len().min(first + MAX_GROUPS)];
        let is_joined =
            |pair: &&[Range<usize>]| matches!(&spaced[pair[0].end..pair[1].start], " " | "-");
        let joined = 1 + following.windows(2).take_while(is_joined).count();
        let number = || (1..=joined).rev().find_map(|count| classify(&spaced, &following[..count]));
        let Some(hit) = iban_at(&spaced, groups[first].start).or_else(number) else { continue };
        covered = hit.span.end;
        if !hits.iter().any(|known| known.kind == hit.kind && known.span == hit.span) {
            hits.push(hit);
        }
    }
}

/// Returns the IBAN whose check digits start at offset `digits`, if there is one.
fn iban_at(text: &str, digits: usize) -> Option<Hit> {
    let start = digits.checked_sub(2)?;
    Some(Hit::new(Kind::Iban, "iban", start..start + iban::length(text.get(start..)?)?))
}

/// Returns a hit if the digit `groups` of `text` together form an ID or card number.
fn classify(text: &str, groups: &[Range<usize>]) -> Option<Hit> {
    let mut span = groups[0].start..groups[groups.len() - 1].end;
    let digits: Vec<u8> = text[span.clone()].bytes().filter(u8::is_ascii_digit).collect();
    let lengths: Vec<usize> = groups.iter().map(Range::len).collect();
    let before = &text[..span.start];
    let number = Number {
        text: &text[span.clone()],
        before,
        digits: &digits,
        groups: &lengths,
        is_standalone: false,
    };
    let label = std::cell::LazyCell::new(|| Label::before(before));
    let kind = if text[span.end..].starts_with(['X', 'x']) && ids::is_resident_id(&number, b"X") {
        span.end += 1;
        Kind::ResidentId
    } else if ids::is_resident_id(&number, b"") {
        Kind::ResidentId
    } else if card::rule(&number, &|| &*label).is_some() {
        Kind::Card
    } else if ids::is_ssn(&digits) && (lengths == [3, 2, 4] || label.mentions(&Kind::Ssn)) {
        Kind::Ssn
    } else {
        return None;
    };
    Some(Hit::new(kind, "name", span))
}
