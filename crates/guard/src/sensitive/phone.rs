//! Detects phone numbers. International, Chinese, British and North American numbers are recognized
//! by their format, and any others by their label.

use super::label::Label;
use super::numbers::Number;
use crate::kind::Kind;

/// If `number` has a country code, returns the length of the `+` or `(+` before it, and the rule
/// name.
pub(super) fn international(number: &Number<'_>) -> Option<(usize, &'static str)> {
    let before_plus = number.before.strip_suffix('+')?;
    // `+1234567.89` is an amount, and `2+12345678` is a sum.
    let is_amount = number.groups.len() == 2 && number.text.contains('.') && number.groups[1] < 7;
    let is_valid = (9..=15).contains(&number.digits.len())
        && number.digits[0] != b'0'
        && !is_amount
        && !before_plus.ends_with(|c: char| c.is_ascii_digit());
    is_valid.then(|| {
        (1 + usize::from(before_plus.ends_with('(') && number.text.contains(')')), "international")
    })
}

/// Returns the name of the rule that identifies `number` as a phone number without a `+` prefix, if
/// any.
pub(super) fn national<'a>(
    number: &Number<'_>,
    label: &dyn Fn() -> &'a Label,
) -> Option<&'static str> {
    let is_delimited = number.is_standalone || !number.is_separated_by(b" ");
    let is_date = matches!(number.groups, [4, 1 | 2, 1 | 2, ..] | [1 | 2, 1 | 2, 4, ..])
        && number.text.contains(['-', '.']);
    match (number.groups, number.digits) {
        _ if number.before.ends_with(['-', '.']) && !number.is_standalone => None,
        ([11] | [3, 4, 4], [b'1', b'3'..=b'9', ..]) if number.is_separated_by(b" -") => {
            Some("china")
        }
        ([13] | [2, 11] | [2, 3, 4, 4], [b'8', b'6', b'1', b'3'..=b'9', ..])
        | ([15] | [4, 11] | [4, 3, 4, 4], [b'0', b'0', b'8', b'6', b'1', ..])
        | ([3 | 4, 8] | [4, 7], [b'0', b'1'..=b'9', ..]) => Some("china"),
        ([11] | [5, 6] | [5, 3, 3], [b'0', b'7', ..]) => Some("britain"),
        ([3, 3, 4], [b'2'..=b'9', ..]) | ([1, 3, 3, 4], [b'1', b'2'..=b'9', ..])
            if is_delimited =>
        {
            Some("north-america")
        }
        (_, digits)
            if number.is_standalone
                && digits.len() <= 15
                && !is_date
                && label().mentions(&Kind::Phone) =>
        {
            Some("named")
        }
        _ => None,
    }
}
