//! Detects IBANs by each country's length and the ISO 13616 checksum.

use super::wrapped::is_break;
use crate::kind::{Hit, Kind};

/// Each IBAN length, with the codes of the countries that use it.
const LENGTHS: [(usize, &str); 18] = [
    (15, "NO"),
    (16, "BE"),
    (18, "DK FI FK FO GL NL SD"),
    (19, "MK SI"),
    (20, "AT BA EE KZ LT LU MN XK"),
    (21, "CH HR LI LV"),
    (22, "BG BH CR DE GB GE IE ME RS VA"),
    (23, "AE GI IL IQ OM SO TL"),
    (24, "AD CZ ES MD PK RO SA SE SK TN VG"),
    (25, "LY PT ST"),
    (26, "IS TR"),
    (27, "BI DJ FR GR IT MC MR SM"),
    (28, "AL AZ BY CY DO GT HN HU LB NI PL SV"),
    (29, "BR EG PS QA UA"),
    (30, "JO KW MU YE"),
    (31, "MT SC"),
    (32, "LC"),
    (33, "RU"),
];

/// Adds a hit for each IBAN in `text`.
pub(super) fn find(text: &str, hits: &mut Vec<Hit>) {
    let bytes = text.as_bytes();
    for check_digits in crate::runs::runs(text, 2, |byte| byte.is_ascii_digit()) {
        let start = match &bytes[..check_digits.start] {
            [.., before, _, _] if before.is_ascii_alphanumeric() => continue,
            [.., a, b] if a.is_ascii_alphabetic() && b.is_ascii_alphabetic() => {
                check_digits.start - 2
            }
            _ => continue,
        };
        if let Some(length) = length(&text[start..]) {
            hits.push(Hit::new(Kind::Iban, "iban", start..start + length));
        }
    }
}

/// Returns the length of the IBAN at the start of `text`, including spaces and line breaks.
pub(super) fn length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let is_country = |codes: &str| {
        codes.as_bytes().chunks(3).any(|code| code[..2].eq_ignore_ascii_case(&bytes[..2]))
    };
    let (expected_length, _) = LENGTHS.iter().find(|(_, codes)| is_country(codes))?;
    let mut symbols = Vec::with_capacity(*expected_length);
    let mut at = 0;
    while symbols.len() < *expected_length {
        let gap = bytes[at..]
            .iter()
            .take_while(|byte| byte.is_ascii_whitespace() || b"->".contains(byte))
            .count();
        if !matches!(&text[at..at + gap], "" | " " | "-") && !is_break(&text[at..at + gap]) {
            return None;
        }
        at += gap;
        symbols.push(char::from(*bytes.get(at)?).to_digit(36)?);
        at += 1;
    }
    // The checksum moves the first four symbols to the end, and reads each letter as two digits.
    symbols.rotate_left(4);
    let remainder = symbols
        .iter()
        .fold(0, |sum, &symbol| (sum * if symbol > 9 { 100 } else { 10 } + symbol) % 97);
    (remainder == 1 && !bytes.get(at).is_some_and(u8::is_ascii_alphanumeric)).then_some(at)
}
