//! Detects email addresses.

use crate::kind::{Hit, Kind};

/// The maximum lengths of the local part and the domain, from RFC 5321.
const MAX_LOCAL_BYTES: usize = 64;
const MAX_DOMAIN_BYTES: usize = 255;

/// Adds a hit for each email address in `text`.
pub(super) fn find(text: &str, hits: &mut Vec<Hit>) {
    for at in memchr::memchr_iter(b'@', text.as_bytes()) {
        let is_local = |byte: &u8| byte.is_ascii_alphanumeric() || b"._%+-'".contains(byte);
        let length = text[..at].bytes().rev().take(MAX_LOCAL_BYTES).take_while(is_local).count();
        let local = text[at - length..at].trim_start_matches(['.', '\'', '-', '+']);
        let is_domain = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-');
        let length = text[at + 1..].bytes().take(MAX_DOMAIN_BYTES).take_while(is_domain).count();
        let domain = text[at + 1..][..length]
            .split("..")
            .next()
            .unwrap_or_default()
            .trim_end_matches(['.', '-']);
        let Some((name, tld)) = domain.rsplit_once('.') else { continue };
        let span = at - local.len()..at + 1 + domain.len();
        // Skip look-alikes: file names such as `logo@2x.png`, Git remotes such as `git@host:path`,
        // and URLs such as `scheme://user:password@host`.
        let preceding_word = text[..span.start]
            .bytes()
            .rev()
            .take(MAX_DOMAIN_BYTES)
            .take_while(|byte| byte.is_ascii_graphic() && *byte != b'/');
        let authority_start = span.start - preceding_word.count();
        let is_look_alike =
            matches!(tld, "png" | "jpg" | "jpeg" | "gif" | "svg" | "webp" | "service")
                || local == "git"
                || text[..authority_start].ends_with("://")
                    && !text[authority_start..span.start].contains([',', '"', ';', '?']);
        if !local.is_empty()
            && !name.is_empty()
            && tld.len() > 1
            && tld.bytes().all(|byte| byte.is_ascii_alphabetic())
            && !is_look_alike
        {
            hits.push(Hit::new(Kind::Email, "email", span));
        }
    }
}
