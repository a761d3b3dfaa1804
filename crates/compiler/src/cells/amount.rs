//! Parses amounts in common formats: `1,234.50`, `1.234,50 €`, `(300)`, `30.00-`, `30.00 DR` and
//! `12%`.

use bigdecimal::BigDecimal;

/// Longer than any real amount, and short enough to keep sums small.
const MAX_BYTES: usize = 64;

/// ISO 4217 codes and a few unofficial ones. Any other three letters may be part of an ID.
const CURRENCIES: &str = "AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BRL BSD BTC BTN BWP BYN \
    BZD CAD CDF CHF CLP CNH CNY COP CRC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB ETH EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ GYD \
    HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL \
    MGA MKD MMK MNT MOP MRU MUR MVR MWK MXN MYR MZN NAD NGN NIO NOK NPR NTD NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RMB RON RSD \
    RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SOS SRD SSP STN SYP SZL THB TJS TMT TND TOP TRY TTD TWD TZS UAH UGX USD UYU UZS VES \
    VND VUV WST XAF XCD XCG XOF XPF YER ZAR ZMW ZWG";

const MINUS_SIGNS: [char; 6] = ['-', '−', '–', '－', '▲', '△'];

/// Which character is the decimal separator. The other one groups thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DecimalSeparator {
    Point,
    Comma,
}

/// How the sign of an amount is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Sign {
    Unmarked,
    /// A minus sign, brackets or `DR`.
    Negative,
    /// `CR`.
    Credit,
}

/// An exact number and its unit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Amount<'a> {
    pub(crate) value: BigDecimal,
    /// A currency, `%`, or empty if there is no unit.
    pub(crate) unit: &'a str,
    pub(super) sign: Sign,
}

/// Parses `cell` as an amount with the given decimal separator.
pub(super) fn parse(cell: &str, separator: DecimalSeparator) -> Option<Amount<'_>> {
    if cell.len() > MAX_BYTES {
        return None;
    }
    let first_digit = cell.find(|c: char| c.is_ascii_digit())?;
    let start = cell[..first_digit].strip_suffix('.').map_or(first_digit, str::len);
    let end = cell.rfind(|c: char| c.is_ascii_digit())? + 1;
    let (sign, unit) = sign_and_unit(&cell[..start], &cell[end..])?;
    let value = without_binary_noise(magnitude(&cell[start..end], separator)?);
    Some(Amount { value: if sign == Sign::Negative { -value } else { value }, unit, sign })
}

/// Parses the text `before` and `after` the digits of an amount.
fn sign_and_unit<'a>(before: &'a str, after: &'a str) -> Option<(Sign, &'a str)> {
    if before.is_empty() && after.is_empty() {
        return Some((Sign::Unmarked, ""));
    }
    let brackets = before.matches(['(', '（']).count();
    if brackets != after.matches([')', '）']).count()
        || before.contains([')', '）'])
        || after.contains(['(', '（', '+'])
    {
        return None;
    }
    let mut negatives =
        brackets + before.matches(MINUS_SIGNS).count() + after.matches(MINUS_SIGNS).count();
    let mut credits = 0;
    let mut unit = "";
    let is_between_words =
        |c: char| c.is_whitespace() || MINUS_SIGNS.contains(&c) || "()（）+".contains(c);
    // `USD 12`, `USD12` and `CR 12` are amounts, but `USD-12` and `CR12` are IDs.
    let is_apart = before.contains(char::is_whitespace);
    let words_before = before.split(is_between_words).map(|word| (word, is_apart));
    let words_after = after.split(is_between_words).map(|word| (word, true));
    for (word, may_be_letters) in
        words_before.chain(words_after).filter(|(word, _)| !word.is_empty())
    {
        let is_word =
            |known: &str| may_be_letters && word.trim_end_matches('.').eq_ignore_ascii_case(known);
        let is_symbol =
            |c| matches!(c, '$' | '¢'..='¥' | '₠'..='₿' | '￥' | '%' | '元' | '円' | '원');
        let is_unit = (word.len() <= 4 && word.ends_with(is_symbol))
            || ((may_be_letters || word == before)
                && CURRENCIES.split(' ').any(|code| code == word))
            || ["Rs", "kr", "zł"].contains(&word.trim_end_matches('.'));
        if is_word("DR") {
            negatives += 1;
        } else if is_word("CR") {
            credits += 1;
        } else if is_unit && unit.is_empty() {
            unit = word;
        } else {
            return None;
        }
    }
    match (negatives, credits) {
        (0, 0) => Some((Sign::Unmarked, unit)),
        (1, 0) => Some((Sign::Negative, unit)),
        (0, 1) => Some((Sign::Credit, unit)),
        _ => None,
    }
}

/// Removes floating-point noise, so `2.0999999999999996` becomes `2.1`. Programs write floats with
/// 16 or 17 digits, of which only 15 are significant. Other numbers keep every digit.
fn without_binary_noise(value: BigDecimal) -> BigDecimal {
    if value.fractional_digit_count() < 8 || !(16..=17).contains(&value.digits()) {
        return value;
    }
    let rounded = value.with_prec(15).normalized();
    if rounded.digits() <= 12 {
        rounded.with_scale(rounded.fractional_digit_count().max(0))
    } else {
        value
    }
}

/// Parses an unsigned number that may have thousands separators and an exponent.
fn magnitude(digits: &str, separator: DecimalSeparator) -> Option<BigDecimal> {
    let (decimal, thousands) =
        if separator == DecimalSeparator::Point { ('.', ',') } else { (',', '.') };
    let (mantissa, exponent) = digits.split_once(['e', 'E']).unwrap_or((digits, "0"));
    let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, ""));
    let mut groups = whole.split([thousands, ' ', '\u{a0}', '\u{202f}', '\'', '’']);
    let mut plain = groups.next()?.to_owned();
    let mut last = None;
    let opens_groups = (1..=3).contains(&plain.len()) && !plain.starts_with('0');
    for group in groups {
        // In India, all groups but the last have two digits.
        if !opens_groups || !(2..=3).contains(&group.len()) {
            return None;
        }
        plain += group;
        last = Some(group.len());
    }
    plain += fraction;
    let exponent = exponent.parse::<i64>().ok().filter(|exponent| exponent.abs() < 400)?;
    let is_valid =
        last.is_none_or(|length| length == 3) && plain.bytes().all(|byte| byte.is_ascii_digit());
    if !is_valid {
        return None;
    }
    Some(BigDecimal::new(plain.parse().ok()?, fraction.len() as i64 - exponent))
}

#[cfg(test)]
mod tests {
    use super::DecimalSeparator::{Comma, Point};

    #[test]
    fn amounts_are_read_and_ids_and_dates_are_not() {
        let read = |cell, separator| {
            super::parse(cell, separator)
                .map(|amount| format!("{}{}", amount.value.to_plain_string(), amount.unit))
        };
        for (cell, separator, amount) in [
            ("-$1,234.50", Point, "-1234.50$"),
            ("1.234,50 €", Comma, "1234.50€"),
            ("(300)", Point, "-300"),
            ("$ (30.00)", Point, "-30.00$"),
            ("30,00- €", Comma, "-30.00€"),
            ("£30.00 Dr", Point, "-30.00£"),
            ("30.00CR", Point, "30.00"),
            ("USD -12", Point, "-12USD"),
            ("2.0999999999999996", Point, "2.1"),
            ("0.1234567890123456", Point, "0.1234567890123456"),
            ("12,34,567", Point, "1234567"),
            ("1.5e3", Point, "1500"),
        ] {
            assert_eq!(read(cell, separator).as_deref(), Some(amount));
        }
        for cell in [
            "SKU-12",
            "ACC 12",
            "CR-12",
            "(-30)",
            "(30",
            "$5 €",
            "2027-01-31",
            "89,90",
            "0,125",
            "1.2.3",
            "12 kg",
            "1e999999",
            ".",
        ] {
            assert_eq!(read(cell, Point), None, "{cell}");
        }
    }
}
