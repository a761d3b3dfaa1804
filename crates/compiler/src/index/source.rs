//! A parsed source and its cached indexes.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use cuecard_core::Source;
use cuecard_intake::JsonSplit;

use super::Index;
use super::open_tables::{OpenTables, open_tables};

/// Options for how a section's files are read.
#[derive(Debug, Clone, Copy)]
pub struct ReadOptions<'a> {
    /// How finely JSON is split.
    pub json_split: JsonSplit<'a>,
    /// The columns to index for ranking. An empty list means all columns, and `None` means no
    /// ranking.
    pub rank_fields: Option<&'a [String]>,
    /// Whether a document may include images, such as its scanned pages.
    pub accepts_images: bool,
}

impl ReadOptions<'_> {
    /// The options for a file that is neither filtered nor ranked.
    pub const PLAIN: Self =
        Self { json_split: JsonSplit::Size, rank_fields: None, accepts_images: false };
}

/// A parsed source and the search indexes that have been built for it, which are cached together.
#[derive(Debug)]
pub struct IndexedSource {
    /// The source.
    pub source: Source,
    /// The indexes, keyed by the columns that they cover.
    indexes: Mutex<Vec<(Vec<String>, Arc<Index>)>>,
    open_tables: OnceLock<OpenTables>,
}

impl IndexedSource {
    /// Wraps a source that has not been indexed yet.
    pub fn new(source: Source) -> Self {
        Self { source, indexes: Mutex::default(), open_tables: OnceLock::new() }
    }

    /// Returns whether [`Self::prepare`] would need to build an index.
    pub fn lacks_index(&self, options: ReadOptions<'_>) -> bool {
        let indexes = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        options.rank_fields.is_some_and(|fields| indexes.iter().all(|(known, _)| known != fields))
    }

    pub(crate) fn open_tables(&self) -> &OpenTables {
        self.open_tables.get_or_init(|| open_tables(&self.source))
    }

    /// Builds the index that `options` needs. Returns whether a new one was built.
    pub fn prepare(&self, options: ReadOptions<'_>) -> bool {
        options.rank_fields.is_some_and(|fields| self.find_or_index(fields).1)
    }

    /// Returns the approximate memory use in bytes.
    pub fn weight(&self) -> usize {
        let indexes = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        self.source.memory_bytes() + indexes.iter().map(|(_, index)| index.weight()).sum::<usize>()
    }

    pub(crate) fn index(&self, fields: &[String]) -> Arc<Index> {
        self.find_or_index(fields).0
    }

    fn find_or_index(&self, fields: &[String]) -> (Arc<Index>, bool) {
        let mut indexes = self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, index)) = indexes.iter().find(|(known, _)| known == fields) {
            return (index.clone(), false);
        }
        let index = Arc::new(Index::new(&self.source, fields));
        indexes.push((fields.to_vec(), index.clone()));
        (index, true)
    }
}
