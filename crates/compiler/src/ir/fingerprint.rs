//! Finds the chunks of a manifest in its request. A label alone would not do, since any value may quote one.

use std::collections::BTreeMap;

use rapidhash::v3::rapidhash_v3;

use super::Manifest;

/// What a chunk's text is known again by, without a copy of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ChunkFingerprint {
    first_line: u64,
    bytes: usize,
    whole: u64,
}

fn first_line(text: &str) -> u64 {
    rapidhash_v3(text.lines().next().unwrap_or_default().trim_end().as_bytes())
}

impl ChunkFingerprint {
    pub(crate) fn of(text: &str) -> Self {
        let text = text.trim_end();
        Self {
            first_line: first_line(text),
            bytes: text.len(),
            whole: rapidhash_v3(text.as_bytes()),
        }
    }
}

/// The chunks that one request has, by their first lines, each of which starts with a label of its own.
#[derive(Debug)]
pub struct ChunkFingerprints(BTreeMap<u64, (usize, ChunkFingerprint)>);

impl Manifest {
    /// What finds its chunks in its request.
    pub fn imprints(&self) -> ChunkFingerprints {
        let sent = self
            .pieces
            .iter()
            .enumerate()
            .filter_map(|(index, item)| Some((index, item.fingerprint?)));
        ChunkFingerprints(
            sent.map(|(index, fingerprint)| (fingerprint.first_line, (index, fingerprint)))
                .collect(),
        )
    }
}

impl ChunkFingerprints {
    /// The index of the piece that `text` starts with, and its bytes, if that is a whole chunk as it was sent.
    pub fn at(&self, text: &str) -> Option<(usize, usize)> {
        let &(index, fingerprint) = self.0.get(&first_line(text))?;
        (ChunkFingerprint::of(text.get(..fingerprint.bytes)?) == fingerprint)
            .then_some((index, fingerprint.bytes))
    }
}
