//! IBANs: a country's length, and the check of ISO 13616.

use super::wrapped::is_break;
use crate::kind::{Hit, Kind};

/// Each length with the countries whose IBANs have it.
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

pub(super) fn find(text: &str, hits: &mut Vec<Hit>) {
    let bytes = text.as_bytes();
    for check in crate::runs::runs(text, 2, |byte| byte.is_ascii_digit()) {
        let start = match &bytes[..check.start] {
            [.., before, _, _] if before.is_ascii_alphanumeric() => continue,
            [.., a, b] if a.is_ascii_alphabetic() && b.is_ascii_alphabetic() => check.start - 2,
            _ => continue,
        };
        hits.extend(
            length(&text[start..])
                .map(|length| Hit::new(Kind::Iban, "iban", start..start + length)),
        );
    }
}

/// The length of the IBAN that `text` starts with, spaces and line breaks included.
pub(super) fn length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let is_country = |codes: &str| {
        codes.as_bytes().chunks(3).any(|code| code[..2].eq_ignore_ascii_case(&bytes[..2]))
    };
    let (wanted, _) = LENGTHS.iter().find(|(_, codes)| is_country(codes))?;
    let (mut symbols, mut at) = (Vec::with_capacity(*wanted), 0);
    while symbols.len() < *wanted {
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
    symbols.rotate_left(4);
    let remainder = symbols
        .iter()
        .fold(0, |sum, &symbol| (sum * if symbol > 9 { 100 } else { 10 } + symbol) % 97);
    (remainder == 1 && !bytes.get(at).is_some_and(u8::is_ascii_alphanumeric)).then_some(at)
}
