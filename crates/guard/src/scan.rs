//! Runs every built-in detector over one text. The result depends on no policy, so it can be remembered.

use std::ops::Range;
use std::sync::Arc;

use cuecard_core::Memo;

use crate::injection::model::Model;
use crate::kind::{Channel, Hit, Kind};
use crate::view::{View, decoded_runs};
use crate::{injection, invisible, sensitive};

/// A long text is scanned in blocks of this size, so that the memory needed does not grow with it.
const BLOCK: usize = 256 << 10;

/// What is read on each side of a block: more than the longest private key.
const OVERLAP: usize = 16 << 10;

/// How many layers of base64 are looked through.
const LAYERS: usize = 2;

/// A shorter text is scanned as quickly as it is looked up.
const REMEMBERED_BYTES: usize = 16;

/// A bounded store of what was found in texts, to share between calls and threads. It keeps hashes
/// and offsets, and never a text.
#[derive(Debug, Default)]
pub struct ScanCache(Memo<Option<Arc<[Hit]>>>);

impl ScanCache {
    /// How many texts it remembers.
    pub fn count(&self) -> usize {
        self.0.count()
    }

    pub(crate) fn hits(&self, text: &str, channel: Channel) -> Vec<Hit> {
        /// Past this, keeping them could take more memory than the store is meant to.
        const MOST_HITS: usize = 32;
        if text.len() < REMEMBERED_BYTES {
            return scan(text, Some((channel, Model::EMBEDDED)));
        }
        let key = self.0.key((channel, text));
        if let Some(known) = self.0.get(key) {
            return known.as_deref().unwrap_or_default().to_vec();
        }
        let hits = scan(text, Some((channel, Model::EMBEDDED)));
        if hits.len() <= MOST_HITS {
            self.0.put_with_heap(
                key,
                (!hits.is_empty()).then(|| hits[..].into()),
                size_of_val(&hits[..]),
            );
        }
        hits
    }
}

/// What is in `text`, in order. Attacks are looked for only with a channel and a model.
pub(crate) fn scan(text: &str, attacks: Option<(Channel, Model<'_>)>) -> Vec<Hit> {
    let (mut hits, mut strays) = (in_blocks(text, attacks), Vec::new());
    invisible::find(text, &mut strays);
    hits.sort_by_key(|hit| hit.span.start);
    // A stray character may break a value up, or be all that parts it from the next. So both are tried.
    if !strays.is_empty() {
        let mut parted = text.as_bytes().to_vec();
        strays.iter().for_each(|stray| parted[stray.span.clone()].fill(b'\t'));
        let known: Vec<Range<usize>> =
            hits.iter().filter(|hit| hit.kind.is_sensitive()).map(|hit| hit.span.clone()).collect();
        let is_new = |hit: &Hit| {
            known[..known.partition_point(|span| span.start <= hit.span.start)]
                .last()
                .is_none_or(|span| span.end < hit.span.end)
        };
        hits.extend(in_blocks(&String::from_utf8_lossy(&parted), None).into_iter().filter(is_new));
    }
    hits.extend(strays);
    hits.sort_by_key(|hit| (hit.span.start, std::cmp::Reverse(hit.span.end)));
    hits
}

fn in_blocks(text: &str, attacks: Option<(Channel, Model<'_>)>) -> Vec<Hit> {
    let (mut hits, mut start) = (Vec::new(), 0);
    while start < text.len() {
        let block = start..text.ceil_char_boundary(start + BLOCK);
        let read = widened(text, &block, OVERLAP, OVERLAP);
        let found = scan_layer(&text[read.clone()], attacks, 0)
            .into_iter()
            .map(|hit| hit.shifted(read.start));
        hits.extend(found.filter(|hit| block.contains(&hit.span.start)));
        start = block.end;
    }
    hits
}

/// `range` with up to so many bytes of `text` before and after it.
pub(crate) fn widened(
    text: &str,
    range: &Range<usize>,
    before: usize,
    after: usize,
) -> Range<usize> {
    text.floor_char_boundary(range.start.saturating_sub(before))
        ..text.ceil_char_boundary(range.end + after)
}

fn scan_layer(text: &str, attacks: Option<(Channel, Model<'_>)>, layer: usize) -> Vec<Hit> {
    let view = View::new(text);
    let mut hits = sensitive::find(&view.text);
    let secrets: Vec<Range<usize>> =
        hits.iter().filter(|hit| hit.kind == Kind::Secret).map(|hit| hit.span.clone()).collect();
    hits.extend(
        attacks
            .map(|(channel, model)| injection::find(&view.text, channel, model))
            .into_iter()
            .flatten(),
    );
    for (run, plain) in (layer < LAYERS).then(|| decoded_runs(&view.text)).into_iter().flatten() {
        let is_in_secret = secrets[..secrets.partition_point(|secret| secret.start <= run.start)]
            .last()
            .is_some_and(|secret| run.end <= secret.end);
        let mut inner =
            if is_in_secret { Vec::new() } else { scan_layer(&plain, attacks, layer + 1) };
        inner.sort_by(|a, b| a.kind.cmp(&b.kind));
        inner.dedup_by(|a, b| a.kind == b.kind);
        hits.extend(inner.into_iter().map(|hit| Hit { span: run.clone(), ..hit }));
    }
    hits.iter_mut().for_each(|hit| hit.span = view.original(&hit.span));
    hits
}
