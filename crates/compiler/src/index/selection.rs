//! The chunks that a section may send, after filtering and ranking.

use std::sync::{Arc, OnceLock};

use cuecard_core::{Block, Diagnostic, Source};

use super::Parsed;
use crate::ir::Statistics;

/// A chunk, as the index of its offer and its index in that offer's source.
pub(crate) type ChunkId = (u32, u32);

/// What each section of files may send, once that is known. See [`Context::selections`](crate::Context::selections).
#[derive(Default)]
pub struct Selections(pub(crate) OnceLock<Vec<Option<Selection>>>);

/// All that one section of files or chunks may send.
#[derive(Default)]
pub(crate) struct Selection {
    pub(crate) filtered_sources: Vec<FilteredSource>,
    /// Every eligible chunk, in order of worth.
    pub(crate) ranked: Vec<ChunkId>,
    pub(crate) statistics: Vec<Statistics>,
    /// The files of a folder that this section cannot take.
    pub(crate) skipped: Vec<Arc<str>>,
    pub(crate) warnings: Vec<Diagnostic>,
}

/// A source, and those of its chunks that may be sent.
pub(crate) struct FilteredSource {
    pub(crate) parsed: Arc<Parsed>,
    /// Indexes, rising.
    pub(crate) eligible: Vec<u32>,
    /// How many chunks failed `where`; none without one.
    pub(crate) failed: Option<usize>,
}

impl FilteredSource {
    pub(crate) fn source(&self) -> &Source {
        &self.parsed.source
    }

    pub(crate) fn is_retrieved(&self) -> bool {
        matches!(self.source().blocks(), [Block::Excerpts(_)])
    }

    /// For each chunk, whether it is eligible.
    pub(crate) fn mask(&self) -> Vec<bool> {
        let mut mask = vec![false; self.source().len()];
        self.eligible.iter().for_each(|&chunk| mask[chunk as usize] = true);
        mask
    }

    /// Whether a line of a table's title stays out. With several cells it may be a row of some other
    /// table, which `where` never got to test.
    pub(crate) fn withholds(&self, title_cells: &[String]) -> bool {
        self.failed.is_some() && title_cells.len() > 1
    }
}
