//! Detects Chinese resident ID numbers and US social security numbers.

use super::label::Label;
use super::numbers::Number;
use crate::kind::Kind;

fn parse_digits(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |value, digit| value * 10 + u32::from(digit - b'0'))
}

/// Whether `number` followed by `tail` (a final `X`, or nothing) has a valid province code, date of
/// birth and check digit under GB 11643.
pub(super) fn is_resident_id(number: &Number<'_>, tail: &[u8]) -> bool {
    let digits = number.digits;
    if digits.len() + tail.len() != 18 || !matches!(number.groups, [_] | [6, 8, _] | [6, 4, 4, _]) {
        return false;
    }
    let remainder =
        digits[..17].iter().fold(0, |sum, digit| (sum + u32::from(digit - b'0')) * 2 % 11);
    matches!(parse_digits(&digits[..2]), 11..=15 | 21..=23 | 31..=37 | 41..=46 | 50..=54 | 61..=65 | 71 | 81..=83)
        && (1900..2100).contains(&parse_digits(&digits[6..10]))
        && (1..=12).contains(&parse_digits(&digits[10..12]))
        && (1..=31).contains(&parse_digits(&digits[12..14]))
        && tail.first().or(digits.last()) == b"10X98765432".get(remainder as usize)
}

/// Whether nine `digits` are in the ranges that the Social Security Administration issues.
pub(super) fn is_ssn(digits: &[u8]) -> bool {
    digits.len() == 9
        && !matches!(parse_digits(&digits[..3]), 0 | 666 | 900..)
        && parse_digits(&digits[3..5]) > 0
        && parse_digits(&digits[5..]) > 0
}

/// Whether `number` is a social security number, either formatted as `123-45-6789` or labelled as
/// one.
pub(super) fn is_formatted_ssn<'a>(number: &Number<'_>, label: &dyn Fn() -> &'a Label) -> bool {
    let is_dashed =
        number.groups == [3, 2, 4] && number.is_separated_by(b"-") && !number.before.ends_with('-');
    is_ssn(number.digits)
        && (is_dashed || (matches!(number.groups, [9] | [3, 2, 4]) && label().mentions(&Kind::Ssn)))
}
