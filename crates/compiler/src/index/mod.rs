//! Parsed sources, their search indexes, and the chunks that a section selects from them.

pub(crate) mod columns;
mod inverted;
mod open_tables;
mod selection;
mod source;
mod term_counts;
pub(crate) mod terms;

pub(crate) use self::inverted::{Index, Term, for_each_text, stem, term};
pub use self::selection::Selections;
pub(crate) use self::selection::{ChunkId, FilteredSource, Selection};
pub use self::source::{IndexedSource, ReadOptions};
pub(crate) use self::term_counts::TermCounts;
