//! Formats stored numbers as the text that the workbook's author intended.
//!
//! A number format is applied only where it loses no information. It turns `46388` into a date,
//! `2134` into `02134` and `89.9` into `89.90`, but it adds no separators or currency. Values are
//! rounded only to the 15 digits that spreadsheets use, beyond which they hold floating-point
//! noise.

use std::sync::Arc;

use cuecard_core::to_spreadsheet_precision;
use jiff::SignedDuration;
use jiff::civil::date;

/// The digit placeholder in a mask. `#` cannot be used, because it may be a literal character.
pub(super) const DIGIT: char = '\0';

const DAY_MILLISECONDS: f64 = 86_400_000.0;

/// The serial number of 31 December 9999.
const LAST_DAY: f64 = 2_958_465.0;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(in crate::office) enum Format {
    #[default]
    General,
    /// A number with at least this many decimal places.
    Decimal(usize),
    Percent(usize),
    /// A number that is already a percentage, and only needs a percent sign.
    Points(usize),
    /// A zero-padded whole number in a mask, such as a postal code or `INV-0042`.
    Code(String),
    Date,
    DateAndTime,
    Time,
    /// An elapsed time, which may exceed 24 hours.
    Duration,
}

impl Format {
    /// Returns the built-in format with this `id`, and its unit (ECMA-376, part 1, 18.8.30).
    pub(super) fn built_in(id: u32) -> (Self, Option<Arc<str>>) {
        let format = match id {
            2 | 4 | 7 | 8 | 39 | 40 | 43 | 44 => Self::Decimal(2),
            9 => Self::Percent(0),
            10 => Self::Percent(2),
            14..=17 | 27..=31 | 36 | 50..=54 | 57 | 58 | 71..=74 | 81 => Self::Date,
            22 | 77 => Self::DateAndTime,
            18..=21 | 32..=35 | 45 | 47 | 55 | 56 | 75 | 76 | 78 | 80 => Self::Time,
            46 | 79 => Self::Duration,
            _ => Self::General,
        };
        // The standard gives these in dollars.
        (format, matches!(id, 5..=8 | 42 | 44).then(|| "$".into()))
    }

    pub(in crate::office) fn parse(code: &str) -> Self {
        Self::with_unit(code).0
    }

    /// Parses a format code, and also returns the currency or unit that it shows beside an amount.
    pub(super) fn with_unit(code: &str) -> (Self, Option<Arc<str>>) {
        let mut symbols = String::new();
        let mut mask = String::new();
        let mut is_elapsed = false;
        let mut rest = code.chars();
        // The first section applies to positive numbers, and determines the kind of format.
        while let Some(c) = rest.next().filter(|&c| c != ';') {
            match c {
                '"' => mask.extend(rest.by_ref().take_while(|&c| c != '"')),
                '\\' => {
                    if let Some(escaped) = rest.next() {
                        mask.push(escaped);
                    }
                }
                '_' | '*' => {
                    rest.next();
                }
                '[' => {
                    let inside: String = rest.by_ref().take_while(|&c| c != ']').collect();
                    if let Some(currency) = inside.strip_prefix('$') {
                        mask.push_str(currency.split('-').next().unwrap_or_default());
                    }
                    is_elapsed |=
                        !inside.is_empty() && inside.chars().all(|c| "hmsHMS".contains(c));
                }
                sign => {
                    symbols.push(sign.to_ascii_lowercase());
                    mask.push(if matches!(sign, '0' | '#') { DIGIT } else { sign });
                }
            }
        }
        let symbols =
            symbols.replace("general", "").replace("g/通用格式", "").replace("am/pm", "h");
        let decimals = symbols
            .split_once('.')
            .map_or(0, |(_, after)| after.chars().take_while(|&c| c == '0').count());
        let has_day = symbols.contains(['y', 'd']) || symbols.contains("aaa");
        let has_time = symbols.contains(['h', 's']);
        let placeholders: String = symbols.matches(['0', '#']).collect();
        let is_code = placeholders.len() > 1
            && placeholders.starts_with('0')
            && !symbols.contains(['.', ',', '?', '/']);
        let format = match (has_day, has_time) {
            _ if is_elapsed => Self::Duration,
            (true, true) => Self::DateAndTime,
            (false, true) => Self::Time,
            _ if has_day || symbols.contains('m') => Self::Date,
            _ if symbols.contains('%') => Self::Percent(decimals),
            _ if symbols.contains('e') => Self::General,
            _ if mask.contains('%') => Self::Points(decimals),
            _ if is_code => Self::Code(mask.trim().to_owned()),
            _ => Self::Decimal(decimals),
        };
        // If a format scales to thousands or 万, its unit does not apply to the stored number.
        let is_scaled = symbols.trim_end().ends_with(',')
            || mask.contains('!')
            || (mask.contains('.') && !symbols.contains('.'));
        let is_amount =
            matches!(format, Self::Decimal(_)) && !placeholders.is_empty() && !is_scaled;
        let unit = if is_amount { super::units::of(&mask.replace('/', " ")) } else { None };
        (format, unit)
    }

    /// Formats the number `stored`. `is_1904` is whether the workbook's dates count from 1904 and
    /// not from 1900.
    pub(in crate::office) fn show(&self, stored: &str, is_1904: bool) -> String {
        let Some(number) = stored.trim().parse::<f64>().ok().filter(|number| number.is_finite())
        else {
            return stored.to_owned();
        };
        let may_have_noise = stored.len() > 16 && number.fract() != 0.0;
        let number = if may_have_noise { to_spreadsheet_precision(number) } else { number };
        let is_whole = stored.bytes().all(|byte| byte.is_ascii_digit());
        let plain = match number.abs() {
            // A program may have stored more digits than a float holds.
            _ if is_whole => stored.to_owned(),
            size if size != 0.0 && !(1e-12..1e21).contains(&size) => return format!("{number:e}"),
            // Use the shortest representation of the float: Excel writes 89.9 as
            // 89.900000000000006.
            _ => number.to_string(),
        };
        match self {
            Self::General => plain,
            Self::Decimal(decimals) => padded(plain, *decimals),
            Self::Percent(decimals) => padded(times_100(&plain), *decimals) + "%",
            Self::Points(decimals) => padded(plain, *decimals) + "%",
            Self::Code(mask) if is_whole => masked(&plain, mask),
            Self::Code(_) => plain,
            _ => self.date_time(number, is_1904).unwrap_or(plain),
        }
    }

    fn date_time(&self, days: f64, is_1904: bool) -> Option<String> {
        let since = SignedDuration::from_millis((days * DAY_MILLISECONDS).round() as i64);
        if days.abs() > LAST_DAY {
            return None;
        }
        // A time value of less than a year is a total of hours, and not a date in 1900.
        if *self == Self::Duration || (*self == Self::Time && days < 366.0) {
            return Some(duration(since));
        }
        // Excel counts 29 February 1900, although that day did not exist.
        let epoch = match days {
            ..0.0 => return None,
            _ if is_1904 => date(1904, 1, 1),
            ..60.0 => date(1899, 12, 31),
            _ => date(1899, 12, 30),
        };
        let date_time = epoch.at(0, 0, 0, 0).checked_add(since).ok()?;
        Some(match self {
            _ if days < 1.0 && *self != Self::Date => date_time.time().to_string(),
            Self::Date if date_time.time() == jiff::civil::Time::midnight() => {
                date_time.date().to_string()
            }
            _ => format!("{} {}", date_time.date(), date_time.time()),
        })
    }
}

/// Formats a duration as hours, minutes and seconds, such as `36:05:00`.
pub(super) fn duration(span: SignedDuration) -> String {
    let sign = if span.is_negative() { "-" } else { "" };
    let span = span.abs();
    let seconds = span.as_secs();
    let fraction = format!(".{:03}", span.subsec_millis());
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{sign}{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// Pads `plain` with zeros to at least `decimals` decimal places.
fn padded(mut plain: String, decimals: usize) -> String {
    let present = plain.split_once('.').map_or(0, |(_, after)| after.len());
    if present < decimals {
        if present == 0 {
            plain.push('.');
        }
        plain.extend(std::iter::repeat_n('0', (decimals - present).min(30)));
    }
    plain
}

/// Multiplies by 100 by moving the decimal point, since `0.07 * 100.0` is 7.000000000000001.
fn times_100(plain: &str) -> String {
    format!("{plain}e2")
        .parse::<f64>()
        .map_or_else(|_| plain.to_owned(), |number| number.to_string())
}

/// Fills the digit placeholders in `mask` with `digits` from the right, padding with zeros.
fn masked(digits: &str, mask: &str) -> String {
    let mut digits = digits.chars().rev();
    let fill = |c| if c == DIGIT { digits.next().unwrap_or('0') } else { c };
    let filled: Vec<char> = mask.chars().rev().map(fill).collect();
    digits.rev().chain(filled.into_iter().rev()).collect()
}

#[cfg(test)]
mod tests {
    use super::Format;

    #[test]
    fn a_format_is_applied_only_where_it_loses_no_information() {
        for (stored, code, shown) in [
            ("89.900000000000006", "0.00", "89.90"),
            ("1234.5678", "\"$\"#,##0.00_);[Red](\"$\"#,##0.00)", "1234.5678"),
            ("2.0999999999999996", "0.00", "2.10"),
            ("2134", "00000", "02134"),
            ("21340001", "00000\\-0000", "02134-0001"),
            ("7", "\"INV-\"0000", "INV-0007"),
            ("7", "\"#\"0000", "#0007"),
            ("612345678", "0#\" \"##\" \"##\" \"##\" \"##", "06 12 34 56 78"),
            ("15", "0\\%", "15%"),
            ("0.07", "0.0%", "7.0%"),
            ("94001112025558428742", "General", "94001112025558428742"),
            ("1.5E+30", "0.00E+00", "1.5e30"),
            ("12", "0 \"days\"", "12"),
            ("46388", "yyyy\"年\"m\"月\"d\"日\"", "2027-01-01"),
            ("46388.395833333336", "[$-409]d/m/yy h:mm AM/PM", "2027-01-01 09:30:00"),
            ("59", "dd.mm.yyyy", "1900-02-28"),
            ("0.5", "h:mm", "12:00:00"),
            ("1.5", "[h]:mm", "36:00:00"),
            ("-3", "yyyy-mm-dd", "-3"),
        ] {
            assert_eq!(Format::parse(code).show(stored, false), shown, "{code}");
        }
        assert_eq!(Format::Date.show("44926", true), "2027-01-01");
    }
}
