//! Passwords in URLs, in settings such as `DB_PASSWORD=…`, and after "my password is".

use std::ops::Range;

use super::label::Label;
use crate::kind::{Hit, Kind};

/// Longer than any user name, password and host together.
const LONGEST: usize = 512;

/// What follows `password` in a schema, a translation or a manual.
const WORDS: [&str; 9] = [
    "password", "passwd", "secret", "string", "required", "optional", "enabled", "disabled",
    "redacted",
];

/// What starts the name of a type or a method that has a digit, as `Uint8Array` does.
const TYPES: [&str; 12] = [
    "uint", "base64", "utf8", "utf-8", "sha1", "sha256", "sha512", "md5", "aes", "ed25519",
    "argon2", "pbkdf2",
];

pub(super) fn find(text: &str, hits: &mut Vec<Hit>) {
    let bytes = text.as_bytes();
    let in_urls = memchr::memmem::find_iter(bytes, "://").filter_map(|at| in_url(text, at + 3));
    // The commonest names have one of the first three bytes, and the others are known by the sign after them.
    let ends = memchr::memchr3_iter(b'w', b'W', 0xa0, bytes)
        .chain(memchr::memchr2_iter(b':', b'=', bytes));
    let mut spans: Vec<_> = in_urls.collect();
    for end in ends.filter_map(|at| name_end(bytes, at)) {
        spans.extend(after_name(text, end));
        spans.extend(nested_in_json(text, end));
    }
    spans.sort_by_key(|span| span.start);
    spans.dedup();
    hits.extend(spans.into_iter().map(|span| Hit::new(Kind::Secret, "password", span)));
}

/// Where a name of a password ends, if the byte `at` is in one or just after one.
fn name_end(bytes: &[u8], at: usize) -> Option<usize> {
    let is_at = |end: usize, name: &str| {
        end.checked_sub(name.len())
            .and_then(|start| bytes.get(start..end))
            .is_some_and(|there| there.eq_ignore_ascii_case(name.as_bytes()))
    };
    match bytes[at] {
        b':' | b'=' => {
            let end = at
                - bytes[..at]
                    .iter()
                    .rev()
                    .take(2)
                    .take_while(|byte| b" \"'".contains(byte))
                    .count();
            ["secret", "passphrase", "_pass", "密碼", "口令"]
                .iter()
                .any(|name| is_at(end, name))
                .then_some(end)
        }
        0xa0 => is_at(at + 2, "密码").then_some(at + 2),
        _ => [(4, "password"), (2, "passwd"), (2, "pwd")]
            .into_iter()
            .find_map(|(rest, name)| is_at(at + rest, name).then_some(at + rest)),
    }
}

fn in_url(text: &str, start: usize) -> Option<Range<usize>> {
    let is_inside = |byte: &u8| byte.is_ascii_graphic() && !b"\"<>".contains(byte);
    let url = &text[start..][..text[start..].bytes().take(LONGEST).take_while(is_inside).count()];
    let (user, rest) =
        url.split_once(':').filter(|(user, _)| !user.contains(['/', ',', '?', '[']))?;
    // People leave both `/` and `@` in a password unescaped. The host has neither.
    let first = rest.find('@')?;
    let host_end = rest[first..].find(['/', '?', ',']).map_or(rest.len(), |end| first + end);
    let password = &rest[..rest[..host_end].rfind('@')?];
    // After a port comes a path, or the next cell.
    let is_port =
        password.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['/', ',', ';', '?']);
    let start = start + user.len() + 1;
    (!password.is_empty() && password != "password" && !is_stand_in(password) && !is_port)
        .then(|| start..start + password.len())
}

/// How a value is given to its name, which says where it ends and how surely it is a password.
#[derive(Clone, Copy)]
enum Syntax {
    /// `"password": "…"`
    Quoted(u8),
    /// `?password=…`
    Query,
    /// `DB_PASSWORD=…`, `;Password=…`, `--password=…`
    Setting,
    /// `password = …`, which is mostly code.
    Assignment,
    /// `password: …`, `password is …`
    Prose,
}

impl Syntax {
    fn holds(self, byte: u8) -> bool {
        byte.is_ascii_graphic()
            && match self {
                Self::Quoted(quote) => byte != quote,
                Self::Query => !b",;\"'`<&#".contains(&byte),
                _ => !b",;\"'`<".contains(&byte),
            }
    }

    /// Whether `value` is no name, call or word.
    fn takes(self, value: &str) -> bool {
        let has = |is: fn(&u8) -> bool| value.bytes().any(|byte| is(&byte));
        let (has_digit, has_capital) = (has(u8::is_ascii_digit), has(u8::is_ascii_uppercase));
        let is_expression = value.contains(['(', '[', '/', '=']);
        match self {
            Self::Quoted(_) => has_digit || !value.contains(['_', '.']),
            Self::Query | Self::Setting => {
                !value.starts_with('=')
                    && !value.ends_with(['(', '['])
                    && (has_digit || !value.contains(['.', '\\']))
            }
            Self::Assignment => has_digit && has_capital && !is_expression,
            Self::Prose => {
                has_digit && (has_capital || !value.contains(['_', '-', '.'])) && !is_expression
            }
        }
    }
}

/// The password that follows the name which ends at `end`.
fn after_name(text: &str, end: usize) -> Option<Range<usize>> {
    let (before, after) = text.split_at(end);
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let (ahead, name) =
        before.split_at(end - before.bytes().rev().take(64).take_while(is_in_name).count());
    let closed = after.strip_prefix(['"', '\'']).unwrap_or(after).trim_start_matches([' ', '\t']);
    let sign = [":", "=", ">", "is ", "是", "为"].into_iter().find(|sign| closed.starts_with(sign));
    // In Chinese the value may follow its name at once.
    let sign = sign.or((name.is_empty() && closed.len() == after.len()).then_some(""))?;
    let rest = closed[sign.len()..].trim_start_matches([' ', '\t', ':']);
    let is_tight = sign == "=" && after.len() == rest.len() + 1;
    let (syntax, rest) = match rest.bytes().next()? {
        quote @ (b'"' | b'\'') => (Syntax::Quoted(quote), &rest[1..]),
        _ if is_tight && ahead.ends_with(['?', '&']) => (Syntax::Query, rest),
        _ if is_tight && (ahead.ends_with([';', '-']) || !name.contains(char::is_lowercase)) => {
            (Syntax::Setting, rest)
        }
        _ if sign == "=" && !is_tight => (Syntax::Assignment, rest),
        _ => (Syntax::Prose, rest),
    };
    let (value, next) = rest
        .split_at(rest.bytes().take(LONGEST / 4).take_while(|&byte| syntax.holds(byte)).count());
    let value = match syntax {
        // With a space in it, it is a label or a message.
        Syntax::Quoted(quote) => Some(value).filter(|_| next.as_bytes().first() == Some(&quote))?,
        Syntax::Prose => value.trim_end_matches(['.', ')']),
        _ => value,
    };
    let (start, label) = (text.len() - rest.len(), if name.is_empty() { before } else { name });
    (is_literal(value) && syntax.takes(value) && Label::before(label).names(&Kind::Secret))
        .then(|| start..start + value.len())
}

/// The passwords in `["…", "…"]` or `{"value": "…"}`, if that is the value of a JSON key that ends at `end`.
fn nested_in_json(text: &str, end: usize) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let Some(value) = text[end..].strip_prefix("\":").map(str::trim_start) else { return found };
    let in_object = || value.strip_prefix('{')?.trim_start().strip_prefix("\"value\":");
    let Some(mut rest) = value.strip_prefix('[').or_else(in_object) else { return found };
    if !Label::before(&text[..end]).names(&Kind::Secret) {
        return found;
    }
    while let Some((item, after)) =
        rest.trim_start().strip_prefix('"').and_then(|open| open.split_once('"'))
    {
        let item_end = text.len() - after.len() - 1;
        if is_literal(item) && Syntax::Quoted(b'"').takes(item) {
            found.push(item_end - item.len()..item_end);
        }
        let next = after.trim_start().strip_prefix(',').filter(|_| value.starts_with('['));
        rest = next.unwrap_or_default();
    }
    found
}

/// Whether `value` could be a password, and is not words, a path or a stand-in for one.
pub(super) fn is_literal(value: &str) -> bool {
    value.len() >= 6
        && value.bytes().all(|byte| byte.is_ascii_graphic())
        && !value.starts_with(['/', '~'])
        && !is_stand_in(value)
        && !is_word(value)
}

fn is_word(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_capitalised = value.starts_with(|c: char| c.is_ascii_uppercase())
        && value.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    is_capitalised || WORDS.contains(&&*lower) || TYPES.iter().any(|name| lower.starts_with(name))
}

fn is_stand_in(value: &str) -> bool {
    let is_variable = value
        .strip_prefix('$')
        .is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_'));
    is_variable
        || (value.starts_with('%') && value.ends_with('%'))
        || ["${", "{", "<", "[", "%s", "%(", "$(", "your", "YOUR"]
            .iter()
            .any(|opening| value.starts_with(opening))
        || value.bytes().all(|byte| matches!(byte, b'*' | b'x' | b'X' | b'.'))
}
