//! Locates the chunks of a manifest in the text of its request. Searching for labels is not enough,
//! since any input could contain one.

use std::collections::BTreeMap;

use rapidhash::v3::rapidhash_v3;

use super::Manifest;

/// Identifies a chunk's text without storing a copy of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct ChunkFingerprint {
    first_line: u64,
    bytes: usize,
    whole: u64,
}

/// Hashes the first line of `text`.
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

/// The chunks of one request, keyed by the hash of their first line, which starts with a unique
/// label.
#[derive(Debug)]
pub struct ChunkFingerprints(BTreeMap<u64, (usize, ChunkFingerprint)>);

impl Manifest {
    /// Returns the fingerprints that locate the manifest's chunks in its request.
    pub fn fingerprints(&self) -> ChunkFingerprints {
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
    /// If `text` starts with a whole chunk as it was sent, returns the chunk's index in the
    /// manifest and its length in bytes.
    pub fn at(&self, text: &str) -> Option<(usize, usize)> {
        let &(index, fingerprint) = self.0.get(&first_line(text))?;
        (ChunkFingerprint::of(text.get(..fingerprint.bytes)?) == fingerprint)
            .then_some((index, fingerprint.bytes))
    }
}
