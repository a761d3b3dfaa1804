//! Finds citations such as `[orders.csv#row:17]` in a reply, and the pieces that they stand for.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use cuecard_compiler::{ContextItem, Manifest, Status};
use indexmap::IndexSet;
use serde::Serialize;

use super::mentions::{
    Mention, {self},
};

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
type Sent<'a> = Vec<(&'a str, &'a ContextItem)>;

/// The pieces in `manifests` that `reply` cites, and its citations that stand for none.
pub(super) fn resolve(reply: &str, manifests: &[&Manifest]) -> (Vec<Citation>, Vec<String>) {
    if !reply.contains(['#', '＃']) {
        return Default::default();
    }
    let mut sources = BTreeMap::<&str, Sent<'_>>::new();
    for piece in manifests.iter().flat_map(|manifest| &manifest.pieces) {
        if let Some(locator) = &piece.locator {
            let sent = sources.entry(&piece.source).or_default();
            sent.extend((piece.status != Status::Dropped).then_some((&**locator, piece)));
        }
    }
    let locators = |source: &str| {
        sources.get(source).map(|sent| sent.iter().map(|(locator, _)| *locator).collect())
    };
    let (mut found, mut unsent) = (IndexSet::new(), IndexSet::new());
    for Mention { source, locator, is_sure } in mentions::find(reply, &locators) {
        let pieces = cited(&locator, sources.get(&*source).map_or(&[], Vec::as_slice));
        unsent.extend((pieces.is_empty() && is_sure).then(|| format!("{source}#{locator}")));
        found.extend(pieces.into_iter().map(|(locator, piece)| Citation {
            source: piece.source.clone(),
            locator: locator.to_owned(),
            section: piece.section.clone(),
            version: piece.version.clone(),
        }));
    }
    (Vec::from_iter(found), Vec::from_iter(unsent))
}

/// `sheet:A/row:3-5` as `sheet:A/row` and 3 to 5. A part of something stands for that.
fn numbered(locator: &str) -> Option<(&str, RangeInclusive<usize>)> {
    let (stem, range) =
        locator.rsplit_once("/part:").map_or(locator, |(whole, _)| whole).rsplit_once(':')?;
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    Some((stem, first.parse().ok()?..=last.parse().ok()?)).filter(|(_, range)| !range.is_empty())
}

/// The pieces among `sent` that `locator` stands for; none unless all that it names was sent.
fn cited<'a>(locator: &str, sent: &[(&'a str, &'a ContextItem)]) -> Sent<'a> {
    let is_inside = |inner: &str, outer: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with(['/', '.', '[']))
    };
    let matches = |own: &str| {
        own == locator
            || is_inside(own, locator)
            || (own.starts_with('$') && is_inside(locator, own))
            || (own == "document" && locator.starts_with("lines:"))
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
