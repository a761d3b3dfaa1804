//! Detects passwords in URLs, in settings such as `DB_PASSWORD=…`, and in prose such as "my
//! password is …".

use std::ops::Range;

use super::label::Label;
use crate::kind::{Hit, Kind};

/// An upper bound on the combined length of a user name, password and host.
const MAX_AUTHORITY_BYTES: usize = 512;

/// Words that follow `password` in a schema, a translation file or a manual, and are not passwords.
const NON_PASSWORD_WORDS: [&str; 9] = [
    "password", "passwd", "secret", "string", "required", "optional", "enabled", "disabled",
    "redacted",
];

/// Prefixes of type and algorithm names that contain a digit, such as `Uint8Array`.
const TYPE_PREFIXES: [&str; 12] = [
    "uint", "base64", "utf8", "utf-8", "sha1", "sha256", "sha512", "md5", "aes", "ed25519",
    "argon2", "pbkdf2",
];

/// Adds a hit for each password in `text`.
pub(super) fn find(text: &str, hits: &mut Vec<Hit>) {
    let bytes = text.as_bytes();
    let in_urls =
        memchr::memmem::find_iter(bytes, "://").filter_map(|at| password_in_url(text, at + 3));
    // The most common keywords contain `w`, `W` or the byte A0 (in `密码`). The others are found by
    // the `:` or `=` after them.
    let ends = memchr::memchr3_iter(b'w', b'W', 0xa0, bytes)
        .chain(memchr::memchr2_iter(b':', b'=', bytes));
    let mut spans: Vec<_> = in_urls.collect();
    for end in ends.filter_map(|at| keyword_end(bytes, at)) {
        if let Some(span) = password_after_keyword(text, end) {
            spans.push(span);
        }
        spans.extend(passwords_in_json_value(text, end));
    }
    spans.sort_by_key(|span| span.start);
    spans.dedup();
    hits.extend(spans.into_iter().map(|span| Hit::new(Kind::Secret, "password", span)));
}

/// If the byte `at` is inside or just after a keyword such as `password`, returns the end of that
/// keyword.
fn keyword_end(bytes: &[u8], at: usize) -> Option<usize> {
    let ends_at = |end: usize, name: &str| {
        end.checked_sub(name.len())
            .and_then(|start| bytes.get(start..end))
            .is_some_and(|actual| actual.eq_ignore_ascii_case(name.as_bytes()))
    };
    match bytes[at] {
        b':' | b'=' => {
            let is_padding = |byte: &&u8| b" \"'".contains(byte);
            let end = at - bytes[..at].iter().rev().take(2).take_while(is_padding).count();
            ["secret", "passphrase", "_pass", "密碼", "口令"]
                .iter()
                .any(|name| ends_at(end, name))
                .then_some(end)
        }
        0xa0 => ends_at(at + 2, "密码").then_some(at + 2),
        // Each keyword is listed with the number of bytes from its `w` to its end.
        _ => [(4, "password"), (2, "passwd"), (2, "pwd")]
            .into_iter()
            .find_map(|(rest, name)| ends_at(at + rest, name).then_some(at + rest)),
    }
}

/// Returns the password of the URL whose authority begins at `start`, if it has one.
fn password_in_url(text: &str, start: usize) -> Option<Range<usize>> {
    let is_inside = |byte: &u8| byte.is_ascii_graphic() && !b"\"<>".contains(byte);
    let length = text[start..].bytes().take(MAX_AUTHORITY_BYTES).take_while(is_inside).count();
    let url = &text[start..start + length];
    let (user, rest) =
        url.split_once(':').filter(|(user, _)| !user.contains(['/', ',', '?', '[']))?;
    // Passwords often contain an unescaped `/` or `@`. The host contains neither.
    let first = rest.find('@')?;
    let host_end = rest[first..].find(['/', '?', ',']).map_or(rest.len(), |end| first + end);
    let password = &rest[..rest[..host_end].rfind('@')?];
    // The digits after `:` are a port if a path or the next table cell follows them.
    let is_port =
        password.trim_start_matches(|c: char| c.is_ascii_digit()).starts_with(['/', ',', ';', '?']);
    let start = start + user.len() + 1;
    if password.is_empty() || password == "password" || is_placeholder(password) || is_port {
        return None;
    }
    Some(start..start + password.len())
}

/// How a value is assigned to its name. This determines where the value ends and how likely it is
/// to be a password.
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
    /// Whether the byte at `at` continues a value in this syntax that starts at the beginning of `bytes`.
    fn continues_value(self, bytes: &[u8], at: usize) -> bool {
        let byte = bytes[at];
        let rest = &bytes[at + 1..];
        let precedes_text = rest.first().is_some_and(u8::is_ascii_alphanumeric);
        // Normalizing has removed the backslash of an escaped quote, so such a quote is known by what follows it.
        let is_inner_quote = || {
            let is_in_word = |next: &&u8| next.is_ascii_graphic() && !b",:;".contains(next);
            precedes_text
                && rest
                    .iter()
                    .take(MAX_AUTHORITY_BYTES / 4)
                    .take_while(is_in_word)
                    .any(|&next| next == byte)
        };
        byte.is_ascii_graphic()
            && match self {
                Self::Quoted(quote) => byte != quote || is_inner_quote(),
                Self::Query => !b",;\"'`<&#".contains(&byte),
                Self::Setting if byte == b'\'' => precedes_text,
                _ => !b",;\"'`<".contains(&byte),
            }
    }

    /// Whether `value` looks like a password in this syntax, and not like an identifier, a function
    /// call or a word.
    fn is_plausible(self, value: &str) -> bool {
        let has = |predicate: fn(&u8) -> bool| value.bytes().any(|byte| predicate(&byte));
        let has_digit = has(u8::is_ascii_digit);
        let has_capital = has(u8::is_ascii_uppercase);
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

/// Returns the password after the keyword that ends at `end`, if there is one.
fn password_after_keyword(text: &str, end: usize) -> Option<Range<usize>> {
    let (before, after) = text.split_at(end);
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let name_length = before.bytes().rev().take(64).take_while(is_in_name).count();
    let (before_name, name) = before.split_at(end - name_length);
    let after_quote =
        after.strip_prefix(['"', '\'']).unwrap_or(after).trim_start_matches([' ', '\t']);
    let operator = [":", "=", ">", "is ", "是", "为"]
        .into_iter()
        .find(|operator| after_quote.starts_with(operator));
    // In Chinese, the value may follow the keyword directly.
    let operator =
        operator.or((name.is_empty() && after_quote.len() == after.len()).then_some(""))?;
    let rest = after_quote[operator.len()..].trim_start_matches([' ', '\t', ':']);
    let is_unspaced = operator == "=" && after.len() == rest.len() + 1;
    let (syntax, rest) = match rest.bytes().next()? {
        quote @ (b'"' | b'\'') => (Syntax::Quoted(quote), &rest[1..]),
        _ if is_unspaced && before_name.ends_with(['?', '&']) => (Syntax::Query, rest),
        _ if is_unspaced
            && (before_name.ends_with([';', '-']) || !name.contains(char::is_lowercase)) =>
        {
            (Syntax::Setting, rest)
        }
        _ if operator == "=" && !is_unspaced => (Syntax::Assignment, rest),
        _ => (Syntax::Prose, rest),
    };
    let length = (0..rest.len().min(MAX_AUTHORITY_BYTES / 4))
        .take_while(|&at| syntax.continues_value(rest.as_bytes(), at))
        .count();
    let (value, next) = rest.split_at(length);
    let value = match syntax {
        // A quoted string that contains a space is a label or a message.
        Syntax::Quoted(quote) if next.as_bytes().first() != Some(&quote) => return None,
        Syntax::Prose => value.trim_end_matches(['.', ')']),
        _ => value,
    };
    let start = text.len() - rest.len();
    let label = if name.is_empty() { before } else { name };
    let is_password = could_be_password(value)
        && syntax.is_plausible(value)
        && Label::before(label).names(&Kind::Secret);
    is_password.then(|| start..start + value.len())
}

/// Returns the passwords in `["…", "…"]` or `{"value": "…"}`, if that is the value of the JSON key
/// that ends at `end`.
fn passwords_in_json_value(text: &str, end: usize) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let Some(value) = text[end..].strip_prefix("\":").map(str::trim_start) else { return spans };
    let in_object = || value.strip_prefix('{')?.trim_start().strip_prefix("\"value\":");
    let Some(mut rest) = value.strip_prefix('[').or_else(in_object) else { return spans };
    if !Label::before(&text[..end]).names(&Kind::Secret) {
        return spans;
    }
    while let Some((item, after)) =
        rest.trim_start().strip_prefix('"').and_then(|open| open.split_once('"'))
    {
        let item_end = text.len() - after.len() - 1;
        if could_be_password(item) && Syntax::Quoted(b'"').is_plausible(item) {
            spans.push(item_end - item.len()..item_end);
        }
        match after.trim_start().strip_prefix(',') {
            Some(next) if value.starts_with('[') => rest = next,
            _ => break,
        }
    }
    spans
}

/// Whether `value` could be a real password, as opposed to a word, a path or a placeholder.
pub(super) fn could_be_password(value: &str) -> bool {
    value.len() >= 6
        && value.bytes().all(|byte| byte.is_ascii_graphic())
        && !value.starts_with(['/', '~'])
        && !is_placeholder(value)
        && !is_word(value)
}

/// Whether `value` is an ordinary word or the name of a type or an algorithm.
fn is_word(value: &str) -> bool {
    let lower = value.to_ascii_lowercase();
    let is_capitalised = value.starts_with(|c: char| c.is_ascii_uppercase())
        && value.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    is_capitalised
        || NON_PASSWORD_WORDS.contains(&&*lower)
        || TYPE_PREFIXES.iter().any(|name| lower.starts_with(name))
}

/// Whether `value` only stands in for a password, like `$PASSWORD`, `<password>` or `******`.
fn is_placeholder(value: &str) -> bool {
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
