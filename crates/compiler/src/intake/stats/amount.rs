//! A cell as an exact amount, as people write them: `1,234.50`, `1.234,50 €`, `(300)`, `12%`.

use bigdecimal::BigDecimal;

/// Longer than any amount, and short enough that no sum of them grows large.
const MAX_BYTES: usize = 64;

/// Which character is the decimal separator. The other groups thousands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spelling {
    Point,
    Comma,
}

/// The value of `cell` and its unit, such as `$` or `%`, if it is an amount in that `spelling`.
pub(super) fn parse(cell: &str, spelling: Spelling) -> Option<(BigDecimal, &str)> {
    let bracketed = cell.strip_prefix('(').and_then(|inside| inside.strip_suffix(')'));
    let text = Some(bracketed.unwrap_or(cell)).filter(|text| text.len() <= MAX_BYTES)?;
    let start = text.find(|c: char| c.is_ascii_digit() || c == '.')?;
    let end = text.rfind(|c: char| c.is_ascii_digit())? + 1;
    let (before, digits, after) = (&text[..start], text.get(start..end)?, text[end..].trim());
    let is_sign = |c: char| matches!(c, '-' | '−' | '+');
    let unit = match (before.trim_matches(|c: char| is_sign(c) || c.is_whitespace()), after) {
        (unit, "") | ("", unit) => unit,
        _ => return None,
    };
    let is_symbol = |c| matches!(c, '$' | '¢'..='¥' | '₠'..='₿' | '￥' | '%' | '元' | '円' | '원');
    // `USD 12` is an amount, and `SKU-12` is not.
    let is_code =
        unit.len() == 3 && unit.bytes().all(|byte| byte.is_ascii_uppercase()) && text.contains(' ');
    if !(unit.is_empty() || is_code || (unit.len() <= 4 && unit.ends_with(is_symbol))) {
        return None;
    }
    let value = magnitude(digits, spelling)?;
    Some((if bracketed.is_some() || before.contains(['-', '−']) { -value } else { value }, unit))
}

fn magnitude(digits: &str, spelling: Spelling) -> Option<BigDecimal> {
    let (decimal, thousands) = if spelling == Spelling::Point { ('.', ',') } else { (',', '.') };
    let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
    let mut groups = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'']);
    let (mut plain, mut last) = (groups.next()?.to_owned(), None);
    let opens_groups = (1..=3).contains(&plain.len()) && !plain.starts_with('0');
    for group in groups {
        // In India, all groups but the last have two digits.
        plain += Some(group).filter(|group| opens_groups && (2..=3).contains(&group.len()))?;
        last = Some(group.len());
    }
    plain += fraction;
    let exponent = exponent.parse::<i64>().ok().filter(|exponent| exponent.abs() < 400)?;
    let is_sound =
        last.is_none_or(|length| length == 3) && plain.bytes().all(|byte| byte.is_ascii_digit());
    is_sound
        .then(|| Some(BigDecimal::new(plain.parse().ok()?, fraction.len() as i64 - exponent)))?
}

#[cfg(test)]
mod tests {
    use super::Spelling::{Comma, Point};

    #[test]
    fn amounts_are_read_and_ids_and_dates_are_not() {
        let read = |cell, spelling| {
            super::parse(cell, spelling)
                .map(|(value, unit)| format!("{}{unit}", value.to_plain_string()))
        };
        for (cell, spelling, amount) in [
            ("-$1,234.50", Point, "-1234.50$"),
            ("1.234,50 €", Comma, "1234.50€"),
            ("(300)", Point, "-300"),
            ("12,34,567", Point, "1234567"),
            ("1.5e3", Point, "1500"),
        ] {
            assert_eq!(read(cell, spelling).as_deref(), Some(amount));
        }
        for cell in ["SKU-12", "2027-01-31", "89,90", "0,125", "1.2.3", "12 kg", "1e999999", "."] {
            assert_eq!(read(cell, Point), None, "{cell}");
        }
    }
}
