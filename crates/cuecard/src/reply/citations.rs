//! Finds citations such as `[orders.csv#row:17]` in a reply, and the pieces that they stand for.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use cuecard_compiler::{Manifest, Piece, Status};
use indexmap::IndexSet;
use serde::Serialize;

/// How cuecard's own locators start. With a source that is not known, only these make a citation.
const KINDS: [&str; 10] = [
    "row:",
    "lines:",
    "page:",
    "slide:",
    "paragraph:",
    "table:",
    "sheet:",
    "document",
    "image",
    "$",
];

const SEPARATORS: [char; 5] = [',', ';', '，', '；', '、'];

/// Longer than any name or locator that a model copies.
const LONGEST: usize = 256;

/// The blank lines that may lie between two chunks of a text.
const BLANK_LINES: usize = 3;

/// A piece of the request that a reply cites.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Citation {
    /// Its source.
    pub source: Arc<str>,
    /// Where in the source it is.
    pub locator: String,
    /// The section that it was sent in.
    pub section: Arc<str>,
    /// The hash of the source.
    pub version: Option<Arc<str>>,
}

/// The pieces of one source that were sent, each with its locator.
type Sent<'a> = Vec<(&'a str, &'a Piece)>;

/// The pieces in `manifests` that `reply` cites, and its citations that stand for none.
pub(super) fn resolve(reply: &str, manifests: &[&Manifest]) -> (Vec<Citation>, Vec<String>) {
    if !reply.contains('#') {
        return Default::default();
    }
    // JSON may have a name in escapes.
    let plain = serde_json::from_str::<serde_json::Value>(reply).ok().map(|json| json.to_string());
    let (reply, mut sources) =
        (plain.as_deref().unwrap_or(reply), BTreeMap::<&str, Sent<'_>>::new());
    for piece in manifests.iter().flat_map(|manifest| &manifest.pieces) {
        if let Some(locator) = &piece.locator {
            let sent = sources.entry(&piece.source).or_default();
            sent.extend((piece.status != Status::Dropped).then_some((&**locator, piece)));
        }
    }
    let (mut found, mut unsent) = (IndexSet::new(), IndexSet::new());
    for (at, _) in reply.match_indices('#') {
        let before = &reply[reply.ceil_char_boundary(at.saturating_sub(LONGEST))..at];
        let (source, sent) = source(before, &sources);
        let is_bracketed = before[..before.len() - source.len()].ends_with(['[', '【']);
        for locator in locators(&reply[at + 1..], sent.unwrap_or_default()) {
            let pieces = cited(&locator, sent.unwrap_or_default());
            let has_shape = is_locator(&locator) && !source.is_empty() && !source.contains("://");
            if pieces.is_empty()
                && (has_shape && (is_bracketed || source.contains('.'))
                    || sent.is_some() && is_bracketed)
            {
                unsent.insert(format!("{source}#{locator}"));
            }
            found.extend(pieces.into_iter().map(|(locator, piece)| Citation {
                source: piece.source.clone(),
                locator: locator.to_owned(),
                section: piece.section.clone(),
                version: piece.version.clone(),
            }));
        }
    }
    (Vec::from_iter(found), Vec::from_iter(unsent))
}

/// The name that `before` ends with, and what was sent of it if it is one of `sources`.
fn source<'t, 's, 'p>(
    before: &'t str,
    sources: &'s BTreeMap<&str, Sent<'p>>,
) -> (&'t str, Option<&'s [(&'p str, &'p Piece)]>) {
    let in_name = |c: char| c.is_ascii_alphanumeric() || "_-./".contains(c);
    let mut starts =
        before.char_indices().map(|(at, _)| at).filter(|&at| !before[..at].ends_with(in_name));
    let known = starts.find_map(|at| Some((&before[at..], Some(&sources.get(&before[at..])?[..]))));
    known.unwrap_or_else(|| {
        let ends_name =
            |c: char| c.is_whitespace() || SEPARATORS.contains(&c) || "[(\"'`【（".contains(c);
        (before.rsplit(ends_name).next().unwrap_or_default(), None)
    })
}

fn is_locator(text: &str) -> bool {
    KINDS
        .iter()
        .any(|kind| if kind.ends_with([':', '$']) { text.starts_with(kind) } else { text == *kind })
}

/// The locator that `text` starts with, and those listed after it: `row:3, row:7` or `row:3, 7]`.
fn locators(mut text: &str, sent: &[(&str, &Piece)]) -> Vec<String> {
    let mut all: Vec<String> = Vec::new();
    loop {
        let (word, rest) = text.split_at(length(text, sent));
        let is_listed = rest.starts_with([']', '】']) || rest.starts_with(SEPARATORS);
        let stem = all.last().and_then(|last| last.rfind(':').map(|colon| &last[..=colon]));
        all.push(match stem {
            _ if word.is_empty() || word.contains('#') => return all,
            _ if all.is_empty() || is_locator(word) => word.replace('–', "-"),
            Some(stem) if is_listed && numbers(word).is_some() => format!("{stem}{word}"),
            _ => return all,
        });
        let Some(next) = rest.strip_prefix(SEPARATORS) else { return all };
        text = next.trim_start_matches(' ');
    }
}

/// How many bytes at the start of `text` are one locator. One that was `sent` may hold any character.
fn length(text: &str, sent: &[(&str, &Piece)]) -> usize {
    let known = sent
        .iter()
        .filter(|(locator, _)| text.starts_with(locator))
        .map(|(locator, _)| locator.len());
    let (start, mut depth) = (known.max().unwrap_or(0), 0_usize);
    let mut more = text[start..].char_indices().take(LONGEST).take_while(|&(at, c)| {
        depth += usize::from(c == '[' && text.starts_with('$'));
        match c {
            ']' => std::mem::replace(&mut depth, 0) > 0,
            '[' => depth > 0,
            // Chinese prose goes on without a space.
            _ if text[..start + at].ends_with(|c: char| c.is_ascii_digit()) && !c.is_ascii() => {
                c == '–'
            }
            _ => c.is_alphanumeric() || ":/.-_$#".contains(c),
        }
    });
    let end = start + more.by_ref().last().map_or(0, |(at, c)| at + c.len_utf8());
    text[..end].trim_end_matches(['.', ':', '-']).len().max(start)
}

fn numbers(text: &str) -> Option<RangeInclusive<usize>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    Some(first.parse().ok()?..=last.parse().ok()?).filter(|range| !range.is_empty())
}

/// `sheet:A/row:3-5` as `sheet:A/row` and 3 to 5. A part of something stands for that.
fn numbered(locator: &str) -> Option<(&str, RangeInclusive<usize>)> {
    let (stem, range) =
        locator.rsplit_once("/part:").map_or(locator, |(whole, _)| whole).rsplit_once(':')?;
    Some((stem, numbers(range)?))
}

/// The pieces among `sent` that `locator` stands for; none unless all that it names was sent.
fn cited<'a>(locator: &str, sent: &[(&'a str, &'a Piece)]) -> Sent<'a> {
    let is_inside = |inner: &str, outer: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with(['/', '.', '[']))
    };
    let matches = |own: &str| {
        own == locator
            || is_inside(own, locator)
            || (own.starts_with('$') && is_inside(locator, own))
    };
    let direct: Sent<'a> = sent.iter().copied().filter(|(own, _)| matches(own)).collect();
    let Some((stem, wanted)) =
        numbered(locator).filter(|_| direct.is_empty() && !locator.contains("/part:"))
    else {
        return direct;
    };
    let overlapping = sent.iter().filter_map(|&one| {
        let (_, range) = numbered(one.0).filter(|(own, _)| *own == stem)?;
        (range.start() <= wanted.end() && wanted.start() <= range.end()).then_some((range, one))
    });
    let mut overlapping: Vec<_> = overlapping.collect();
    overlapping.sort_by_key(|(range, _)| *range.start());
    let gap = if stem.ends_with("lines") { BLANK_LINES } else { 0 };
    let is_covered = overlapping.first().is_some_and(|(first, _)| first.start() <= wanted.start())
        && overlapping.last().is_some_and(|(last, _)| last.end() >= wanted.end())
        && overlapping
            .array_windows()
            .all(|[(one, _), (next, _)]| *next.start() <= one.end().saturating_add(1 + gap));
    overlapping.into_iter().filter(|_| is_covered).map(|(_, one)| one).collect()
}
