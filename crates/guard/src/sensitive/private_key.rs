//! Private keys in PEM, whole or in part. A chunk may hold only a key's start, middle or end, so each
//! of the three is known by itself.

use std::ops::Range;

use crate::kind::{Hit, Kind};
use crate::runs::runs;

const MARK: &str = "PRIVATE KEY";

/// What the armour of other things in PEM says, and the most bytes that it takes.
const PUBLIC: [&str; 7] =
    ["CERTIFICATE", "PUBLIC", "SIGNATURE", "MESSAGE", "CRL", "PARAMETERS", "PKCS7"];
const ARMOUR: usize = 48;

/// The most lines such as `Version: …` before a key's body.
const MOST_HEADERS: usize = 6;

/// The lengths of a full line: OpenSSL's and PGP's, and OpenSSH's.
const LINES: [usize; 2] = [64, 70];

fn is_symbol(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// Whether `word` is random base64, and not a word, a path or a hash in hex.
fn is_body(word: &str) -> bool {
    let count = |is: fn(&u8) -> bool| word.bytes().filter(is).count();
    word.bytes().all(is_symbol)
        && 8 * count(u8::is_ascii_uppercase) >= word.len()
        && (word.len() < 16 || count(u8::is_ascii_lowercase) > 0 || word.contains("AAAA"))
}

pub(super) fn find(text: &str, hits: &mut Vec<Hit>) {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for mark in memchr::memmem::find_iter(text.as_bytes(), MARK) {
        let Some((line, is_end)) = armour(text, mark) else { continue };
        let floor = spans.last().map_or(0, |last| last.end).min(line.start);
        let span = if is_end {
            start_of_body(text, floor, line.start)..line.end
        } else {
            line.start..end_of_body(text, line.end)
        };
        match spans.last_mut() {
            Some(open) if is_end && text[floor..span.start].chars().all(is_between) => {
                open.end = span.end;
            }
            _ => spans.push(span),
        }
    }
    // An armour line alone, as in code that looks for one, is no key.
    spans.retain(|span| {
        runs(&text[span.clone()], 8, is_symbol)
            .any(|run| !matches!(&text[span.start..][run], "ENCRYPTED"))
    });
    let mut seen = 0;
    for line in runs(text, LINES[0], is_symbol) {
        if line.start < seen || !LINES.contains(&line.len()) || !is_body(&text[line.clone()]) {
            continue;
        }
        let body = start_of_body(text, seen, line.start)..end_of_body(text, line.end);
        seen = body.end;
        // A certificate's lines look the same, and say what they are.
        let around = crate::scan::widened(text, &body, ARMOUR, ARMOUR);
        let is_public = |armour: &str| {
            armour.contains("-----") && PUBLIC.iter().any(|name| armour.contains(name))
        };
        let has_armour =
            is_public(&text[around.start..body.start]) || is_public(&text[body.end..around.end]);
        if body.len() > 2 * LINES[0] && !has_armour {
            spans.push(body);
        }
    }
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, open| {
        let is_one = next.start <= open.end;
        open.end = if is_one { open.end.max(next.end) } else { open.end };
        is_one
    });
    hits.extend(spans.into_iter().map(|span| Hit::new(Kind::Secret, "private-key", span)));
}

/// The `-----BEGIN … -----` or `-----END … -----` around `mark`, and whether it is the latter.
fn armour(text: &str, mark: usize) -> Option<(Range<usize>, bool)> {
    let from = text.ceil_char_boundary(mark.saturating_sub(32));
    let (begin, end) = (text[from..mark].rfind("BEGIN "), text[from..mark].rfind("END "));
    let start = text[..from + begin.max(end)?].trim_end_matches(' ');
    let rest = text[mark + MARK.len()..].trim_start_matches(" BLOCK");
    let dashes = |bytes: &mut dyn Iterator<Item = u8>| {
        bytes.take(5).take_while(|&byte| byte == b'-').count()
    };
    let (before, after) = (dashes(&mut start.bytes().rev()), dashes(&mut rest.bytes()));
    (before > 0).then(|| (start.len() - before..text.len() - rest.len() + after, end > begin))
}

/// What may stand between two lines of a key: white space, and the quoting of code or e-mail.
fn is_between(c: char) -> bool {
    c.is_whitespace() || matches!(c, '"' | '\'' | '\\' | '>' | ',' | '#')
}

fn end_of_body(text: &str, mut end: usize) -> usize {
    let (mut at, mut has_ended, mut headers) = (end, false, 0);
    loop {
        let rest = text[at..].trim_start_matches(is_between);
        let word = &rest[..rest.bytes().take_while(|&byte| is_symbol(byte)).count()];
        at = text.len() - rest.len() + word.len();
        if headers < MOST_HEADERS
            && ["Proc-Type:", "DEK-Info:", "Version:", "Comment:"]
                .iter()
                .any(|name| rest.starts_with(name))
        {
            headers += 1;
            at += rest[word.len()..].bytes().take(100).position(|byte| byte == b'\n').unwrap_or(0);
        } else if word.len() >= 16 && is_body(word) {
            (end, has_ended) = (at, false);
        } else if word != "+" {
            // A last line may be short, if the armour or the text ends after it.
            let next = text[at..].trim_start_matches(is_between);
            let is_last = word.ends_with('=')
                || next.is_empty()
                || next.starts_with(['-', '=', '['])
                || word.starts_with("MI");
            if word.is_empty() || has_ended || !is_last {
                return end;
            }
            (end, has_ended) = (at, !next.starts_with('='));
        }
    }
}

fn start_of_body(text: &str, floor: usize, mut start: usize) -> usize {
    let (mut at, mut short_lines) = (start, 0);
    loop {
        let rest = text[floor..at].trim_end_matches(is_between);
        let word =
            &rest[rest.len() - rest.bytes().rev().take_while(|&byte| is_symbol(byte)).count()..];
        at = floor + rest.len() - word.len();
        let is_full = word.len() >= 16 && is_body(word);
        // The last line and PGP's checksum are short, and so is a first one that a cut fell into.
        let is_end = short_lines < 2
            && text[start..].starts_with(['-', '='])
            && (at == floor || !word.bytes().all(|byte| byte.is_ascii_lowercase()));
        if word.is_empty() || !(is_full || is_end || word == "+" || (at == 0 && is_body(word))) {
            return start;
        }
        short_lines += usize::from(!is_full);
        start = if word == "+" { start } else { at };
    }
}
