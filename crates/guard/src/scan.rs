//! Runs every built-in detector over a text. The result does not depend on any policy, so it can be
//! cached.

use std::ops::Range;
use std::sync::Arc;

use cuecard_core::Memo;

use crate::injection::model::Model;
use crate::kind::{Channel, Hit, Kind};
use crate::normalize::{NormalizedText, decoded_runs};
use crate::span::expand_range;
use crate::{injection, invisible, sensitive};

/// A long text is scanned in blocks of this size, to keep memory use bounded.
const BLOCK_BYTES: usize = 256 << 10;

/// How much extra text is read on each side of a block. It exceeds the longest private key.
const OVERLAP_BYTES: usize = 16 << 10;

/// How many nested layers of base64 or hex are decoded.
const MAX_ENCODING_LAYERS: usize = 2;

/// Shorter texts are not cached, because scanning them is as fast as a lookup.
const MIN_CACHED_BYTES: usize = 16;

/// A bounded cache of scan results that can be shared between calls and threads. It stores hashes
/// and offsets, never the text.
#[derive(Debug, Default)]
pub struct ScanCache(Memo<Option<Arc<[Hit]>>>);

impl ScanCache {
    /// Returns the number of cached results.
    pub fn count(&self) -> usize {
        self.0.count()
    }

    /// Returns the hits in `text`, scanning it only if the result is not cached.
    pub(crate) fn hits(&self, text: &str, channel: Channel) -> Vec<Hit> {
        /// Results with more hits are not cached, since they could exceed the cache's memory limit.
        const MAX_CACHED_HITS: usize = 32;
        if text.len() < MIN_CACHED_BYTES {
            return scan(text, Some((channel, Model::EMBEDDED)));
        }
        let key = self.0.key((channel, text));
        if let Some(cached) = self.0.get(key) {
            return cached.as_deref().unwrap_or_default().to_vec();
        }
        let hits = scan(text, Some((channel, Model::EMBEDDED)));
        if hits.len() <= MAX_CACHED_HITS {
            // Most texts have no hits. Storing `None` for them saves an allocation.
            let stored = (!hits.is_empty()).then(|| Arc::from(&hits[..]));
            self.0.put_with_heap(key, stored, size_of_val(&hits[..]));
        }
        hits
    }
}

/// Returns the hits in `text`, in order. Prompt injection and forged roles are detected only if
/// `classifier` gives a channel and a model.
pub(crate) fn scan(text: &str, classifier: Option<(Channel, Model<'_>)>) -> Vec<Hit> {
    let mut hits = scan_blocks(text, classifier);
    let mut invisible_hits = Vec::new();
    invisible::find(text, &mut invisible_hits);
    hits.sort_by_key(|hit| hit.span.start);
    // An invisible character may split one value, or be the only separator between two. The first
    // scan ignored these characters, so scan again with them treated as separators.
    if !invisible_hits.is_empty() {
        let mut separated = text.as_bytes().to_vec();
        for hit in &invisible_hits {
            separated[hit.span.clone()].fill(b'\t');
        }
        let known: Vec<Range<usize>> =
            hits.iter().filter(|hit| hit.kind.is_sensitive()).map(|hit| hit.span.clone()).collect();
        let is_new = |hit: &Hit| {
            known[..known.partition_point(|span| span.start <= hit.span.start)]
                .last()
                .is_none_or(|span| span.end < hit.span.end)
        };
        hits.extend(
            scan_blocks(&String::from_utf8_lossy(&separated), None).into_iter().filter(is_new),
        );
    }
    hits.extend(invisible_hits);
    hits.sort_by_key(|hit| (hit.span.start, std::cmp::Reverse(hit.span.end)));
    hits
}

/// Scans `text` in overlapping blocks. Each hit is reported by the block in which it starts.
fn scan_blocks(text: &str, classifier: Option<(Channel, Model<'_>)>) -> Vec<Hit> {
    let mut hits = Vec::new();
    let mut start = 0;
    while start < text.len() {
        let block = start..text.ceil_char_boundary(start + BLOCK_BYTES);
        let scanned = expand_range(text, &block, OVERLAP_BYTES);
        let block_hits = scan_layer(&text[scanned.clone()], classifier, 0)
            .into_iter()
            .map(|hit| hit.shifted(scanned.start));
        hits.extend(block_hits.filter(|hit| block.contains(&hit.span.start)));
        start = block.end;
    }
    hits
}

/// Scans the normalized `text`, then recursively scans any base64 or hex inside it. A hit in
/// encoded text covers the whole encoded run.
fn scan_layer(text: &str, classifier: Option<(Channel, Model<'_>)>, layer: usize) -> Vec<Hit> {
    let normalized = NormalizedText::new(text);
    let mut hits = sensitive::find(&normalized.text);
    let secrets: Vec<Range<usize>> =
        hits.iter().filter(|hit| hit.kind == Kind::Secret).map(|hit| hit.span.clone()).collect();
    if let Some((channel, model)) = classifier {
        hits.extend(injection::find(&normalized.text, channel, model));
    }
    let encoded_runs =
        if layer < MAX_ENCODING_LAYERS { decoded_runs(&normalized.text) } else { Vec::new() };
    for (run, decoded) in encoded_runs {
        let is_in_secret = secrets[..secrets.partition_point(|secret| secret.start <= run.start)]
            .last()
            .is_some_and(|secret| run.end <= secret.end);
        if is_in_secret {
            continue;
        }
        let mut inner = scan_layer(&decoded, classifier, layer + 1);
        inner.sort_by(|a, b| a.kind.cmp(&b.kind));
        inner.dedup_by(|a, b| a.kind == b.kind);
        hits.extend(inner.into_iter().map(|hit| Hit { span: run.clone(), ..hit }));
    }
    for hit in &mut hits {
        hit.span = normalized.original(&hit.span);
    }
    hits
}
