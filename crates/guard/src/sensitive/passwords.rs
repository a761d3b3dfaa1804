//! Passwords in URLs, and in settings such as `DB_PASSWORD=…`.

use super::label::Label;
use crate::kind::{Hit, Kind};

/// Longer than any user name, password and host together.
const LONGEST: usize = 512;

pub(super) fn find(text: &str, hits: &mut Vec<Hit>) {
    let bytes = text.as_bytes();
    for at in memchr::memchr2_iter(b':', b'=', bytes) {
        let span = match &bytes[..at] {
            _ if bytes[at..].starts_with(b"://") => in_url(text, at + 3),
            // Only after a name that could be `password`, `pwd`, `secret` or 密码.
            [.., b'd' | b'D' | b't' | b'T' | 0x81 | 0xbc]
            | [.., b'd' | b'D' | b't' | b'T', b' ' | b'"' | b'\''] => assigned(text, at),
            _ => None,
        };
        hits.extend(span.map(|span| Hit::new(Kind::Secret, "password", span)));
    }
}

fn in_url(text: &str, start: usize) -> Option<std::ops::Range<usize>> {
    let is_inside = |byte: &u8| byte.is_ascii_graphic() && !b"/\"<>".contains(byte);
    let authority =
        &text[start..][..text[start..].bytes().take(LONGEST).take_while(is_inside).count()];
    let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
    // In `http://host:80,ada@example.com` the address is the next cell.
    let is_port =
        password.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with([',', ';', '?']);
    let start = start + user.len() + 1;
    (!password.is_empty() && !is_stand_in(password) && !is_port && !user.contains([',', '?']))
        .then(|| start..start + password.len())
}

fn assigned(text: &str, sign: usize) -> Option<std::ops::Range<usize>> {
    let rest = text[sign + 1..].strip_prefix(' ').unwrap_or(&text[sign + 1..]);
    let quote = rest.bytes().next().filter(|byte| matches!(byte, b'"' | b'\''));
    let rest = &rest[usize::from(quote.is_some())..];
    let is_inside = |byte: &u8| {
        byte.is_ascii_graphic() && quote.map_or(!b",;&\"'".contains(byte), |quote| *byte != quote)
    };
    let value = &rest[..rest.bytes().take(LONGEST / 4).take_while(is_inside).count()];
    let value = if quote.is_some() { value } else { value.trim_end_matches('.') };
    // Unquoted, it may as well be code, as in `password = args.get(1)`.
    let is_code = quote.is_none() && value.contains(['(', '[', '<', '.', '/']);
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let start = text.len() - rest.len();
    (value.len() >= 6
        && has_digit
        && !is_code
        && is_literal(value)
        && Label::before(&text[..sign]).says(&Kind::Secret))
    .then(|| start..start + value.len())
}

/// Whether `value` could be a password, and is not words or a stand-in for one.
pub(super) fn is_literal(value: &str) -> bool {
    value.len() >= 6 && value.bytes().all(|byte| byte.is_ascii_graphic()) && !is_stand_in(value)
}

fn is_stand_in(value: &str) -> bool {
    let is_variable = value
        .strip_prefix('$')
        .is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_'));
    is_variable
        || ["${", "{", "<", "[", "%s", "$("].iter().any(|opening| value.starts_with(opening))
        || value.bytes().all(|byte| matches!(byte, b'*' | b'x' | b'X' | b'.'))
}
