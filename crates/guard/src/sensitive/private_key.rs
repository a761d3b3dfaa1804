//! Private keys in PEM, whole or in part. A chunk may hold only a key's start, middle or end, so each
//! of the three is known by itself; and each line may have a prefix, as in a diff, a log or a listing.

use std::ops::Range;

use crate::kind::{Hit, Kind};
use crate::runs::runs;
use crate::scan::widened;

const MARK: &str = "PRIVATE KEY";

/// The lengths of a full line: OpenSSL's and PGP's, and OpenSSH's.
const LINES: [usize; 2] = [64, 70];

/// The most bytes between two lines of a key, and between its armour and its body, where headers stand.
const PREFIX: usize = 120;
const HEADERS: usize = 300;

/// What the armour of other things in PEM says, and the most bytes that it takes.
const PUBLIC: [&str; 7] =
    ["CERTIFICATE", "PUBLIC", "SIGNATURE", "MESSAGE", "CRL", "PARAMETERS", "PKCS7"];
const ARMOUR: usize = 48;

fn is_symbol(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// Whether `word` is random base64, and not a word, a path or a hash in hex.
fn is_random(word: &str) -> bool {
    let count = |is: fn(&u8) -> bool| word.bytes().filter(is).count();
    // A name such as `InvalidKeySpecException` has fewer capitals, and no digit.
    let share = if count(u8::is_ascii_alphabetic) == word.len() { 4 } else { 8 };
    share * count(u8::is_ascii_uppercase) >= word.len()
        && (count(u8::is_ascii_lowercase) > 0 || word.contains("AAAA"))
}

/// Lines of base64 that follow each other.
struct Body {
    span: Range<usize>,
    /// How many have the length of a full line.
    full_lines: usize,
    /// The most bytes between two of them.
    gap: usize,
}

pub(super) fn find(text: &str, hits: &mut Vec<Hit>) {
    let mut bodies: Vec<Body> = Vec::new();
    let lines: Vec<Range<usize>> =
        runs(text, 16, is_symbol).filter(|line| is_random(&text[line.clone()])).collect();
    for line in lines.iter().cloned() {
        // A diff's `+` is a symbol too. A SHA-384 in a lock file is as long as a line.
        let lengths = [line.len(), text[line.clone()].trim_start_matches('+').len()];
        let is_full = lengths.iter().any(|length| LINES.contains(length))
            && !text[..line.start].ends_with("384-");
        let gap = bodies.last().map(|body| &text[body.span.end..line.start]);
        match (bodies.last_mut(), gap.filter(|gap| gap.len() <= PREFIX && !gap.contains("-----"))) {
            (Some(body), Some(gap)) if is_full || gap.chars().all(is_between) => {
                *body = Body {
                    span: body.span.start..line.end,
                    full_lines: body.full_lines + usize::from(is_full),
                    gap: body.gap.max(gap.len()),
                };
            }
            _ => bodies.push(Body { span: line, full_lines: is_full.into(), gap: 0 }),
        }
    }
    let mut spans: Vec<Range<usize>> = bodies.iter().filter_map(|body| key(text, body)).collect();
    spans.extend(armoured(text, &lines).chain(stumps(text)));
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|next, open| {
        let is_one = next.start <= open.end;
        open.end = if is_one { open.end.max(next.end) } else { open.end };
        is_one
    });
    hits.extend(spans.into_iter().map(|span| Hit::new(Kind::Secret, "private-key", span)));
}

/// Whether `text` holds a key's armour, and so is worth reading together with what lies around it.
pub fn holds_armour(text: &str) -> bool {
    text.contains(MARK)
}

/// From each line of armour, all the `lines` that follow each other away from it, however they are wrapped.
fn armoured<'a>(
    text: &'a str,
    lines: &'a [Range<usize>],
) -> impl Iterator<Item = Range<usize>> + 'a {
    let marks =
        memchr::memmem::find_iter(text.as_bytes(), MARK.as_bytes()).filter(|_| !lines.is_empty());
    let is_near = |gap: Range<usize>| gap.len() <= HEADERS && !text[gap].contains("-----");
    marks.filter_map(move |mark| {
        let (before, after) = lines.split_at(lines.partition_point(|line| line.start < mark));
        if let Some(Range { start, mut end }) = armour(text, mark, "BEGIN ") {
            let body = after.iter().take_while(|line| {
                end <= line.start && is_near(std::mem::replace(&mut end, line.end)..line.start)
            });
            return Some(start..body.last()?.end);
        }
        let Range { mut start, end } = armour(text, mark, "END ")?;
        let body = before.iter().rev().take_while(|line| {
            line.end <= start && is_near(line.end..std::mem::replace(&mut start, line.start))
        });
        Some(body.last()?.start..end)
    })
}

/// The key that `body` is part of, if it is.
fn key(text: &str, body: &Body) -> Option<Range<usize>> {
    let (near, Range { start, end }) =
        (widened(text, &body.span, HEADERS, HEADERS), body.span.clone());
    let begin =
        text[near.start..start].rfind(MARK).and_then(|at| armour(text, near.start + at, "BEGIN "));
    let begin = begin.filter(|line| !text[line.end..start].contains("-----"));
    let finish = text[end..near.end].find(MARK).and_then(|at| armour(text, end + at, "END "));
    let finish = finish.filter(|line| !text[end..line.start].contains("-----"));
    let around = widened(text, &body.span, ARMOUR + PREFIX, ARMOUR + PREFIX);
    let is_public =
        |armour: &str| armour.contains("-----") && PUBLIC.iter().any(|name| armour.contains(name));
    let span = begin.as_ref().map_or_else(|| start_of_cut(text, start), |line| line.start)
        ..finish.as_ref().map_or_else(|| end_of_cut(text, end), |line| line.end);
    // With no armour in sight, it takes two full lines close together, or lines that are all there is.
    let is_all_there_is = span.len() >= text.trim().len().max(LINES[0]);
    let is_middle = (body.full_lines > 1 && body.gap <= PREFIX / 2)
        || (is_all_there_is && (body.full_lines > 0 || body.gap > 0));
    let is_key = begin.is_some()
        || finish.is_some()
        || (is_middle
            && !is_public(&text[around.start..start])
            && !is_public(&text[end..around.end]));
    is_key.then_some(span)
}

/// Armour with only a few characters of its body, where a cut fell next to it.
fn stumps(text: &str) -> impl Iterator<Item = Range<usize>> {
    let marks = [
        text.find(MARK).map(|at| (at, "END ")),
        memchr::memmem::rfind(text.as_bytes(), MARK.as_bytes()).map(|at| (at, "BEGIN ")),
    ];
    marks.into_iter().flatten().filter_map(|(at, word)| {
        let line = armour(text, at, word)?;
        let span = if word == "END " {
            start_of_cut(text, line.start)..line.end
        } else {
            line.start..end_of_cut(text, line.end)
        };
        (span != line).then_some(span)
    })
}

/// The line such as `-----BEGIN RSA PRIVATE KEY-----` around `mark`, if it has that `word`.
fn armour(text: &str, mark: usize, word: &str) -> Option<Range<usize>> {
    let from = text.ceil_char_boundary(mark.saturating_sub(20));
    let start = text[..from + text[from..mark].rfind(word)?].trim_end_matches(' ');
    let rest = text[mark + MARK.len()..].trim_start_matches(" BLOCK");
    let dashes = |bytes: &mut dyn Iterator<Item = u8>| {
        bytes.take(5).take_while(|&byte| byte == b'-').count()
    };
    let (before, after) = (dashes(&mut start.bytes().rev()), dashes(&mut rest.bytes()));
    (before > 0).then(|| start.len() - before..text.len() - rest.len() + after)
}

/// What may stand between two lines of a key: white space, and the quoting of code or e-mail.
fn is_between(c: char) -> bool {
    c.is_whitespace() || matches!(c, '"' | '\'' | '\\' | '>' | ',' | '#')
}

/// `start`, or the text's own if only the end of a line that was cut comes before it.
fn start_of_cut(text: &str, start: usize) -> usize {
    let before = text[..start].trim_end_matches(is_between);
    if (1..32).contains(&before.len())
        && before.split_whitespace().flat_map(str::bytes).all(is_symbol)
        && !before.contains(' ')
    {
        0
    } else {
        start
    }
}

/// `end`, or that of a short last line after it.
fn end_of_cut(text: &str, end: usize) -> usize {
    let rest = text[end..].trim_start_matches(is_between);
    let (word, after) =
        rest.split_at(rest.bytes().take(16).take_while(|&byte| is_symbol(byte)).count());
    let is_last = word.ends_with('=')
        || word.starts_with("MI")
        || after.trim_end().is_empty()
        || after.starts_with(['[', '…'])
        || after.starts_with("...");
    if !word.is_empty() && is_last { text.len() - after.len() } else { end }
}
