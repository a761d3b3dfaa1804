//! Finds citations such as `[orders.csv#row:17]` in a response, and resolves them to context items.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use cuecard_compiler::{ContextItem, Manifest, Status};
use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Serialize;

use super::mentions::{self, Mention};

/// The most blank lines that may separate two adjacent chunks of a text.
const MAX_BLANK_LINES: usize = 3;

/// A context item that a response cites.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, JsonSchema)]
pub struct Citation {
    /// The name of the source, such as a file name.
    pub source: Arc<str>,
    /// The position within the source, such as `row:17`.
    pub locator: String,
    /// The prompt section that contained the item.
    pub section: Arc<str>,
    /// The content hash of the source.
    pub version: Option<Arc<str>>,
}

/// A context item that was sent to the model.
#[derive(Clone, Copy)]
struct SentItem<'a> {
    locator: &'a str,
    item: &'a ContextItem,
}

/// Returns the items in `manifests` that `response` cites, and the citations that match no item that was sent.
pub(super) fn resolve(response: &str, manifests: &[&Manifest]) -> (Vec<Citation>, Vec<String>) {
    if !response.contains(['#', '＃']) {
        return Default::default();
    }
    let mut sources = BTreeMap::<&str, Vec<SentItem<'_>>>::new();
    for item in manifests.iter().flat_map(|manifest| &manifest.pieces) {
        if let Some(locator) = &item.locator {
            let sent = sources.entry(&item.source).or_default();
            if item.status != Status::Dropped {
                sent.push(SentItem { locator, item });
            }
        }
    }
    let locators = |source: &str| {
        sources.get(source).map(|sent| sent.iter().map(|item| item.locator).collect())
    };
    let mut citations = IndexSet::new();
    let mut unsent = IndexSet::new();
    for Mention { source, locator, is_certain } in mentions::find(response, &locators) {
        let items = cited_items(&locator, sources.get(&*source).map_or(&[], Vec::as_slice));
        if items.is_empty() && is_certain {
            unsent.insert(format!("{source}#{locator}"));
        }
        citations.extend(items.into_iter().map(|SentItem { locator, item }| Citation {
            source: item.source.clone(),
            locator: locator.to_owned(),
            section: item.section.clone(),
            version: item.version.clone(),
        }));
    }
    (citations.into_iter().collect(), unsent.into_iter().collect())
}

/// Splits a locator such as `sheet:A/row:3-5` into the prefix `sheet:A/row` and the range 3 to 5. A `/part:N`
/// suffix is ignored.
fn split_range(locator: &str) -> Option<(&str, RangeInclusive<usize>)> {
    let (prefix, range) =
        locator.rsplit_once("/part:").map_or(locator, |(whole, _)| whole).rsplit_once(':')?;
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let range = first.parse().ok()?..=last.parse().ok()?;
    if range.is_empty() { None } else { Some((prefix, range)) }
}

/// Returns the items in `sent` that `locator` refers to. Returns none unless everything that it covers was sent.
fn cited_items<'a>(locator: &str, sent: &[SentItem<'a>]) -> Vec<SentItem<'a>> {
    let is_inside = |inner: &str, outer: &str| {
        inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with(['/', '.', '[']))
    };
    // A citation matches the item that it names and the items inside that. It also matches the JSON chunk that
    // contains the cited path, and a whole document of which it cites some lines.
    let matches = |candidate: &str| {
        candidate == locator
            || is_inside(candidate, locator)
            || (candidate.starts_with('$') && is_inside(locator, candidate))
            || (candidate == "document" && locator.starts_with("lines:"))
    };
    let direct: Vec<_> = sent.iter().copied().filter(|item| matches(item.locator)).collect();
    if !direct.is_empty() || locator.contains("/part:") {
        return direct;
    }
    // Otherwise, a cited range matches the items that overlap it, provided that they cover it without a gap.
    let Some((prefix, cited)) = split_range(locator) else { return Vec::new() };
    let overlapping = sent.iter().filter_map(|&item| {
        let (item_prefix, range) = split_range(item.locator)?;
        let overlaps = range.start() <= cited.end() && cited.start() <= range.end();
        (item_prefix == prefix && overlaps).then_some((range, item))
    });
    let mut overlapping: Vec<_> = overlapping.collect();
    overlapping.sort_by_key(|(range, _)| *range.start());
    let max_gap = if prefix.ends_with("lines") { MAX_BLANK_LINES } else { 0 };
    let is_covered = overlapping.first().is_some_and(|(first, _)| first.start() <= cited.start())
        && overlapping.last().is_some_and(|(last, _)| last.end() >= cited.end())
        && overlapping.array_windows().all(|[(previous, _), (next, _)]| {
            *next.start() <= previous.end().saturating_add(1 + max_gap)
        });
    if !is_covered {
        return Vec::new();
    }
    overlapping.into_iter().map(|(_, item)| item).collect()
}
