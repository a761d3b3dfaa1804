//! E-mail addresses.

use crate::kind::{Hit, Kind};

/// The limits of RFC 5321.
const LOCAL: usize = 64;
const DOMAIN: usize = 255;

pub(super) fn find(text: &str, hits: &mut Vec<Hit>) {
    for at in memchr::memchr_iter(b'@', text.as_bytes()) {
        let is_local = |byte: &u8| byte.is_ascii_alphanumeric() || b"._%+-'".contains(byte);
        let length = text[..at].bytes().rev().take(LOCAL).take_while(is_local).count();
        let local = text[at - length..at].trim_start_matches(['.', '\'', '-', '+']);
        let is_domain = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-');
        let length = text[at + 1..].bytes().take(DOMAIN).take_while(is_domain).count();
        let domain = text[at + 1..][..length]
            .split("..")
            .next()
            .unwrap_or_default()
            .trim_end_matches(['.', '-']);
        let Some((name, top)) = domain.rsplit_once('.') else { continue };
        let span = at - local.len()..at + 1 + domain.len();
        // `logo@2x.png` is a picture; `git@host:path` and `scheme://user:password@host` are addresses of another kind.
        let word = text[..span.start]
            .bytes()
            .rev()
            .take(DOMAIN)
            .take_while(|byte| byte.is_ascii_graphic() && *byte != b'/');
        let authority = span.start - word.count();
        let is_other = matches!(top, "png" | "jpg" | "jpeg" | "gif" | "svg" | "webp" | "service")
            || local == "git"
            || text[..authority].ends_with("://")
                && !text[authority..span.start].contains([',', '"', ';', '?']);
        if !local.is_empty()
            && !name.is_empty()
            && top.len() > 1
            && top.bytes().all(|byte| byte.is_ascii_alphabetic())
            && !is_other
        {
            hits.push(Hit::new(Kind::Email, "email", span));
        }
    }
}
