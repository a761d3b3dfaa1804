//! Phone numbers: international ones, Chinese, British and North American ones by their shape, and any
//! other by the word beside it.

use super::label::Label;
use super::numbers::Number;
use crate::kind::Kind;

/// If `number` has a country code, the length of the `+` or `(+` before it, and the rule.
pub(super) fn international(number: &Number<'_>) -> Option<(usize, &'static str)> {
    let ahead = number.before.strip_suffix('+')?;
    // `+1234567.89` is an amount, and `2+12345678` a sum.
    let is_amount = number.groups.len() == 2 && number.text.contains('.') && number.groups[1] < 7;
    let is_valid = (9..=15).contains(&number.digits.len())
        && number.digits[0] != b'0'
        && !is_amount
        && !ahead.ends_with(|c: char| c.is_ascii_digit());
    is_valid.then(|| {
        (1 + usize::from(ahead.ends_with('(') && number.text.contains(')')), "international")
    })
}

pub(super) fn national<'a>(
    number: &Number<'_>,
    label: &dyn Fn() -> &'a Label,
) -> Option<&'static str> {
    let is_marked = number.is_whole || !number.is_parted_by(b" ");
    let is_date = matches!(number.groups, [4, 1 | 2, 1 | 2, ..] | [1 | 2, 1 | 2, 4, ..])
        && number.text.contains(['-', '.']);
    match (number.groups, number.digits) {
        _ if number.before.ends_with(['-', '.']) && !number.is_whole => None,
        ([11] | [3, 4, 4], [b'1', b'3'..=b'9', ..]) if number.is_parted_by(b" -") => Some("china"),
        ([13] | [2, 11] | [2, 3, 4, 4], [b'8', b'6', b'1', b'3'..=b'9', ..])
        | ([15] | [4, 11] | [4, 3, 4, 4], [b'0', b'0', b'8', b'6', b'1', ..])
        | ([3 | 4, 8] | [4, 7], [b'0', b'1'..=b'9', ..]) => Some("china"),
        ([11] | [5, 6] | [5, 3, 3], [b'0', b'7', ..]) => Some("britain"),
        ([3, 3, 4], [b'2'..=b'9', ..]) | ([1, 3, 3, 4], [b'1', b'2'..=b'9', ..]) if is_marked => {
            Some("north-america")
        }
        (_, digits)
            if number.is_whole
                && digits.len() <= 15
                && !is_date
                && label().mentions(&Kind::Phone) =>
        {
            Some("named")
        }
        _ => None,
    }
}
