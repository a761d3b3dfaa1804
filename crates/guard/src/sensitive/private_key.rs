//! Detects complete and partial private keys in PEM format.
//!
//! A chunk may contain only the start, middle or end of a key, so each of these is recognized
//! independently. Each line may also have a prefix, as in a diff, a log or a code listing. The
//! "armour" is the `-----BEGIN …-----` or `-----END …-----` line.

use std::ops::Range;

use crate::kind::{Hit, Kind};
use crate::runs::runs;
use crate::span::expand_range;

const KEY_MARKER: &str = "PRIVATE KEY";

/// The length of a full line: 64 for OpenSSL and PGP, and 70 for OpenSSH.
const FULL_LINE_LENGTHS: [usize; 2] = [64, 70];

/// The maximum gap between two lines of a key, and between its armour and its body, where PEM
/// headers may appear.
const MAX_LINE_GAP: usize = 120;
const MAX_ARMOUR_GAP: usize = 300;

/// Words in the armour of PEM blocks that are not secret, and the maximum length of such a line.
const PUBLIC_LABELS: [&str; 7] =
    ["CERTIFICATE", "PUBLIC", "SIGNATURE", "MESSAGE", "CRL", "PARAMETERS", "PKCS7"];
const MAX_ARMOUR_BYTES: usize = 48;

fn is_base64_symbol(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// Whether `word` is random base64, and not a word, a path or a hash in hex.
fn is_random(word: &str) -> bool {
    let count = |predicate: fn(&u8) -> bool| word.bytes().filter(predicate).count();
    // A name such as `InvalidKeySpecException` has fewer capitals, and no digit.
    let max_bytes_per_capital = if count(u8::is_ascii_alphabetic) == word.len() { 4 } else { 8 };
    max_bytes_per_capital * count(u8::is_ascii_uppercase) >= word.len()
        && (count(u8::is_ascii_lowercase) > 0 || word.contains("AAAA"))
}

/// Consecutive lines of base64.
struct Body {
    span: Range<usize>,
    /// The number of lines that have the full length.
    full_lines: usize,
    /// The largest gap between two of the lines, in bytes.
    max_gap: usize,
}

/// Adds a hit for each private key, or part of one, in `text`.
pub(super) fn find(text: &str, hits: &mut Vec<Hit>) {
    let mut bodies: Vec<Body> = Vec::new();
    let lines: Vec<Range<usize>> =
        runs(text, 16, is_base64_symbol).filter(|line| is_random(&text[line.clone()])).collect();
    for line in lines.iter().cloned() {
        // The `+` that starts a diff line is also a base64 symbol. A SHA-384 hash in a lock file is
        // exactly as long as a full line.
        let lengths = [line.len(), text[line.clone()].trim_start_matches('+').len()];
        let is_full = lengths.iter().any(|length| FULL_LINE_LENGTHS.contains(length))
            && !text[..line.start].ends_with("384-");
        if let Some(body) = bodies.last_mut() {
            let gap = &text[body.span.end..line.start];
            let is_close = gap.len() <= MAX_LINE_GAP && !gap.contains("-----");
            if is_close && (is_full || gap.chars().all(is_line_filler)) {
                body.span.end = line.end;
                body.full_lines += usize::from(is_full);
                body.max_gap = body.max_gap.max(gap.len());
                continue;
            }
        }
        bodies.push(Body { span: line, full_lines: is_full.into(), max_gap: 0 });
    }
    let mut spans: Vec<Range<usize>> =
        bodies.iter().filter_map(|body| key_span(text, body)).collect();
    if !lines.is_empty() {
        spans.extend(armoured_spans(text, &lines));
    }
    spans.extend(truncated_spans(text));
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, previous| {
        let overlaps = next.start <= previous.end;
        if overlaps {
            previous.end = previous.end.max(next.end);
        }
        overlaps
    });
    hits.extend(spans.into_iter().map(|span| Hit::new(Kind::Secret, "private-key", span)));
}

/// Whether `text` may contain the PEM header or footer of a private key, and so should be scanned
/// with more of the surrounding text.
pub fn contains_private_key_marker(text: &str) -> bool {
    text.contains(KEY_MARKER)
}

/// Returns a span for each armour line, extended over the consecutive `lines` after a header or
/// before a footer, whatever their length.
fn armoured_spans<'a>(
    text: &'a str,
    lines: &'a [Range<usize>],
) -> impl Iterator<Item = Range<usize>> + 'a {
    let markers = memchr::memmem::find_iter(text.as_bytes(), KEY_MARKER.as_bytes());
    let is_near = |gap: Range<usize>| gap.len() <= MAX_ARMOUR_GAP && !text[gap].contains("-----");
    markers.filter_map(move |marker| {
        let (before, after) = lines.split_at(lines.partition_point(|line| line.start < marker));
        if let Some(Range { start, mut end }) = armour_line(text, marker, "BEGIN ") {
            let header_end = end;
            for line in after {
                if line.start < end || !is_near(end..line.start) {
                    break;
                }
                end = line.end;
            }
            return (end > header_end).then_some(start..end);
        }
        let Range { mut start, end } = armour_line(text, marker, "END ")?;
        let footer_start = start;
        for line in before.iter().rev() {
            if line.end > start || !is_near(line.end..start) {
                break;
            }
            start = line.start;
        }
        (start < footer_start).then_some(start..end)
    })
}

/// Returns the span of the private key that `body` belongs to, if it belongs to one.
fn key_span(text: &str, body: &Body) -> Option<Range<usize>> {
    let Range { start, end } = body.span;
    let near = expand_range(text, &body.span, MAX_ARMOUR_GAP);
    let header = text[near.start..start]
        .rfind(KEY_MARKER)
        .and_then(|at| armour_line(text, near.start + at, "BEGIN "));
    let header = header.filter(|line| !text[line.end..start].contains("-----"));
    let footer =
        text[end..near.end].find(KEY_MARKER).and_then(|at| armour_line(text, end + at, "END "));
    let footer = footer.filter(|line| !text[end..line.start].contains("-----"));
    let around = expand_range(text, &body.span, MAX_ARMOUR_BYTES + MAX_LINE_GAP);
    let is_public = |nearby: &str| {
        nearby.contains("-----") && PUBLIC_LABELS.iter().any(|name| nearby.contains(name))
    };
    let key_start = header.as_ref().map_or_else(|| extend_start(text, start), |line| line.start);
    let key_end = footer.as_ref().map_or_else(|| extend_end(text, end), |line| line.end);
    let span = key_start..key_end;
    // Without armour, require either two full lines close together or lines that make up the whole
    // text.
    let is_whole_text = span.len() >= text.trim().len().max(FULL_LINE_LENGTHS[0]);
    let is_middle = (body.full_lines > 1 && body.max_gap <= MAX_LINE_GAP / 2)
        || (is_whole_text && (body.full_lines > 0 || body.max_gap > 0));
    let is_key = header.is_some()
        || footer.is_some()
        || (is_middle
            && !is_public(&text[around.start..start])
            && !is_public(&text[end..around.end]));
    is_key.then_some(span)
}

/// Returns the armour lines that have only a few characters of their body, because the text was cut
/// next to them.
fn truncated_spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let markers = [
        text.find(KEY_MARKER).map(|at| (at, "END ")),
        memchr::memmem::rfind(text.as_bytes(), KEY_MARKER.as_bytes()).map(|at| (at, "BEGIN ")),
    ];
    markers.into_iter().flatten().filter_map(|(at, word)| {
        let line = armour_line(text, at, word)?;
        let span = if word == "END " {
            extend_start(text, line.start)..line.end
        } else {
            line.start..extend_end(text, line.end)
        };
        (span != line).then_some(span)
    })
}

/// Returns the armour line around the [`KEY_MARKER`] at `marker`, such as `-----BEGIN RSA PRIVATE KEY-----`, if it contains
/// `word`.
fn armour_line(text: &str, marker: usize, word: &str) -> Option<Range<usize>> {
    let from = text.ceil_char_boundary(marker.saturating_sub(20));
    let start = text[..from + text[from..marker].rfind(word)?].trim_end_matches(' ');
    let rest = text[marker + KEY_MARKER.len()..].trim_start_matches(" BLOCK");
    let dashes = |bytes: &mut dyn Iterator<Item = u8>| {
        bytes.take(5).take_while(|&byte| byte == b'-').count()
    };
    let before = dashes(&mut start.bytes().rev());
    let after = dashes(&mut rest.bytes());
    (before > 0).then(|| start.len() - before..text.len() - rest.len() + after)
}

/// Whether `c` can appear between two lines of a key: white space, or the quoting used in code or
/// email.
fn is_line_filler(c: char) -> bool {
    c.is_whitespace() || matches!(c, '"' | '\'' | '\\' | '>' | ',' | '#')
}

/// Returns 0 if only the tail of a truncated line precedes `start`, and otherwise `start`.
fn extend_start(text: &str, start: usize) -> usize {
    let before = text[..start].trim_end_matches(is_line_filler);
    if (1..32).contains(&before.len())
        && before.split_whitespace().flat_map(str::bytes).all(is_base64_symbol)
        && !before.contains(' ')
    {
        0
    } else {
        start
    }
}

/// Returns the end of a short final line after `end` if there is one, and otherwise `end`.
fn extend_end(text: &str, end: usize) -> usize {
    let rest = text[end..].trim_start_matches(is_line_filler);
    let (word, after) =
        rest.split_at(rest.bytes().take(16).take_while(|&byte| is_base64_symbol(byte)).count());
    let is_last = word.ends_with('=')
        || word.starts_with("MI")
        || after.trim_end().is_empty()
        || after.starts_with(['[', '…'])
        || after.starts_with("...");
    if !word.is_empty() && is_last { text.len() - after.len() } else { end }
}
