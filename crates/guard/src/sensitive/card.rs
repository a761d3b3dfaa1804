//! Detects payment card numbers by issuer prefix, length and the Luhn check.

use std::ops::RangeInclusive;

use super::label::Label;
use super::numbers::Number;
use crate::kind::Kind;

/// The rule name for a card number that is a single unlabelled run of digits. Such a hit is dropped
/// if similar numbers in the text show that it passed the Luhn check by chance.
pub(super) const BARE_LUHN_RULE: &str = "luhn";

/// The first four digits and the lengths of each network's cards. Visa's old 13 digits are left out,
/// since a tenth of German and Japanese barcodes would pass.
const ISSUERS: [(RangeInclusive<u16>, RangeInclusive<usize>); 17] = [
    (4000..=4999, 16..=16), // Visa
    (4000..=4999, 19..=19),
    (5100..=5599, 16..=16), // Mastercard
    (2221..=2720, 16..=16),
    (3400..=3499, 15..=15), // American Express
    (3700..=3799, 15..=15),
    (6011..=6011, 16..=19), // Discover
    (6440..=6599, 16..=19),
    (3500..=3599, 16..=19), // JCB
    (3000..=3059, 14..=16), // Diners Club
    (3600..=3699, 14..=16),
    (3800..=3999, 14..=16),
    (6200..=6299, 16..=19), // UnionPay
    (8100..=8171, 16..=19),
    (5018..=5038, 16..=19), // Maestro
    (6759..=6763, 16..=19),
    (2200..=2204, 16..=19), // Mir
];

/// Whether the ASCII `digits` have a card number's length and a valid Luhn check digit.
pub(super) fn passes_luhn(digits: &[u8]) -> bool {
    let luhn_value = |(position, digit): (usize, &u8)| {
        let value = u32::from(digit - b'0') << (position % 2);
        value / 10 + value % 10
    };
    (12..20).contains(&digits.len())
        && digits.iter().any(|digit| *digit != b'0')
        && digits.iter().rev().enumerate().map(luhn_value).sum::<u32>() % 10 == 0
}

/// Whether the ASCII `digits` have a known issuer's prefix and length, and pass the Luhn check.
pub(super) fn is_card(digits: &[u8]) -> bool {
    let prefix =
        digits.iter().take(4).fold(0, |prefix, digit| prefix * 10 + u16::from(digit - b'0'));
    let is_issued = |(prefixes, lengths): &(RangeInclusive<u16>, RangeInclusive<usize>)| {
        prefixes.contains(&prefix) && lengths.contains(&digits.len())
    };
    ISSUERS.iter().any(is_issued) && passes_luhn(digits)
}

/// Returns the name of the rule that identifies `number` as a card, if any. A number labelled as a
/// card does not need a known issuer.
pub(super) fn rule<'a>(number: &Number<'_>, label: &dyn Fn() -> &'a Label) -> Option<&'static str> {
    let is_grouped = matches!(
        number.groups,
        [4, 4, 4, 1..=4] | [4, 4, 4, 4, 1..=3] | [4, 6, 4 | 5] | [6, 10..=13] | [8, 8]
    );
    let has_card_separators =
        number.is_separated_by(b" -") || (number.groups == [4; 4] && number.is_separated_by(b"."));
    if !has_card_separators || !passes_luhn(number.digits) {
        return None;
    }
    let is_one_group = number.groups.len() == 1;
    if !is_card(number.digits) {
        // Thirteen digits that start with a 1 are a Unix timestamp in milliseconds.
        let is_timestamp = number.digits.len() == 13 && number.digits[0] == b'1';
        let is_labelled = number.is_standalone && !is_timestamp && label().mentions(&Kind::Card);
        return is_labelled.then_some("named");
    }
    if (is_grouped || is_one_group || number.is_standalone) && label().mentions(&Kind::Card) {
        Some("named")
    } else if is_one_group {
        Some(BARE_LUHN_RULE)
    } else if is_grouped {
        Some("grouped")
    } else {
        None
    }
}
