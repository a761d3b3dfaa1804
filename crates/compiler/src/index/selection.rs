//! The chunks that a section may send, after filtering and ranking.

use std::sync::{Arc, OnceLock};

use cuecard_core::{Diagnostic, Source, SourceBlock};

use super::IndexedSource;
use crate::ir::Statistics;

/// Identifies a chunk by the index of its source in the selection, and its index in that source.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ChunkId {
    pub(crate) source: u32,
    pub(crate) chunk: u32,
}

impl ChunkId {
    /// Returns the index of the chunk's source in the selection.
    pub(crate) fn source(self) -> usize {
        self.source as usize
    }

    /// Returns the index of the chunk in its source.
    pub(crate) fn chunk(self) -> usize {
        self.chunk as usize
    }
}

/// A cache of the filtered and ranked chunks of each section. See
/// [`Context::selections`](crate::Context::selections).
#[derive(Default)]
pub struct Selections(pub(crate) OnceLock<Vec<Option<Selection>>>);

/// Everything that one section of files or chunks may send.
#[derive(Default)]
pub(crate) struct Selection {
    pub(crate) filtered_sources: Vec<FilteredSource>,
    /// Every eligible chunk, most relevant first.
    pub(crate) ranked: Vec<ChunkId>,
    pub(crate) statistics: Vec<Statistics>,
    /// The files in a directory that were skipped because this section cannot send them.
    pub(crate) skipped: Vec<Arc<str>>,
    pub(crate) warnings: Vec<Diagnostic>,
}

/// A source and the chunks of it that passed `where`.
pub(crate) struct FilteredSource {
    pub(crate) indexed: Arc<IndexedSource>,
    /// The indexes of the chunks that may be sent, in ascending order.
    pub(crate) eligible: Vec<u32>,
    /// The number of chunks that failed `where`, or `None` if the section has no `where`.
    pub(crate) failed: Option<usize>,
}

impl FilteredSource {
    pub(crate) fn source(&self) -> &Source {
        &self.indexed.source
    }

    pub(crate) fn is_retrieved(&self) -> bool {
        matches!(self.source().blocks(), [SourceBlock::Excerpts(_)])
    }

    /// Returns whether each chunk is eligible.
    pub(crate) fn mask(&self) -> Vec<bool> {
        let mut mask = vec![false; self.source().len()];
        for &chunk in &self.eligible {
            mask[chunk as usize] = true;
        }
        mask
    }

    /// Returns whether to omit a line of a table's title. A line with several cells may be a row of
    /// another table, which `where` never tested.
    pub(crate) fn hides_title_line(&self, title_cells: &[String]) -> bool {
        self.failed.is_some() && title_cells.len() > 1
    }
}
